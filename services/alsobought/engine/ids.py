"""Item ids to rows and back.

A list and a dict are quickest, but cost each worker 150 bytes an item. A large catalog's ids
stay in the mapped snapshot, which workers share.
"""

import zlib
from bisect import bisect_left
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from alsobought.similarity.compiled import Offsets, frozen

MOST_UNPACKED = 250_000


class IdText(NamedTuple):
    """Every id in UTF-8, end to end."""

    offsets: Offsets
    utf8: NDArray[np.uint8]


def id_text(column: Any) -> IdText:
    chunks = pa.chunked_array([pa.array(column)]).cast(pa.large_string())
    array = chunks.chunk(0) if chunks.num_chunks == 1 else chunks.combine_chunks()
    _, offsets, utf8 = array.buffers()
    own_offsets = np.frombuffer(offsets, np.int64)[array.offset :][: len(array) + 1]
    return IdText(frozen(own_offsets, np.int64), frozen(np.frombuffer(utf8, np.uint8), np.uint8))


def id_tables(column: Any, aliases: dict[str, int]) -> tuple[Sequence[str], Mapping[str, int]]:
    """Each row's id, and the row of each id and alias."""
    if len(column) <= MOST_UNPACKED:
        ids = column.tolist()
        return ids, aliases | {item_id: row for row, item_id in enumerate(ids)}
    packed = _PackedIds(id_text(column), [])
    hashes = np.fromiter(map(_hash, packed), np.uint32, len(packed))
    order = np.argsort(hashes).astype(np.int32)
    return packed, _PackedRows(packed, hashes[order].data, order.data, aliases)


def with_more(
    ids: Sequence[str], rows: Mapping[str, int], new_rows: dict[str, int]
) -> tuple[Sequence[str], Mapping[str, int]]:
    if isinstance(ids, _PackedIds) and isinstance(rows, _PackedRows):
        more_rows = _PackedRows(ids, rows.hashes, rows.order, rows.others | new_rows)
        return _PackedIds(ids.text, list(new_rows)), more_rows
    return [*ids, *new_rows], {**rows, **new_rows}


def _hash(item_id: str) -> int:
    return zlib.crc32(item_id.encode(errors="replace"))


class _PackedIds(Sequence[str]):
    def __init__(self, text: IdText, added: list[str]) -> None:
        self.text, self._added, self._count = text, added, len(text.offsets) - 1
        self._offsets, self._utf8 = text.offsets.data, text.utf8.data

    def __len__(self) -> int:
        return self._count + len(self._added)

    def __getitem__(self, row: Any) -> Any:
        if isinstance(row, slice):
            return [self[each] for each in range(len(self))[row]]
        if row >= self._count:
            return self._added[row - self._count]
        return str(self._utf8[self._offsets[row] : self._offsets[row + 1]], "utf-8")


class _PackedRows(Mapping[str, int]):
    def __init__(
        self, ids: Sequence[str], hashes: memoryview, order: memoryview, others: dict[str, int]
    ) -> None:
        """`hashes` are ascending, and `order` has the row of each."""
        self._ids, self.hashes, self.order, self.others = ids, hashes, order, others

    def __getitem__(self, item_id: str) -> int:
        wanted = _hash(item_id)
        place = bisect_left(self.hashes, wanted)
        while place < len(self.hashes) and self.hashes[place] == wanted:
            if self._ids[self.order[place]] == item_id:
                return self.order[place]
            place += 1
        return self.others[item_id]

    def __iter__(self) -> Iterator[str]:
        return iter({*self._ids, *self.others})

    def __len__(self) -> int:
        return len({*self._ids, *self.others})
