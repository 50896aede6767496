"""Ties one person's carts and orders to their clicks, and their orders to experiments."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from operator import attrgetter

from alsobought.results.sifting import ProductOf
from alsobought.results.windows import DAY_SECONDS, MAX_WINDOW_DAYS
from alsobought.store.events.ledger.records import (
    HOUR,
    QUARTER,
    Action,
    Click,
    Credit,
    ExposedSale,
    Exposure,
)


@dataclass
class Person:
    """A visitor, or a user with all the visitors who are joined to them."""

    clicks: list[Click] = field(default_factory=list)
    exposures: list[tuple[str | None, Exposure]] = field(default_factory=list)
    """Each with its visitor's id."""
    carts: list[Action] = field(default_factory=list)
    purchases: list[Action] = field(default_factory=list)


def cart_credits(person: Person, product_of: ProductOf) -> Iterator[tuple[Action, Credit]]:
    """A click earns one add-to-cart at most."""
    used: set[int] = set()
    for cart, click in _after_clicks(person.carts, person.clicks, product_of):
        yield cart, _credit(cart, click)._replace(carts=int(click.position not in used))
        used.add(click.position)


def sale_credits(person: Person, product_of: ProductOf) -> Iterator[tuple[Action, Credit]]:
    """A line's revenue goes to its own click, and the order to the latest of its lines' clicks."""
    repeats, orders = _repeats(person.purchases), set()
    lines = _after_clicks(person.purchases, person.clicks, product_of)
    for line, click in sorted(lines, key=lambda pair: (-pair[1].time, -pair[1].position)):
        credit, order = _credit(line, click), line.order_id or line.moment // 1000
        if line.position not in repeats:
            credit = credit._replace(
                orders=int(order not in orders), currency=line.currency or "", revenue=_amount(line)
            )
            orders.add(order)
        yield line, credit


def exposed_sales(person: Person) -> Iterator[tuple[Action, ExposedSale]]:
    """A line counts once in an experiment: for its own visitor, or else the last one exposed."""
    repeats = _repeats(person.purchases)
    for line in person.purchases:
        earlier = sorted(
            (visitor_id == line.visitor_id, exposure.time, exposure)
            for visitor_id, exposure in person.exposures
            if _is_within_window(exposure.time, line)
        )
        revenue = None if line.position in repeats else _amount(line) or 0.0
        for number, exposure in {each.experiment: each for *_, each in earlier}.items():
            exposed = exposure.position, exposure.variant, exposure.time // HOUR
            delay, currency = _delay(exposure.time, line), line.currency or ""
            yield line, ExposedSale(number, line.position, *exposed, delay, currency, revenue)


def _after_clicks(
    actions: Sequence[Action], clicks: Sequence[Click], product_of: ProductOf
) -> Iterator[tuple[Action, Click]]:
    """Each action that has one, with the last click on its product before it."""
    by_product = defaultdict(list)
    for click in sorted(clicks, key=attrgetter("time", "position"), reverse=True):
        by_product[click.product].append(click)
    for action in sorted(actions):
        own = by_product.get(product_of(action.item_id), ())
        if last := next((each for each in own if _is_within_window(each.time, action)), None):
            yield action, last


def _repeats(lines: Sequence[Action]) -> set[int]:
    """The positions of lines that were reported before, as when a webhook is sent twice.

    Like lines of one call are no repeats: they may be two sizes, under their product's id.
    """
    firsts: dict[object, int] = {}
    copies = Counter[object]()
    for line in sorted(lines):
        contents = line.order_id or line.moment, line.item_id, line.quantity or 1, line.price
        copies[contents, line.received] += 1
        firsts.setdefault((contents, copies[contents, line.received]), line.position)
    return {line.position for line in lines} - set(firsts.values())


def _credit(action: Action, click: Click) -> Credit:
    quarter, delay = action.moment // QUARTER, _delay(click.time, action)
    return Credit(action.position, quarter, click.shelf, click.reason, delay)


def _amount(line: Action) -> float | None:
    return None if line.price is None else line.price * (line.quantity or 1)


def _is_within_window(start: int, action: Action) -> bool:
    return 0 <= _delay(start, action) <= MAX_WINDOW_DAYS * DAY_SECONDS


def _delay(start: int, action: Action) -> int:
    """In whole seconds, which is all that many shops know of an order's time."""
    return action.moment // 1000 - start // 1000
