"""Bad rows: counted, written out, and fatal when there are too many."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa

from alsobought.data.export import write_csv
from alsobought.errors import DataError


class Reject(NamedTuple):
    file: str
    line: int
    reason: str
    row: str


@dataclass(frozen=True)
class BadRows:
    counts: Counter[str] = field(default_factory=Counter)
    listed: list[Reject] = field(default_factory=list)

    @classmethod
    def join(cls, groups: Iterable["BadRows"]) -> "BadRows":
        joined = cls()
        for group in groups:
            joined.counts.update(group.counts)
            joined.listed.extend(group.listed)
        return joined


def settle_bad_rows(
    inputs: dict[str, tuple[BadRows, int]], max_share: float, path: Path | None
) -> list[str]:
    """Write the rejects of each input, given with its number of rows; return notes, or stop."""
    listed = [reject for bad, _ in inputs.values() for reject in bad.listed]
    if listed and path:
        write_csv([pa.table(list(zip(*listed, strict=True)), names=Reject._fields)], path)
    notes = []
    for name, (bad, rows) in inputs.items():
        if not (count := bad.counts.total()):
            continue
        reasons = ", ".join(f"{reason} ({n:,})" for reason, n in bad.counts.most_common(5))
        first = bad.listed[0]
        summary = (
            f"{count:,} of {rows:,} {name} rows are bad: {reasons}. The first is {first.file}, "
            f"line {first.line}" + (f"; see {path}." if path else ".")
        )
        if count > max_share * rows:
            raise DataError(
                f"{summary} It reads {first.row[:120]!r}. Mend the rows or the column mapping, "
                f"or raise input.max_bad_share from {max_share:g}"
            )
        notes.append(summary)
    return notes
