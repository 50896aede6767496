"""Works out what a batch of new events adds to the ledger, and changes in it."""

from collections import defaultdict
from collections.abc import Sequence

from sqlalchemy import Connection

from alsobought.engine.core import Engine
from alsobought.results.credits import Person, cart_credits, exposed_sales, sale_credits
from alsobought.results.sifting import ProductOf, sift
from alsobought.results.windows import MAX_WINDOW_DAYS
from alsobought.store.events.ledger import bookkeeping, tables
from alsobought.store.events.ledger.records import Action, Click, Entries, Exposure, NewEvent
from alsobought.store.events.records import DAY

_WINDOW = MAX_WINDOW_DAYS * DAY


def entries_of(
    connection: Connection, events: Sequence[NewEvent], last: int, engine: Engine
) -> Entries:
    """`last` is the position that the batch reaches."""

    def product_of(item_id: str) -> str:
        row = engine.items.rows.get(item_id)
        return item_id if row is None else engine.items.ids[row]

    entries = sift(connection, events, engine.signer, product_of)
    # A click or a sign-in may be reported after the order that it explains.
    revise_from = _revision_times(events, entries)
    for owner, person in _people(connection, events, entries, revise_from, last).items():
        _credit(person, revise_from[owner], product_of, entries)
    return entries


def _revision_times(events: Sequence[NewEvent], entries: Entries) -> dict[str, int]:
    """Whose credits may have changed, each with the time from which they are worked out again."""
    counted = {each.position for each in entries.clicks + entries.exposures}
    times: dict[str, int] = {}
    for event in events:
        is_user = event.owner.startswith("u:")
        if is_user or event.type in ("cart", "purchase") or event.position in counted:
            start = event.moment - _WINDOW
            times[event.owner] = min(times.get(event.owner, start), start)
    return times


def _people(
    connection: Connection,
    events: Sequence[NewEvent],
    entries: Entries,
    revise_from: dict[str, int],
    last: int,
) -> dict[str, Person]:
    """Those of the owners who have a click or an exposure."""
    since = {owner: start - _WINDOW for owner, start in revise_from.items()}
    people: dict[str, Person] = defaultdict(Person)
    by_position = {event.position: event for event in events}
    for click in entries.clicks:
        people[by_position[click.position].owner].clicks.append(click)
    for exposure in entries.exposures:
        event = by_position[exposure.position]
        people[event.owner].exposures.append((event.visitor_id, exposure))
    for owner, _, *row in bookkeeping.histories(connection, since, last, "click", tables.CLICKS):
        people[owner].clicks.append(Click(*row))
    exposures = bookkeeping.histories(connection, since, last, "impression", tables.EXPOSURES)
    for owner, visitor_id, *row in exposures:
        people[owner].exposures.append((visitor_id, Exposure(*row)))
    since = {owner: since[owner] for owner in people}
    for owner, *row in bookkeeping.histories(connection, since, last, "purchase"):
        people[owner].purchases.append(Action(*row))
    since = {owner: start for owner, start in since.items() if people[owner].clicks}
    for owner, *row in bookkeeping.histories(connection, since, last, "cart"):
        people[owner].carts.append(Action(*row))
    return {owner: person for owner, person in people.items() if person.carts or person.purchases}


def _credit(person: Person, start: int, product_of: ProductOf, entries: Entries) -> None:
    credits = *cart_credits(person, product_of), *sale_credits(person, product_of)
    entries.credits += [credit for action, credit in credits if action.moment >= start]
    entries.exposed_sales += [sale for line, sale in exposed_sales(person) if line.moment >= start]
