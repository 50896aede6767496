"""Refuses a build that cannot fit, before it has spent minutes finding that out."""

from contextlib import suppress
from pathlib import Path

import psutil
import pyarrow as pa
import pyarrow.parquet as pq

from alsobought.config import Config
from alsobought.data import Dataset, Source
from alsobought.data.formats.sources import list_files
from alsobought.errors import DataError

# A little under what was measured (docs/benchmarks.md), so that a build that would fit may run.
_READING_BYTES_A_ROW, _READING_BYTES_A_TEXT_BYTE = 60, 1.5
_BYTES_AN_EVENT, _BYTES_AN_ITEM_DIMENSION = 8, 4
_RELATION_BYTES_AN_EVENT, _RELATION_BYTES_AN_ITEM_DIMENSION = 16, 1
_RANKER_BYTES_AN_EVENT, _RANKER_BYTES_AN_ITEM = 30, 700
_CONTAINER_LIMITS = "/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"


def check_reading_fits(interactions: Source) -> None:
    """From the files' sizes alone."""
    files = [file for file in list_files(interactions) if isinstance(file, Path)]
    _check(sum(map(_reading_bytes, files)), "reading these files", "use a shorter period")


def check_indexing_fits(dataset: Dataset, config: Config) -> None:
    events, items, relations = (
        len(dataset.log),
        len(dataset.catalog),
        len(config.enabled_relations()),
    )
    by_event = _BYTES_AN_EVENT + relations * _RELATION_BYTES_AN_EVENT
    by_dimension = _BYTES_AN_ITEM_DIMENSION + relations * _RELATION_BYTES_AN_ITEM_DIMENSION
    ranker = events * _RANKER_BYTES_AN_EVENT + items * _RANKER_BYTES_AN_ITEM
    # Most of it goes on the tables for known users.
    ranker *= config.ranking.enabled and "users" in config.enabled_relations()
    _check(
        events * by_event + items * config.index.dimensions * by_dimension + ranker,
        f"indexing {items:,} items and {events:,} events",
        "disable a relation or the ranker, lower index.dimensions",
    )


def free_bytes() -> int:
    free = int(psutil.virtual_memory().available)
    for path in _CONTAINER_LIMITS:
        with suppress(OSError, ValueError):
            free = min(free, int(Path(path).read_text()) - psutil.Process().memory_info().rss)
    return free


def _reading_bytes(path: Path) -> float:
    try:
        if path.suffix.lower() == ".parquet":
            return float(pq.read_metadata(path).num_rows * _READING_BYTES_A_ROW)
        return path.stat().st_size * _READING_BYTES_A_TEXT_BYTE
    except (OSError, pa.ArrowException):
        # The reader will say what is wrong with it.
        return 0


def _check(needed: float, job: str, remedy: str) -> None:
    if needed > (free := free_bytes()):
        raise DataError(
            f"{job} needs at least {needed / 1e6:,.0f} MB of memory, and {free / 1e6:,.0f} MB is "
            f"free; {remedy}, use a larger machine, or try anyway with --force"
        )
