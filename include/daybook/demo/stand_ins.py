"""Several stand-ins behind one address. `python -m daybook.demo.stand_ins` serves the vendors' for Docker Compose."""

from collections.abc import Iterable
from importlib import import_module

import uvicorn
from starlette.applications import Starlette
from starlette.responses import PlainTextResponse
from starlette.routing import Mount, Route

VENDORS = ("ebay", "workflowmax")
MARKET = ("yahoo", "wikipedia")


def create_app(names: Iterable[str]) -> Starlette:
    # Imported by name: the market stand-ins need libraries that a bare Airflow image lacks.
    mounts = [Mount(f"/{name}", import_module(f"daybook.demo.{name}").create_app()) for name in names]
    return Starlette(routes=[Route("/health", PlainTextResponse("ok")), *mounts])


if __name__ == "__main__":
    # Every interface of its container, for the other containers to reach. Compose publishes no port for it.
    uvicorn.run(create_app(VENDORS), host="0.0.0.0", port=8070, access_log=False)
