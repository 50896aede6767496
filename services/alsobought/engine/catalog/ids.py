"""Item ids to rows and back.

A list and a dict are quickest, but cost each worker 150 bytes an item. A large catalog's ids
stay in the mapped snapshot, which workers share.
"""

import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from alsobought.compute.arrays import Offsets, Rows
from alsobought.compute.kernels import kernel
from alsobought.data.cells.text import read_id
from alsobought.engine.catalog.texts import PackedTexts

MOST_UNPACKED = 250_000
_exact: Callable[..., int | None] = dict.get


class _Ids(list[str]):
    def take(self, rows: Iterable[int]) -> list[str]:
        return [*map(self.__getitem__, rows)]


Ids = _Ids | PackedTexts


def id_checksums(column: Any) -> NDArray[np.uint32]:
    """Each id's CRC-32, as zlib gives it."""
    texts = PackedTexts(column)
    return _checksums(texts.offsets, texts.utf8)


def id_tables(column: Any, aliases: dict[str, int]) -> tuple[Ids, Mapping[str, int]]:
    """Each row's id, and the row of each id and alias."""
    if len(column) <= MOST_UNPACKED:
        ids = _Ids(column.tolist())
        return ids, _Rows(aliases | {item_id: row for row, item_id in enumerate(ids)})
    packed = PackedTexts(column)
    return packed, _PackedRows(packed, _hash_table(id_checksums(column)).data, aliases)


def with_more(
    ids: Ids, rows: Mapping[str, int], new_rows: dict[str, int]
) -> tuple[Ids, Mapping[str, int]]:
    if isinstance(ids, PackedTexts) and isinstance(rows, _PackedRows):
        more_rows = _PackedRows(ids, rows.slots, rows.others | new_rows)
        return PackedTexts(ids.array, list(new_rows)), more_rows
    return _Ids([*ids, *new_rows]), _Rows({**rows, **new_rows})


@kernel
def _checksums(offsets: Offsets, utf8: NDArray[np.uint8]) -> NDArray[np.uint32]:
    checksums = np.empty(len(offsets) - 1, np.uint32)
    for row in range(len(checksums)):
        crc = 0xFFFFFFFF
        for byte in utf8[offsets[row] : offsets[row + 1]]:
            crc ^= byte
            for _ in range(8):
                crc = (crc >> 1) ^ (0xEDB88320 & -(crc & 1))
        checksums[row] = crc ^ 0xFFFFFFFF
    return checksums


@kernel
def _hash_table(checksums: NDArray[np.uint32]) -> Rows:
    """Each row in the first free slot from its id's checksum."""
    slots = np.full(2 * len(checksums) + 2, -1, np.int32)
    for row, checksum in enumerate(checksums):
        slot = checksum % len(slots)
        while slots[slot] >= 0:
            slot = (slot + 1) % len(slots)
        slots[slot] = row
    return slots


class _Rows(dict[str, int]):
    """Also finds an id in a spelling that the build reads as that id, such as `17850.0`."""

    def get(self, item_id: str, default: Any = None) -> Any:
        row = _exact(self, item_id)
        return _exact(self, read_id(item_id), default) if row is None else row

    def __missing__(self, item_id: str) -> int:
        if (row := _exact(self, read_id(item_id))) is None:
            raise KeyError(item_id)
        return row

    def __contains__(self, item_id: Any) -> bool:
        return self.get(item_id) is not None


class _PackedRows(Mapping[str, int]):
    def __init__(self, ids: PackedTexts, slots: memoryview, others: dict[str, int]) -> None:
        self._ids, self.slots, self.others = ids, slots, others

    def __getitem__(self, item_id: str) -> int:
        slots = self.slots
        slot = zlib.crc32(item_id.encode(errors="replace"))
        while (row := slots[slot % len(slots)]) >= 0:
            if self._ids.take([row]) == [item_id]:
                return row
            slot += 1
        if item_id in self.others or (bare := read_id(item_id)) == item_id:
            return self.others[item_id]
        return self[bare]

    def __iter__(self) -> Iterator[str]:
        return iter({*self._ids, *self.others})

    def __len__(self) -> int:
        return len({*self._ids, *self.others})
