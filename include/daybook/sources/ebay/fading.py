"""eBay stops returning a buyer's details as an order ages. What an earlier run saw must outlive that."""

from collections.abc import Iterable
from datetime import datetime, timedelta

import pyarrow as pa
import pyarrow.compute as pc

# The order's age in days from which an empty value says nothing. A day short of eBay's 14 and 90.
FADES_AFTER = {
    **dict.fromkeys(("email", "ship_to_email"), 13),
    **dict.fromkeys(("name", "phone", "taxpayer_id", "checkout_notes", "ship_to_name", "ship_to_company"), 89),
    **dict.fromkeys(("ship_to_phone", "ship_to_address_1", "ship_to_address_2"), 89),
}


class KnownBuyers:
    """The fading columns of the `order_buyers` rows exported so far."""

    def __init__(self, stored: Iterable[pa.RecordBatch], now: datetime) -> None:
        self._stored = [batch.select(["order_id", *FADES_AFTER]) for batch in stored]
        self._now = now

    def restore(self, buyers: pa.RecordBatch) -> pa.RecordBatch:
        if not self._stored:
            return buyers
        known = pa.concat_batches([b.filter(pc.is_in(b["order_id"], buyers["order_id"])) for b in self._stored])
        known = known.take(pc.index_in(buyers["order_id"], known["order_id"]))
        for name, days in FADES_AFTER.items():
            old = pc.fill_null(pc.less(buyers["order_created_at"], self._now - timedelta(days)), True)
            empty = pc.fill_null(pc.equal(buyers[name], ""), True)
            values = pc.if_else(pc.and_(old, empty), known[name], buyers[name])
            buyers = buyers.set_column(buyers.schema.get_field_index(name), name, values)
        return buyers
