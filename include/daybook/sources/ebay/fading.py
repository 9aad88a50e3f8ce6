"""eBay stops returning a buyer's details as an order ages. What an earlier run saw must outlive that."""

from collections.abc import Iterable
from datetime import datetime, timedelta

import pyarrow as pa
import pyarrow.compute as pc

from daybook.sources.api.kinds import TEXT
from daybook.sources.ebay.tables import ORDER_BUYERS

# The order's age in days from which an empty value says nothing: a day short of eBay's 14 for e-mail, and 90.
FADES_AFTER = {
    column.name: 13 if column.path.endswith(".email") else 89 for column in ORDER_BUYERS.columns if column.kind is TEXT
}


class KnownBuyers:
    """The `order_buyers` rows exported so far."""

    def __init__(self, stored: Iterable[pa.RecordBatch], now: datetime) -> None:
        self._stored = list(stored)
        self._now = now

    def restore(self, buyers: pa.RecordBatch) -> pa.RecordBatch:
        if not self._stored:
            return buyers
        known = pa.concat_batches([b.filter(pc.is_in(b["order_id"], buyers["order_id"])) for b in self._stored])
        known = known.take(pc.index_in(buyers["order_id"], known["order_id"]))
        for name in FADES_AFTER.keys() & known.schema.names:
            old = pc.fill_null(pc.less(buyers["order_created_at"], self._now - timedelta(FADES_AFTER[name])), True)
            empty = pc.fill_null(pc.equal(buyers[name], ""), True)
            values = pc.if_else(pc.and_(old, empty), known[name], buyers[name])
            buyers = buyers.set_column(buyers.schema.get_field_index(name), name, values)
        return buyers
