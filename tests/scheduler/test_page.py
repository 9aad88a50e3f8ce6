"""The Daybook page, over HTTP and in Chromium."""

import html
import json
import re
from datetime import date, timedelta
from pathlib import Path
from urllib.parse import urlsplit

import pytest
import requests
from playwright.sync_api import expect, sync_playwright

from tests.scheduler.test_red_runs import DAG
from tests.servers import free_port, program, wait_for

ORDERS = "conn_id=ebay_demo&table=orders"
STAFF = "conn_id=workflowmax_demo&table=staff"
ROUTES = {
    "/": "",
    "/static/{name}": "static/page.js",
    "/jobs": "jobs",
    "/exports": "exports",
    "/exports/preview": f"exports/preview?{ORDERS}",
    "/exports/download": f"exports/download?{ORDERS}",
    "/prices": "prices",
    "/sectors": "sectors",
}


@pytest.fixture(scope="module", autouse=True)
def data(airflow):
    confs = {
        "ebay_hook": {"conn_id": "ebay_demo"},
        "xeroworkflowmax_hook": {"conn_id": "workflowmax_demo"},
        "financial_data_import": {},
    }
    for run in [airflow.client.trigger(dag_id, conf) for dag_id, conf in confs.items()]:
        airflow.finish(run)


def get(airflow, path, session=None):
    return (session or airflow.client.session).get(f"{airflow.url}/daybook/{path}", allow_redirects=False)


def test_every_route_refuses_an_anonymous_request(airflow):
    from daybook.web.app import app

    assert {route.path for route in app.routes} == ROUTES.keys()
    for path in ROUTES.values():
        assert get(airflow, path).status_code == 200, path
        assert get(airflow, path, requests).status_code == 401, path


def test_a_user_sees_only_the_dags_they_may_read(airflow):
    password = json.loads((airflow.home / "airflow/passwords.json").read_text())["seller"]
    login = requests.post(f"{airflow.url}/auth/token", json={"username": "seller", "password": password})
    seller = requests.Session()
    seller.headers["Authorization"] = f"Bearer {login.json()['access_token']}"
    assert re.findall(r'data-job="(\w+)"', get(airflow, "jobs", seller).text) == ["ebay_hook"]
    listing = get(airflow, "exports", seller).text
    assert "ebay_demo" in listing
    assert "workflowmax_demo" not in listing
    assert get(airflow, f"exports/download?{ORDERS}", seller).status_code == 200
    for path in (f"exports/download?{STAFF}", f"exports/preview?{STAFF}", "prices", "sectors"):
        assert get(airflow, path, seller).status_code == 403, path


@pytest.mark.parametrize(
    "query",
    ["conn_id=..&table=airflow", "conn_id=ebay_demo&table=../../airflow/keys.json", "conn_id=/etc&table=passwd"],
)
def test_a_download_cannot_leave_the_export_root(airflow, query):
    assert get(airflow, f"exports/download?{query}").status_code == 404


def test_data_and_errors_stay_text(airflow, database, driver):
    driver("postgresql")
    markup = "<img src=x onerror=alert(1)>"
    database.execute(f"""CREATE TABLE "{markup}" AS SELECT '{markup}' AS "{markup}" """)
    airflow.set_connection("markup_jdbc", **database.jdbc)
    airflow.run("xeroworkflowmax_hook", conn_id="markup_jdbc", tables=[markup])
    airflow.run("xeroworkflowmax_hook", expect="failed", conn_id=f"{markup} `{markup}`")
    for path in ("jobs", "exports", f"exports/preview?conn_id=markup_jdbc&table={markup}", f"prices?ticker={markup}"):
        page = get(airflow, path).text.lower()
        assert "&lt;img" in page, path
        assert "<img" not in page, path


def test_the_files_of_a_run_for_chosen_days_can_be_downloaded(airflow):
    start = str(date.today() - timedelta(days=20))  # noqa: DTZ011
    run = airflow.run("ebay_hook", conn_id="ebay_demo", tables="payouts", start=start)
    [link] = re.findall(r'href="(exports/download[^"]+)"', get(airflow, "jobs").text)
    assert get(airflow, html.unescape(link)).content == Path(run.summary()["locations"][0]).read_bytes()
    assert "latest" not in run.summary()["locations"][0]


