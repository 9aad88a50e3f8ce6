"""One `daybook start` serves every test in this folder."""

import os

import pytest
from starlette.applications import Starlette
from starlette.routing import Mount

from daybook.demo import wikipedia, yahoo
from daybook.demo.server import serve
from tests import servers
from tests.airflows import LocalAirflow


@pytest.fixture(scope="package")
def market():
    """The stand-ins for Yahoo and Wikipedia. `replies` and `page.state.page` take recordings."""
    replies, page = {}, wikipedia.create_app(size=22)
    app = Starlette(routes=[Mount("/yahoo", yahoo.create_app(replies)), Mount("/wikipedia", page)])
    with serve(app) as url:
        yield {"url": url, "replies": replies, "page": page}


@pytest.fixture(scope="package")
def airflow(tmp_path_factory, market):
    with LocalAirflow(
        tmp_path_factory.mktemp("airflow"),
        DAYBOOK_YAHOO_URL=f"{market['url']}/yahoo",
        DAYBOOK_CONSTITUENTS_URL=f"{market['url']}/wikipedia/",
        AIRFLOW__CORE__AUTH_MANAGER="tests.scheduler.auth.AuthManager",
        AIRFLOW__CORE__SIMPLE_AUTH_MANAGER_USERS="admin:admin,seller:viewer",
        PYTHONPATH=os.fspath(servers.ROOT),
    ) as running:
        yield running


@pytest.fixture
def driver(airflow):
    """Drop a jar into the drivers folder."""

    def drop(name):
        target = airflow.drivers / f"{name}.jar"
        if not target.exists():
            target.symlink_to(servers.jar(name))

    return drop
