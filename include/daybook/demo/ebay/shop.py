"""A generated eBay shop. Each day's sales follow from its date alone, and each sale's later life is fixed with it.

So the shop at any moment follows from the clock: a restart changes nothing, and moving the clock simulates days.
Times are milliseconds since 1970, and money is in cents.
"""

import random
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from operator import attrgetter
from typing import NamedTuple

HOUR = 3_600_000
DAY = 24 * HOUR
WEEK = 7 * DAY

PRODUCTS = (
    ("Brass desk lamp, restored", 6450),
    ('Enamel sign 12" × 8", "Café"', 2899),
    ("Film camera 35 mm + 50 mm lens", 11900),
    ("Wool blanket, hand-loomed", 5400),
    ("=BARGAIN= box of 20 vinyl singles", 1999),  # a spreadsheet would run this as a formula
    ("Cast-iron skillet, 26 cm", 3275),
    ("Fountain pen with ink, 万年筆", 4200),
    ("Set of 6 crystal glasses", 3650),
)


class Line(NamedTuple):
    product: int
    quantity: int
    discount: int
    shipping: int

    @property
    def cost(self) -> int:
        return PRODUCTS[self.product][1] * self.quantity

    @property
    def revenue(self) -> int:
        return self.cost - self.discount + self.shipping

    @property
    def tax(self) -> int:
        return self.revenue * 7 // 100

    @property
    def fees(self) -> dict[str, int]:
        return {"FINAL_VALUE_FEE": (self.revenue + self.tax) * 13 // 100, "FINAL_VALUE_FEE_FIXED_PER_ORDER": 30}

    @property
    def net(self) -> int:
        return self.revenue - sum(self.fees.values())


@dataclass(slots=True)
class Sale:
    number: int
    created: int
    lines: tuple[Line, ...]
    shipped: int
    refunded: int | None
    edited: int | None = None  # set it to change the order at that moment

    @property
    def net(self) -> int:
        return sum(line.net for line in self.lines)

    def modified(self, now: int) -> int:
        return max(at for at in (self.created, self.shipped, self.refunded, self.edited) if at and at <= now)


@dataclass(slots=True)
class Entry:
    """A transaction."""

    created: int
    type: str
    sale: Sale
    cents: int  # negative for a debit
    available: int
    payout: "Payout | None" = None


@dataclass(slots=True)
class Payout:
    created: int
    entries: list[Entry] = field(default_factory=list)


class Shop:
    """Its lists are sorted by `created`, and run a little into the future."""

    def __init__(self, orders_per_day: int, days: int, clock: Callable[[], float] = time.time) -> None:
        self._orders_per_day, self._clock = orders_per_day, clock
        self._next_day = int(clock() * 1000) // DAY - days
        self.sales: list[Sale] = []
        self.entries: list[Entry] = []
        self.payouts: list[Payout] = []

    def now(self) -> int:
        """The time, with the lists brought up to it."""
        now = int(self._clock() * 1000)
        if self._next_day <= now // DAY:
            new = [sale for day in range(self._next_day, now // DAY + 1) for sale in self._sales_on(day)]
            self._next_day = now // DAY + 1
            self.sales += new
            self.entries += (entry for sale in new for entry in _entries_of(sale))
            self.entries.sort(key=attrgetter("created"))
            self._schedule_payouts()
        return now

    def _sales_on(self, day: int) -> Iterator[Sale]:
        dice = random.Random(day)
        for index, offset in enumerate(sorted(dice.randrange(DAY) for _ in range(self._orders_per_day))):
            created = day * DAY + offset
            lines = tuple(
                Line(product, dice.choice((1, 1, 1, 2)), dice.choice((0, 0, 0, 250)), dice.choice((0, 495, 895)))
                for product in dice.sample(range(len(PRODUCTS)), dice.choice((1, 1, 1, 2, 3)))
            )
            refunded = created + dice.randrange(3 * DAY, 40 * DAY) if dice.random() < 0.06 else None
            yield Sale(day * 100_000 + index, created, lines, created + dice.randrange(HOUR, 2 * DAY), refunded)

    def _schedule_payouts(self) -> None:
        """Every Tuesday, all that has become available. A week that ends in debt is carried over."""
        weeks = defaultdict(list)
        for entry in self.entries:
            weeks[(entry.available - 5 * DAY) // WEEK + 1].append(entry)
            entry.payout = None
        self.payouts, due = [], []
        for week in sorted(weeks):
            due += weeks[week]
            if sum(entry.cents for entry in due) > 0:
                self.payouts.append(Payout(week * WEEK + 5 * DAY, due))
                for entry in due:
                    entry.payout = self.payouts[-1]
                due = []


def _entries_of(sale: Sale) -> Iterator[Entry]:
    held = 24 * DAY if sale.created % 50 == 0 else 2 * DAY
    yield Entry(sale.created, "SALE", sale, sale.net, sale.created + held)
    if sale.created % 3 == 0:
        yield Entry(sale.shipped, "SHIPPING_LABEL", sale, -465, sale.shipped)
    if sale.refunded:
        yield Entry(sale.refunded, "REFUND", sale, -sale.net, sale.refunded)
