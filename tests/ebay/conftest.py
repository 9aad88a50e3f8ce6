from contextlib import ExitStack

import pytest

from daybook.demo.ebay import Ebay, Shop
from daybook.demo.server import serve
from daybook.sources.ebay import watermark
from tests.api.support import Account, Clock, retry_at_once
from tests.faults import Faulty


@pytest.fixture
def open_shop(monkeypatch, connect, export_root):
    """Daybook and the stand-in share a clock that the test moves."""
    retry_at_once(monkeypatch)
    clock = Clock()
    monkeypatch.setattr(watermark, "now", clock.now)
    with ExitStack() as stack:

        def start(orders_per_day, days):
            service = Ebay(Shop(orders_per_day, days, clock))
            service.shop.now()
            faulty = Faulty(service.app)
            return Account("ebay", service, faulty, stack.enter_context(serve(faulty)), clock, connect, export_root)

        yield start


@pytest.fixture
def ebay(open_shop):
    return open_shop(orders_per_day=2, days=40)
