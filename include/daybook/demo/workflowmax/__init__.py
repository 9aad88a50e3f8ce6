"""A stand-in for WorkflowMax's v2 API, with a generated practice. It is as strict as the real one is said to be."""

from starlette.applications import Starlette

from daybook.demo.workflowmax.practice import Practice
from daybook.demo.workflowmax.service import WorkflowMax

__all__ = ["Practice", "WorkflowMax", "create_app"]


def create_app(days: int = 240, staff: int = 5, clients: int = 24) -> Starlette:
    """To steer it while it runs, build a `WorkflowMax` and serve its `app`."""
    return WorkflowMax(Practice(days, staff, clients)).app