def test_a_users_own_dag_has_a_card_that_tells_of_its_retry(airflow):
    airflow.add_dag("own", DAG.format(dag_id="own", defaults="", body="raise OSError('the share is away')"))
    run = airflow.client.trigger("own")
    card = wait_for(lambda: re.search(r'data-job="own".*?retrying.*?</section>', get(airflow, "jobs").text, re.S))[0]
    airflow.client.call("PATCH", run.path, {"state": "failed"})
    assert "the share is away" in card
    assert "later runs wait for it" in card


def test_a_store_that_is_down_costs_only_its_panel(airflow):
    airflow.set_connection("cratedb_connection", conn_type="postgres", host="127.0.0.1", port=free_port())
    try:
        replies = {path: get(airflow, path) for path in ("", "jobs", "exports", "prices", "sectors")}
    finally:
        airflow.set_connection("cratedb_connection", conn_type="sqlite", host=str(airflow.home / "prices.db"))
    assert [path for path, reply in replies.items() if not reply.ok] == ["prices", "sectors"]
    assert "Check that it is running" in replies["prices"].text


def test_what_is_left_to_set_up_is_shown(airflow):
    page = get(airflow, "jobs").text
    assert "<code>daybook connect ebay</code>" in page
    assert "alerts_email" in page


@pytest.fixture
def browser(airflow):
    """A tab that is logged in. Fails the test if anything is asked of another host."""
    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=program("chromium", "Debian's chromium"))
        tab = chromium.new_page(viewport={"width": 1440, "height": 900}, locale="en-US")
        tab.set_default_timeout(60_000)
        expect.set_options(timeout=60_000)
        foreign = []
        tab.route(lambda url: urlsplit(url).hostname != "127.0.0.1", lambda route: foreign.append(route.request.url))
        tab.goto(airflow.url)
        tab.locator("input[name=username]").fill("admin")
        tab.locator("input[name=password]").fill(airflow.password)
        tab.locator("button[type=submit]").click()
        yield tab
        chromium.close()
    assert not foreign


def test_a_user_previews_downloads_and_draws_a_chart(airflow, browser):
    browser.get_by_role("link", name="Daybook").click()
    page = browser.frame_locator("iframe")
    orders = page.get_by_role("row").filter(has=page.get_by_role("rowheader", name="orders", exact=True))
    expect(orders).to_contain_text("generated")
    orders.get_by_text("Preview").click()
    expect(page.locator("dialog")).to_contain_text("order_id")
    page.get_by_text("Close", exact=True).click()
    with browser.expect_download() as download:
        orders.get_by_text("Download").click()
    assert download.value.path().read_bytes() == (airflow.exports / "ebay_demo/orders/latest.csv").read_bytes()

    ticker = page.locator("#tickers option").last.get_attribute("value")
    page.get_by_label("Ticker").fill(f" {ticker.lower()} ")
    page.get_by_text("Draw").click()
    chart = page.get_by_role("img", name=f"Adjusted close of {ticker}")
    assert len(chart.locator("polyline").get_attribute("points").split()) > 1200
    expect(page.locator(".sectors tr")).to_have_count(11)

    browser.emulate_media(color_scheme="dark")
    expect(page.locator("html")).to_have_class("dark")
    page.locator("[data-job=ebay_hook]").get_by_text("Log", exact=True).click()
    expect(browser.get_by_text("Returned value was")).to_be_visible()


def test_a_user_triggers_a_dag_from_its_form_and_sees_it_go_green(airflow, browser):
    browser.get_by_role("link", name="Daybook").click()
    browser.frame_locator("iframe").locator("[data-job=ebay_hook]").get_by_text("Open", exact=True).click()
    browser.get_by_test_id("trigger-dag-button").click()
    browser.locator("[name=element_conn_id]").fill("ebay_demo")
    browser.locator("[name=element_tables]").fill("Payouts")
    browser.get_by_test_id("trigger-dag-submit").click()
    browser.wait_for_url("**/runs/**")
    expect(browser.get_by_test_id("header-card").get_by_text("Success")).to_be_visible()
    [run] = airflow.client.call("GET", "dags/ebay_hook/dagRuns?order_by=-id&limit=1")["dag_runs"]
    assert (run["state"], run["triggered_by"], run["conf"]["tables"]) == ("success", "ui", "Payouts")
