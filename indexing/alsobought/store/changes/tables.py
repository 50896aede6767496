"""The tables as the latest migration leaves them, and how rows travel to and from them.

Rows travel as one JSON text: sqlite3 gives up the GIL for each row, and in a busy server waits
for it.
"""

import threading
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import orjson
import sqlalchemy as sa

from alsobought.store.changes.records import Document, FieldChange

FORMAT = 2
DAMAGED = (
    "the database of changes is damaged; restore it. To start afresh, remove its tables and run "
    "`alsobought adopt-database`"
)
STATE = sa.table(
    "alsobought_state",
    *map(sa.column, ("format", "store_id", "filled_tables")),
    *map(sa.column, ("fields_stamp", "erased_stamp", "documents_stamp")),
)
FIELDS = sa.table("alsobought_fields", *map(sa.column, FieldChange._fields))
ERASED = sa.table("alsobought_erased", *map(sa.column, ("user_id", "erased_at", "position")))
DOCUMENTS = sa.table("alsobought_documents", *map(sa.column, (*Document._fields, "replaced_in")))
FILLED_TABLES = sum(
    sa.cast(sa.exists().select_from(each), sa.Integer) for each in (FIELDS, ERASED, DOCUMENTS)
)
"""How many tables hold rows. Each write records it, so that one emptied by hand is noticed."""

# Alembic keeps the running migration in a global.
_migrating = threading.Lock()


def migrate(connection: sa.Connection) -> None:
    """Create the tables or bring them up to date, within the caller's transaction."""
    from alembic import command, config

    settings = config.Config(attributes={"connection": connection})
    folder = Path(__file__).with_name("migrations")
    settings.set_main_option("script_location", str(folder).replace("%", "%%"))
    with _migrating:
        command.upgrade(settings, "head")


def read_columns(connection: sa.Connection, query: sa.Select[Any]) -> list[list[Any]]:
    """Each column of the result as a list, their rows in one order."""
    return parsed(connection.execute(gathered(query, is_sqlite(connection))).one())


def gathered(query: sa.Select[Any], on_sqlite: bool) -> sa.Select[*tuple[Any, ...]]:
    """A query of one row, which holds each of this one's columns as a JSON text."""
    gather = sa.func.json_group_array if on_sqlite else sa.func.json_agg
    return sa.select(*(sa.cast(gather(column), sa.Text) for column in query.subquery().c))


def parsed(texts: Iterable[str | None]) -> list[list[Any]]:
    return [orjson.loads(text or "[]") for text in texts]


def select_rows(
    connection: sa.Connection, rows: Iterable[Sequence[str | None]], width: int
) -> sa.Select[Any]:
    """A query whose result is these rows of text."""
    return unpacked(sa.literal(packed(rows)), width, is_sqlite(connection))


def packed(rows: Iterable[Sequence[object]]) -> str:
    return orjson.dumps(list(map(tuple, rows))).decode()


def unpacked(text: sa.BindParameter[str], width: int, on_sqlite: bool) -> sa.Select[Any]:
    """A query whose result is the rows that are packed in the text."""
    if on_sqlite:
        elements = sa.func.json_each(text)
    else:
        elements = sa.func.json_array_elements(sa.cast(text, sa.JSON))
    row = elements.table_valued(sa.column("value", sa.JSON)).c.value
    return sa.select(*(row[place].as_string().label(f"c{place}") for place in range(width)))


def is_sqlite(connection: sa.Connection) -> bool:
    return connection.dialect.name == "sqlite"
