"""Writes every item's or user's list in bulk, or one of the shop's charts."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from alsobought.api.queries import Query
from alsobought.data import write_table
from alsobought.engine.core import Engine
from alsobought.engine.live.visits import Visits, any_visitor
from alsobought.engine.queries import FULL_ACCESS
from alsobought.engine.recipes import RECIPES
from alsobought.engine.recommender import Recommender
from alsobought.engine.rules import Run
from alsobought.engine.validation import MAX_COLUMNS, check_columns, check_texts
from alsobought.errors import InvalidRequestError

_SCHEMA = pa.schema(
    {
        "source_id": pa.string(),
        "rank": pa.int32(),
        "item_id": pa.string(),
        "score": pa.float32(),
        "reason": pa.string(),
    }
)
_SOURCES_A_BATCH = 2000


def export(
    recommender: Recommender,
    template: Query,
    out: str | Path,
    on_progress: Callable[[int, int], None] = lambda done, total: None,
) -> int:
    """Write the shelf of every item, of every user, or of the shop. Returns the number of rows.

    Args:
        recommender: Where the shelves come from.
        template: The shelf and its options, without an id, such as `Query("similar", k=5)`.
            Its `columns` are written beside each result; `*` is the public ones.
        out: A .csv or .parquet file. It replaces an earlier export, but no other file.
        on_progress: Called now and then with the number of shelves done, and their total.
    """
    engine = recommender.engine
    if not isinstance(template, Query) or template.shelf not in RECIPES:
        raise InvalidRequestError('give a Query that names a shelf, such as Query("similar", k=10)')
    if (key := RECIPES[template.shelf].subject) in ("cart", "viewed"):
        raise InvalidRequestError(f"{template.shelf}s cannot be exported; export together or users")
    if key == "visitor" or template.visitor_id:
        raise InvalidRequestError("a visitor's shelves change by the minute; export users instead")
    if Path(out).is_file() and not _is_export(Path(out)):
        raise InvalidRequestError(f"{out} exists and is not an export; choose another name")
    sources = engine.user_ids() if key == "user_id" else [""] if key == "shop" else engine.items.ids
    written, catalog = 0, _catalog_columns(engine, template)

    def batches() -> Iterator[pa.Table]:
        nonlocal written
        query, ids = replace(template, columns=()), pa.array(engine.items.frame["item_id"])
        for start in range(0, len(sources) or 1, _SOURCES_A_BATCH):
            shelves = {}
            for source in sources[start : start + _SOURCES_A_BATCH]:
                setattr(query, "user_id" if key == "user_id" else "item_id", source)
                visit = None
                if key == "user_id":
                    # An e-mail must not offer what was bought since the build.
                    visit = Visits(recommender.events, any_visitor).of(query, FULL_ACCESS)
                shelves[source] = engine.fill(query, FULL_ACCESS, visit=visit).runs
            yield (table := _table(shelves, ids, catalog))
            written += len(table)
            on_progress(min(start + _SOURCES_A_BATCH, len(sources)), len(sources))

    write_table(batches(), Path(out))
    return written


def _catalog_columns(engine: Engine, template: Query) -> pa.Table:
    """By row. One that has the name of an export's own column gains the prefix `item_`."""
    items, public = engine.items, engine.snapshot.manifest.config.catalog.public_columns
    check_texts("columns", template.columns, MAX_COLUMNS)
    check_columns(template, FULL_ACCESS, public, items.columns)
    names = [each for name in template.columns for each in (public if name == "*" else [name])]
    return pa.table(
        {
            "item_" * (name in _SCHEMA.names) + name: pa.array(items.frame[name], from_pandas=True)
            for name in names
            if name in items.columns
        }
    )


def _table(shelves: dict[str, Sequence[Run]], ids: pa.Array, catalog: pa.Table) -> pa.Table:
    schema = pa.schema([*_SCHEMA, *catalog.schema])
    if not (runs := [run for shelf in shelves.values() for run in shelf]):
        return schema.empty_table()
    rows, scores, reasons = zip(*runs, strict=True)
    lengths = np.array([sum(len(run[0]) for run in shelf) for shelf in shelves.values()])
    owners = np.repeat(np.arange(len(lengths)), lengths)
    ranks = np.arange(1, len(owners) + 1) - (np.cumsum(lengths) - lengths)[owners]
    columns = [
        pa.array(list(shelves)).take(owners),
        ranks,
        ids.take(results := np.fromiter(chain(*rows), np.int32)),
        np.fromiter(chain(*scores), np.float32),
        pa.array(reasons).take(np.repeat(np.arange(len(runs)), list(map(len, rows)))),
        *(column.take(results) for column in catalog.columns),
    ]
    return pa.table(columns, names=schema.names).cast(schema).combine_chunks()


def _is_export(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            start = file.read(20)
        if start.startswith(b"PAR1"):
            return bool(pq.read_schema(path).names[: len(_SCHEMA)] == _SCHEMA.names)
    except (OSError, pa.ArrowException):
        return False
    return not start or b"source_id" in start
