"""Writes every item's or user's list in bulk."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from alsobought.data import write_table
from alsobought.engine.queries import FULL_ACCESS, Query
from alsobought.engine.recommender import Recommender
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
    """Ask `template` for every item, or user, into a .csv or .parquet; return the row count."""
    engine = recommender.engine
    if template.shelf == "cart":
        raise InvalidRequestError("carts cannot be exported; export together or users")
    if Path(out).is_file() and not _is_export(Path(out)):
        raise InvalidRequestError(f"{out} exists and is not an export; choose another name")
    key = "user_id" if template.shelf == "user" else "item_id"
    sources = engine.user_ids() if key == "user_id" else engine.items.ids
    written = 0

    def batches() -> Iterator[pa.Table]:
        nonlocal written
        query = replace(template)
        for start in range(0, len(sources), _SOURCES_A_BATCH):
            rows = []
            for source in sources[start : start + _SOURCES_A_BATCH]:
                setattr(query, key, source)
                for rank, item in enumerate(engine.shelf(query, FULL_ACCESS).items, 1):
                    rows.append((source, rank, item.item_id, item.score, item.reason))
            columns = list(zip(*rows, strict=True)) or [()] * len(_SCHEMA)
            yield pa.Table.from_arrays(columns, schema=_SCHEMA)
            written += len(rows)
            on_progress(min(start + _SOURCES_A_BATCH, len(sources)), len(sources))

    write_table(batches(), Path(out))
    return written


def _is_export(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            start = file.read(20)
        if start.startswith(b"PAR1"):
            return bool(pq.read_schema(path).names == _SCHEMA.names)
    except (OSError, pa.ArrowException):
        return False
    return not start or b"source_id" in start
