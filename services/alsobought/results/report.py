"""Adds up the ledger by shelf, reason and day."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field
from datetime import date, datetime, time, timedelta
from typing import TYPE_CHECKING, Literal, NamedTuple, get_args
from zoneinfo import ZoneInfo

from alsobought.engine.recommender import Recommender
from alsobought.engine.validation import shorten
from alsobought.errors import InvalidRequestError
from alsobought.results.windows import DAY_SECONDS, WINDOW_DAYS, check_window
from alsobought.store.events.ledger.records import QUARTER

if TYPE_CHECKING:
    from sqlalchemy import Connection

Grouping = Literal["day", "shelf", "reason"]
GROUPINGS: tuple[Grouping, ...] = get_args(Grouping)
DEFAULT_DAYS, MAX_DAYS = 30, 3660
UNKNOWN_CURRENCY = "XXX"
"""ISO 4217's code for none."""


@dataclass
class Figures:
    """The figures of one day, shelf and reason. None there stands for all."""

    day: date | None = None
    shelf: str | None = None
    reason: str | None = None
    impressions: int = 0
    """Shelves that were seen. For a reason, those that held an item with it."""
    clicks: int = 0
    carts: int = 0
    orders: int = 0
    revenue: dict[str, float] = field(default_factory=dict)
    """By currency."""


@dataclass
class Results:
    since: date
    until: date
    """Both days are included."""
    zone: str
    """The time zone whose days these are."""
    window_days: float
    """How long after a click a cart or a sale is credited to it."""
    uncounted_events: int
    """About how many stored events are not in these figures yet."""
    total: Figures
    by_shelf: list[Figures]
    by_reason: list[Figures]
    by_day: list[Figures]
    rows: list[Figures]
    """Grouped as was asked."""
    ignored_clicks: dict[str, int]
    """Clicks that earn nothing, by what was wrong with them."""


class Sums(NamedTuple):
    parts: Sequence[Figures] = ()
    """For `grouped` to add up."""
    ignored_clicks: Mapping[str, int] = {}
    uncounted_events: int = 0


def read_results(
    recommender: Recommender,
    since: date | None = None,
    until: date | None = None,
    window_days: float = WINDOW_DAYS,
    by: Sequence[Grouping] = GROUPINGS,
    zone: str = "UTC",
) -> Results:
    """As far as the ledger has counted. By default, for the 30 days up to today."""
    clocks = _time_zone(zone)
    until = until or datetime.now(clocks).date()
    since = since or until - timedelta(min(DEFAULT_DAYS - 1, until.toordinal() - 1))
    if not 0 <= (until - since).days < MAX_DAYS or until == date.max:
        raise InvalidRequestError(
            f"{since} to {until} is no period of 1 to {MAX_DAYS:,} days; change since or until"
        )
    check_window(window_days)
    days = [since + timedelta(number) for number in range((until - since).days + 2)]
    midnights = [datetime.combine(day, time(), clocks) for day in days]
    parts, ignored, uncounted = read_sums(recommender, midnights, window_days)
    by_day = {row.day: row for row in grouped(parts, ["day"])}
    return Results(
        since,
        until,
        zone,
        window_days,
        uncounted,
        next(iter(grouped(parts, [])), Figures()),
        grouped(parts, ["shelf"]),
        grouped(parts, ["reason"]),
        [by_day.get(day) or Figures(day) for day in days[:-1]],
        grouped(parts, by),
        dict(sorted(ignored.items())),
    )


def read_sums(
    recommender: Recommender, midnights: Sequence[datetime] = (), window_days: float = WINDOW_DAYS
) -> Sums:
    """For each day between these midnights; without them for all time, and not by day."""
    store = recommender.events.store
    with store.reading() if store else nullcontext() as connection:
        if connection is None:
            return Sums()
        return _read_sums(connection, midnights, int(window_days * DAY_SECONDS))


def grouped(parts: Iterable[Figures], by: Sequence[Grouping]) -> list[Figures]:
    groups: dict[tuple[object, ...], Figures] = {}
    for part in parts:
        # A shelf is one impression, however many reasons its items have.
        if part.impressions and bool(part.reason) != ("reason" in by):
            continue
        key = tuple(getattr(part, name) if name in by else None for name in GROUPINGS)
        group = groups.get(key) or groups.setdefault(key, Figures(*key))  # type: ignore[arg-type]
        group.impressions += part.impressions
        group.clicks += part.clicks
        group.carts += part.carts
        group.orders += part.orders
        for currency, amount in part.revenue.items():
            group.revenue[currency] = round(group.revenue.get(currency, 0) + amount, 6)
    return [groups[key] for key in sorted(groups)]


def _time_zone(name: str) -> ZoneInfo:
    try:
        return ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise InvalidRequestError(
            f"there is no time zone {shorten(name)}; name one such as Europe/Berlin or UTC"
        ) from None


def _read_sums(
    connection: "Connection", midnights: Sequence[datetime], window_seconds: int
) -> Sums:
    from alsobought.store.events.ledger import bookkeeping, sums

    starts = [int(1000 * midnight.timestamp()) // QUARTER for midnight in midnights]
    days: Sequence[date | None] = [midnight.date() for midnight in midnights] or [None]
    parts, ignored, uncounted = [], Counter[str](), bookkeeping.uncounted(connection)
    for day, measure, shelf, reason, count in sums.counts(connection, starts):
        if measure in ("impressions", "clicks"):
            parts.append(Figures(days[day], shelf, reason, **{measure: count}))
        else:
            ignored[measure] += count
    credits = sums.credits(connection, starts, window_seconds)
    for day, shelf, reason, currency, carts, orders, amount in credits:
        revenue = {} if amount is None else {currency or UNKNOWN_CURRENCY: amount}
        parts.append(Figures(days[day], shelf, reason, carts=carts, orders=orders, revenue=revenue))
    return Sums(parts, ignored, uncounted)
