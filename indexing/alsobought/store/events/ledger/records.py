"""The rows that go into the ledger, and those of its tables, which `tables.py` explains."""

from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

HOUR = 3_600_000
QUARTER = HOUR // 4
"""Totals are kept for each, since every time zone's days begin on one."""


class Progress(NamedTuple):
    position: int = 0
    received: int = 0


class NewEvent(NamedTuple):
    position: int
    type: str
    moment: int
    received: int
    owner: str
    visitor_id: str | None
    item_id: str | None
    response_id: str | None


class Action(NamedTuple):
    """A cart, or a line of an order."""

    position: int
    moment: int
    received: int
    visitor_id: str | None
    item_id: str
    order_id: str | None
    quantity: float | None
    price: float | None
    currency: str | None


class Sighting(NamedTuple):
    serial: int
    position: int
    viewer: int
    seen: int


class Click(NamedTuple):
    position: int
    serial: int
    product: str
    shelf: str
    reason: str
    time: int


class Credit(NamedTuple):
    position: int
    quarter: int
    shelf: str
    reason: str
    delay: int
    carts: int = 0
    orders: int = 0
    currency: str = ""
    revenue: float | None = None


class Exposure(NamedTuple):
    position: int
    viewer: int
    experiment: int
    variant: int
    time: int


class ExposedSale(NamedTuple):
    experiment: int
    position: int
    exposure: int
    variant: int
    hour: int
    delay: int
    currency: str
    revenue: float | None
    """None for a line that was reported before."""


@dataclass
class Entries:
    """What one batch of events adds to the ledger."""

    counts: Counter[tuple[int, str, str, str]] = field(default_factory=Counter)
    cohorts: Counter[tuple[int, int, int]] = field(default_factory=Counter)
    sightings: dict[int, Sighting] = field(default_factory=dict)
    clicks: list[Click] = field(default_factory=list)
    exposures: list[Exposure] = field(default_factory=list)
    credits: list[Credit] = field(default_factory=list)
    exposed_sales: list[ExposedSale] = field(default_factory=list)
