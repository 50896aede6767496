"""Item ids to rows and back.

A list and a dict are quickest, but cost each worker 150 bytes an item. A large catalog's ids
stay in the mapped snapshot, which workers share.
"""

import zlib
from bisect import bisect_left
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

MOST_UNPACKED = 250_000


def id_tables(column: Any, aliases: dict[str, int]) -> tuple[Sequence[str], Mapping[str, int]]:
    """Each row's id, and the row of each id and alias."""
    if len(column) <= MOST_UNPACKED:
        ids = column.tolist()
        return ids, aliases | {item_id: row for row, item_id in enumerate(ids)}
    chunks = pa.chunked_array([pa.array(column)]).cast(pa.large_string())
    packed = _PackedIds(chunks.chunk(0) if chunks.num_chunks == 1 else chunks.combine_chunks(), [])
    hashes = np.fromiter(map(_hash, packed), np.uint32, len(packed))
    order = np.argsort(hashes).astype(np.int32)
    return packed, _PackedRows(packed, hashes[order].data, order.data, aliases)


def with_more(
    ids: Sequence[str], rows: Mapping[str, int], new_rows: dict[str, int]
) -> tuple[Sequence[str], Mapping[str, int]]:
    if isinstance(ids, _PackedIds) and isinstance(rows, _PackedRows):
        more_rows = _PackedRows(ids, rows.hashes, rows.order, rows.others | new_rows)
        return _PackedIds(ids.array, list(new_rows)), more_rows
    return [*ids, *new_rows], {**rows, **new_rows}


def _hash(item_id: str) -> int:
    return zlib.crc32(item_id.encode(errors="replace"))


class _PackedIds(Sequence[str]):
    def __init__(self, array: pa.Array, added: list[str]) -> None:
        self.array, self._added, self._count = array, added, len(array)
        _, offsets, text = array.buffers()
        self._offsets = np.frombuffer(offsets, np.int64)[array.offset :].data
        self._text = memoryview(text)

    def __len__(self) -> int:
        return self._count + len(self._added)

    def __getitem__(self, row: Any) -> Any:
        if isinstance(row, slice):
            return [self[each] for each in range(len(self))[row]]
        if row >= self._count:
            return self._added[row - self._count]
        return str(self._text[self._offsets[row] : self._offsets[row + 1]], "utf-8")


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
