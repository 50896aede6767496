"""The tables of events. They have a format of their own, as on SQLite they have their own file."""

import sqlalchemy as sa

from alsobought.data.cells.text import erasure_key
from alsobought.errors import StoreError
from alsobought.store.events.ledger.tables import LEDGER

FORMAT = 1

SCHEMA = sa.MetaData()
# Ids are only ever compared for equality, which is quickest byte by byte.
_Key = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")

STATE = sa.Table("alsobought_events_state", SCHEMA, sa.Column("format", sa.Integer))
EVENTS = sa.Table(
    "alsobought_events",
    SCHEMA,
    # Writers take turns, so positions rise in the order in which events become visible.
    sa.Column("position", sa.BigInteger().with_variant(sa.Integer, "sqlite"), primary_key=True),
    sa.Column("type", _Key, nullable=False),
    sa.Column("time", sa.BigInteger, nullable=False, index=True),
    sa.Column("received", sa.BigInteger, nullable=False),
    sa.Column("trusted", sa.Boolean, nullable=False),
    *(sa.Column(name, sa.Text) for name in ("visitor_id", "user_id", "item_id", "event_id")),
    sa.Column("order_id", sa.Text),
    sa.Column("quantity", sa.Double),
    sa.Column("price", sa.Double),
    sa.Column("currency", sa.Text),
    sa.Column("response_id", sa.Text),
    sa.Column("owner", _Key),
    sa.Column("repeat_key", _Key),
    # It holds all that a shelf reads, since one owner's rows lie all over the table.
    sa.Index("alsobought_events_owner", "owner", "type", "time", "position", "item_id"),
    sa.Index(
        "alsobought_events_repeat",
        "repeat_key",
        unique=True,
        sqlite_where=sa.text("repeat_key IS NOT NULL"),
        postgresql_where=sa.text("repeat_key IS NOT NULL"),
    ),
    sqlite_autoincrement=True,
)
JOINS = sa.Table(
    "alsobought_joins",
    SCHEMA,
    sa.Column("visitor_id", _Key, primary_key=True),
    # Null once the user has signed out.
    sa.Column("user_id", sa.Text),
    sa.Column("owner", _Key, index=True),
    sa.Column("time", sa.BigInteger, nullable=False, index=True),
)
REBUILD = sa.Table(
    "alsobought_rebuild",
    SCHEMA,
    sa.Column("holder", sa.Text, primary_key=True),
    sa.Column("time", sa.BigInteger, nullable=False),
    # The seconds to wait before the next build; null while this one runs.
    sa.Column("rest", sa.Double),
)


def user_owner(user_id: str) -> str:
    """An event's `owner` is its user if it has one, and otherwise its visitor."""
    return "u:" + erasure_key(user_id)


def visitor_owner(visitor_id: str) -> str:
    return "v:" + visitor_id


def exist(connection: sa.Connection) -> bool:
    if not sa.inspect(connection).has_table(STATE.name):
        return False
    if (found := connection.scalar(sa.select(STATE.c.format))) != FORMAT:
        raise StoreError(
            f"the events have format {found} and this version reads format {FORMAT}; "
            "upgrade alsobought"
        )
    return True


def create(connection: sa.Connection) -> None:
    SCHEMA.create_all(connection)
    LEDGER.create_all(connection)
    connection.execute(sa.insert(STATE).values(format=FORMAT))
