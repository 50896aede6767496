"""A column of text, read straight from Arrow's buffers: its own scalars take five times as long."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from alsobought.compute.arrays import read_only


class PackedTexts(Sequence[str]):
    """The column's cells, and then those in `added`. A missing one may read as any text."""

    def __init__(self, column: Any, added: Sequence[str] = ()) -> None:
        chunks = pa.chunked_array([pa.array(column)]).cast(pa.large_string())
        self.array = chunks.chunk(0) if chunks.num_chunks == 1 else chunks.combine_chunks()
        self._added, self._count = added, len(self.array)
        _, offsets, utf8 = self.array.buffers()
        own_offsets = np.frombuffer(offsets, np.int64)[self.array.offset :][: self._count + 1]
        self.offsets = read_only(own_offsets, np.int64)
        self.utf8 = read_only(np.frombuffer(utf8, np.uint8), np.uint8)
        self._starts, self._stops = self.offsets.data, self.offsets[1:].data
        self._bytes = self.utf8.data

    def __len__(self) -> int:
        return self._count + len(self._added)

    def __getitem__(self, row: Any) -> Any:
        return self.take(range(len(self))[row]) if isinstance(row, slice) else self.take([row])[0]

    def take(self, rows: Iterable[int]) -> list[str]:
        starts, stops, utf8, count = self._starts, self._stops, self._bytes, self._count
        return [
            utf8[starts[row] : stops[row]].tobytes().decode()
            if row < count
            else self._added[row - count]
            for row in rows
        ]
