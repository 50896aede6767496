"""The tables of changes, in SQL that SQLite and PostgreSQL both speak."""

import json
import secrets
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import UTC, datetime

from alsobought.errors import InvalidRequestError, StoreError
from alsobought.store.changes.drivers import Driver, Session
from alsobought.store.changes.records import ADDED, Changes, FieldChange

FORMAT = 1
# Every process reads the whole table after each write, and must do so within two seconds.
MAX_FIELDS = 20_000
MAX_ADDED_ITEMS = 2_000
MAX_CHARACTERS = 8_000_000
MAX_ERASED_USERS = 200_000

_SCHEMA = (
    """CREATE TABLE alsobought_state (
        format INTEGER NOT NULL, fields_stamp TEXT NOT NULL, erased_stamp TEXT NOT NULL)""",
    f"INSERT INTO alsobought_state VALUES ({FORMAT}, '', '')",
    """CREATE TABLE alsobought_fields (
        item_id TEXT NOT NULL, field TEXT NOT NULL, value TEXT NOT NULL, changed_at TEXT NOT NULL,
        base TEXT NOT NULL, base_snapshot TEXT NOT NULL, newer_from TEXT NOT NULL,
        overridden_by TEXT, PRIMARY KEY (item_id, field))""",
    "CREATE TABLE alsobought_erased (user_id TEXT PRIMARY KEY, erased_at TEXT NOT NULL)",
)
_COLUMNS = ", ".join(FieldChange._fields)
_FORGET = "DELETE FROM alsobought_fields WHERE item_id IN ({})"
_PUT = (
    f"INSERT INTO alsobought_fields ({_COLUMNS}) {{}} "
    "ON CONFLICT (item_id, field) DO UPDATE SET "
    + ", ".join(f"{name} = excluded.{name}" for name in FieldChange._fields[2:])
)


class ChangeDatabase:
    """Each write is one transaction. The tables are made by the first, never by a reader."""

    def __init__(self, driver: Driver) -> None:
        self._driver = driver

    def read(self, known: Changes) -> Changes:
        """Fetches only the parts that differ from `known`, and returns it if none does."""
        with self._driver.session(writing=False) as session:
            # Stamps come first: a write in between is then fetched twice, and never missed.
            if (stamps := _stamps(session)) is None:
                if known.fields_stamp or known.erased_stamp:
                    raise StoreError(
                        "the database of changes is empty, and was not before; check that it is "
                        "the right one, or restore it"
                    )
                return known
            if stamps[0] != known.fields_stamp:
                known = replace(known, fields=_fields(session), fields_stamp=stamps[0])
            if stamps[1] != known.erased_stamp:
                erased = frozenset(session.columns("alsobought_erased", "user_id")[0])
                known = replace(known, erased_users=erased, erased_stamp=stamps[1])
        return known

    def put(self, changes: Iterable[FieldChange], afresh: Iterable[str] = ()) -> None:
        """Items named in `afresh` lose their earlier changes."""
        with self._writing("fields_stamp") as session:
            session.run_with_rows(_FORGET, ((item_id,) for item_id in afresh))
            session.run_with_rows(_PUT, map(_as_row, changes))
            if _excess(session):
                session.run("DELETE FROM alsobought_fields WHERE overridden_by IS NOT NULL")
            if excess := _excess(session):
                raise InvalidRequestError(
                    f"that would pass the limit of {excess}; put the changes in the catalog and "
                    "build again, or revert some"
                )

    def update(self, revise: Callable[[tuple[FieldChange, ...]], Iterable[FieldChange]]) -> None:
        """Store what `revise` makes of the rows, with no other write in between."""
        with self._writing("fields_stamp") as session:
            session.run_with_rows(_PUT, map(_as_row, revise(_fields(session))))

    def revert(self, item_ids: Iterable[str]) -> int:
        """Returns how many of the items had changes."""
        with self._writing("fields_stamp") as session:
            found = set(session.columns("alsobought_fields", "item_id")[0]).intersection(item_ids)
            session.run_with_rows(_FORGET, ((item_id,) for item_id in found))
        return len(found)

    def erase(self, user_ids: Iterable[str]) -> None:
        now = datetime.now(UTC).isoformat(timespec="seconds")
        with self._writing("erased_stamp") as session:
            insert = "INSERT INTO alsobought_erased {} ON CONFLICT DO NOTHING"
            session.run_with_rows(insert, ((user_id, now) for user_id in user_ids))
            if session.run("SELECT COUNT(*) FROM alsobought_erased")[0][0] > MAX_ERASED_USERS:
                raise InvalidRequestError(
                    f"that would pass the limit of {MAX_ERASED_USERS:,} erased users"
                )

    @contextmanager
    def _writing(self, stamp: str) -> Iterator[Session]:
        with self._driver.session(writing=True) as session:
            if _stamps(session) is None:
                for statement in _SCHEMA:
                    session.run(statement)
            yield session
            # Random and not counted, so that a restored backup is never taken for what is known.
            session.run(f"UPDATE alsobought_state SET {stamp} = ?", secrets.token_hex(8))


def _stamps(session: Session) -> tuple[str, str] | None:
    if not session.has_table("alsobought_state"):
        return None
    state = session.run("SELECT * FROM alsobought_state")
    if len(state) != 1:
        raise StoreError("the database of changes is damaged; restore it")
    if state[0][0] != FORMAT:
        raise StoreError(
            f"the database of changes has format {state[0][0]} and this version reads format "
            f"{FORMAT}; upgrade alsobought"
        )
    return state[0][1], state[0][2]


def _fields(session: Session) -> tuple[FieldChange, ...]:
    columns = session.columns("alsobought_fields", *FieldChange._fields)
    try:
        for place in map(FieldChange._fields.index, ("value", "base")):
            # One parse for all values, which is several times quicker than one for each.
            columns[place] = json.loads(f"[{','.join(columns[place])}]")
        return tuple(map(FieldChange._make, zip(*columns, strict=True)))
    except ValueError:
        raise StoreError("the database of changes is damaged; restore it") from None


def _as_row(change: FieldChange) -> FieldChange:
    return change._replace(value=json.dumps(change.value), base=json.dumps(change.base))


def _excess(session: Session) -> str | None:
    """The limit that the table is past, if any."""
    ((fields, added, characters),) = session.run(
        "SELECT COUNT(*), COUNT(*) FILTER (WHERE field = ? AND overridden_by IS NULL), "
        "COALESCE(SUM(LENGTH(value) + LENGTH(base)), 0) FROM alsobought_fields",
        ADDED,
    )
    for count, most, what in (
        (fields, MAX_FIELDS, "changed fields"),
        (added, MAX_ADDED_ITEMS, "added products"),
        (characters, MAX_CHARACTERS, "characters of changes"),
    ):
        if count > most:
            return f"{most:,} {what}"
    return None
