"""A stand-in for eBay's APIs, with a generated shop. It refuses what eBay's contracts say that eBay refuses."""

from starlette.applications import Starlette

from daybook.demo.ebay.service import Ebay
from daybook.demo.ebay.shop import Shop

__all__ = ["Ebay", "Shop", "create_app"]


def create_app(orders_per_day: int = 2, days: int = 540, signatures: bool = False) -> Starlette:
    """To steer it while it runs, build an `Ebay` and serve its `app`."""
    return Ebay(Shop(orders_per_day, days), signatures=signatures).app
