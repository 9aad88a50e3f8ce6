"""What makes Airflow start and react sooner when all of it runs on one machine, from one installation."""

import atexit
import gc
from inspect import signature
from typing import Any


def collect_garbage_less_often() -> None:
    """Airflow's start builds millions of lasting objects, which Python would scan again and again, and at its exit."""
    gc.set_threshold(50_000, 20, 20)
    atexit.register(gc.freeze)


def give_sqlite_a_finer_clock() -> None:
    """SQLite's now() drops the fraction, so the scheduler would leave a new run waiting for the next whole second."""
    from sqlalchemy.ext.compiler import compiles
    from sqlalchemy.sql.functions import now

    compiles(now, "sqlite")(lambda *_, **__: "strftime('%Y-%m-%d %H:%M:%f000', 'now')")


def preload_for_the_first_task() -> None:
    """Python starts the fork server, which loads daybook.dagkit.preload, only once a task is waiting for it."""
    import multiprocessing.forkserver

    from airflow.executors.local_executor import LocalExecutor

    start = LocalExecutor.start

    def start_with_fork_server(self: LocalExecutor) -> None:
        start(self)
        if multiprocessing.get_start_method() == "forkserver":
            multiprocessing.forkserver.ensure_running()

    LocalExecutor.start = start_with_fork_server  # type: ignore[method-assign]


def serve_only_the_current_task_api() -> None:
    """Airflow takes five seconds to derive every past version of the API that tasks call, for older workers.

    The routes are written for the current version, so a plain FastAPI app serves them, with the same guards.
    """
    from airflow.api_fastapi.execution_api import app as task_api
    from airflow.api_fastapi.execution_api.versions import bundle
    from fastapi import APIRouter, FastAPI
    from starlette.types import Receive, Scope, Send

    class Unversioned(FastAPI):
        def __init__(self, **options: Any) -> None:
            super().__init__(**{name: options[name] for name in options.keys() & signature(FastAPI).parameters})

        def generate_and_include_versioned_routers(self, router: APIRouter) -> None:
            self.include_router(router)

        async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
            bundle.api_version_var.set(bundle.versions[0].value)  # some routes ask which version they serve
            await super().__call__(scope, receive, send)

    task_api.CadwynWithOpenAPICustomization = Unversioned  # type: ignore[misc, assignment]
