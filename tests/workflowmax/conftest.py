import pytest

from daybook.demo.server import serve
from daybook.demo.workflowmax import Practice, WorkflowMax
from daybook.sources.api import pacing
from tests.api.support import Account, Clock, retry_at_once
from tests.faults import Faulty


class _SimulatedTime:
    def __init__(self, clock):
        self.monotonic, self.sleep = clock, lambda seconds: clock.advance(minutes=seconds / 60)


@pytest.fixture
def wfm(monkeypatch, connect, export_root):
    """Its token works once. Waiting for the rate limit moves the stand-in's clock instead of taking time."""
    retry_at_once(monkeypatch)
    clock = Clock()
    monkeypatch.setattr(pacing, "time", _SimulatedTime(clock))
    service = WorkflowMax(Practice(days=150, staff=4, clients=24, clock=clock))
    faulty = Faulty(service.app)
    with serve(faulty) as url:
        account = Account("workflowmax", service, faulty, url, clock, connect, export_root)
        account.first_token = service.identity.new_refresh_token()
        account.configure(refresh_token=account.first_token)
        account.records = service.practice.records
        yield account
