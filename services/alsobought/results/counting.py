"""Takes new events into the ledger. Any number of processes may try at once."""

from collections.abc import Iterator

from alsobought.engine.recommender import Recommender
from alsobought.results.windows import MAX_WINDOW_DAYS, REPORTING_DAYS
from alsobought.store.events.records import DAY

_CONTESTED_BATCH = 250


def count_events(
    recommender: Recommender, batch: int = 10_000, *, give_way: bool = False
) -> Iterator[float]:
    """Up to the last event stored by now, a batch at each step. Yields the fraction that is done.

    With `give_way`, it leaves a backlog to any other process that is found working on it.
    """
    if (store := recommender.events.store) is None:
        return
    with store.reading() as connection:
        if connection is None:
            return
        # Only now, since a store without events does not load SQLAlchemy.
        from alsobought.results.batches import entries_of
        from alsobought.store.events.ledger import bookkeeping

        first = bookkeeping.progress(connection).position
        goal = bookkeeping.last_position(connection)
    size = batch
    while True:
        with store.reading() as connection:
            if connection is None or (start := bookkeeping.progress(connection)).position >= goal:
                return
            events, reached = bookkeeping.next_events(connection, start, size)
            if reached == start:
                return
            entries = entries_of(connection, events, reached.position, recommender.engine)
        with store.writing() as connection:
            # If another process was quicker, these entries would count twice.
            if is_first := bookkeeping.progress(connection) == start:
                bookkeeping.enter(connection, entries, reached)
                unreportable = reached.received - (REPORTING_DAYS + 1) * DAY
                bookkeeping.prune(
                    connection, unreportable, unreportable - 2 * MAX_WINDOW_DAYS * DAY
                )
        if give_way and not is_first and goal - reached.position > batch:
            return
        # Large batches would lose to a server's small ones every time.
        size = min(2 * size, batch) if is_first else min(_CONTESTED_BATCH, batch)
        yield min((reached.position - first) / (goal - first), 1)
