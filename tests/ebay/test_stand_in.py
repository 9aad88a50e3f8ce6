"""The stand-in refuses what eBay refuses. Otherwise the other tests would prove little."""

import pytest
import requests

from daybook.sources.ebay.hook import ORDERS, PAYOUTS, TRANSACTIONS, EbayHook

MAY, JULY = "2026-05-01T00:00:00.000Z", "2026-07-01T00:00:00.000Z"
REFUSED = [
    (ORDERS, {"limit": 201}, 31100),
    (ORDERS, {"offset": -1}, 31000),
    (ORDERS, {"fieldGroups": "ALL"}, 32800),
    (ORDERS, {"filter": f"creationDate:[{MAY}..]"}, 30700),
    (ORDERS, {"filter": "orderfulfillmentstatus:{NOT_STARTED}"}, 30800),
    (ORDERS, {"filter": "creationdate:[2026-05-01T00:00:00Z..]"}, 30810),
    (ORDERS, {"filter": "creationdate:[2024-01-01T00:00:00.000Z..]"}, 30830),
    (ORDERS, {"filter": f"creationdate:[{JULY}..{MAY}]"}, 30840),
    (ORDERS, {"filter": f"lastmodifieddate:[{MAY}..{JULY}]"}, 30850),
    (TRANSACTIONS, {"limit": 1001}, 135003),
    (TRANSACTIONS, {"filter": f"transactiondate:[{MAY}..{JULY}]"}, 135008),
    (TRANSACTIONS, {"filter": f"transactionDate:[2020-01-01T00:00:00.000Z..{MAY}]"}, 135015),
    (TRANSACTIONS, {"filter": f"transactionDate:[2022-01-01T00:00:00.000Z..{MAY}]"}, 135016),
    (PAYOUTS, {"filter": f"payoutDate:[2022-01-01T00:00:00.000Z..{MAY}]"}, 135014),
]


@pytest.fixture
def get(ebay):
    headers = {"Authorization": f"Bearer {EbayHook('ebay_api').client.tokens().access}"}
    return lambda path, params=None: requests.get(ebay.url + path, params, headers=headers)


def test_wrong_parameters_are_refused(get):
    for path, params, error_id in REFUSED:
        reply = get(path, params)
        assert (reply.status_code, reply.json()["errors"][0]["errorId"]) == (400, error_id), params


def test_the_traps_are_there(ebay, get):
    assert get(PAYOUTS, {"filter": f"payoutDate:[2025-01-01T00:00:00.000Z..{MAY}]"}).status_code == 204
    plain, taxed = (get(ORDERS, params).json()["orders"][0] for params in ({}, {"fieldGroups": "TAX_BREAKDOWN"}))
    assert plain["pricingSummary"]["total"] != taxed["pricingSummary"]["total"]
    assert "email" not in plain["buyer"]["buyerRegistrationAddress"]
    ebay.clock.advance(hours=2)
    assert get(ORDERS).status_code == 401
