"""Numbers distinct texts in the order of their first use, batch after batch.

Arrow's own tables cannot be continued, and wait for memory once a row. With millions of ids that
would be most of the time of reading.
"""

from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from alsobought.data.kernels import Codes, kernel

_Bytes = NDArray[np.uint8]
_Offsets = NDArray[np.int64]
# A key tells texts of up to eight bytes apart. `length` counts from 1, and is 0 in a free slot.
_SLOT = np.dtype([("key", np.uint64), ("length", np.uint32), ("code", np.int32)], align=True)
_WORD = 8
_ROWS_A_CALL, _ROWS_AHEAD = 65_536, 256
_MIX = np.uint64(0x9E3779B97F4A7C15)
_u = np.uint64


class Lexicon:
    def __init__(self, expected: int = 0) -> None:
        self._count = 0
        self._slots = np.zeros(_slots_for(expected), _SLOT)
        self._offsets, self._data = np.zeros(1, np.int64), np.empty(0, np.uint8)

    def add(self, texts: pa.Array | pa.ChunkedArray) -> Codes:
        """The code of each text; -1 for null."""
        return self._code(texts, adding=True)

    def find(self, texts: pa.Array | pa.ChunkedArray) -> Codes:
        """The same, but -1 for a text that was never added."""
        return self._code(texts, adding=False)

    def texts(self) -> pa.Array:
        offsets = self._offsets[: self._count + 1]
        buffers = pa.py_buffer(offsets), pa.py_buffer(self._data[: offsets[-1]])
        return pa.LargeStringArray.from_buffers(self._count, *buffers)

    def _code(self, texts: pa.Array | pa.ChunkedArray, adding: bool) -> Codes:
        if isinstance(texts, pa.ChunkedArray):
            chunks = (self._code(chunk, adding) for chunk in texts.chunks)
            return np.concatenate([np.empty(0, np.int32), *chunks])
        if texts.null_count:
            codes = np.full(len(texts), -1, np.int32)
            codes[np.array(texts.is_valid())] = self._code(texts.drop_null(), adding)
            return codes
        codes = np.empty(len(texts), np.int32)
        for start in range(0, len(texts), _ROWS_A_CALL):
            offsets, data = unpacked(texts[start : start + _ROWS_A_CALL])
            if adding:
                self._make_room(len(offsets) - 1, int(offsets[-1] - offsets[0]))
            known = self._slots, self._offsets, self._data, self._count
            self._count = _look_up(*known, offsets, data, adding, codes[start:])
        return codes

    def _make_room(self, texts: int, size: int) -> None:
        if (slots := _slots_for(self._count + texts)) > len(self._slots):
            old, self._slots = self._slots, np.zeros(slots, _SLOT)
            _move(old, self._slots)
        self._data = _extended(self._data, int(self._offsets[self._count]), size)
        self._offsets = _extended(self._offsets, self._count + 1, texts)


def unpacked(texts: pa.Array) -> tuple[_Offsets, _Bytes]:
    """The offsets and the bytes of a string array that is not empty."""
    _, offsets, data = texts.buffers()
    width = np.int64 if pa.types.is_large_string(texts.type) else np.int32
    own = np.frombuffer(offsets, width, len(texts) + 1, texts.offset * width().itemsize)
    content = np.frombuffer(memoryview(data or b"").toreadonly(), np.uint8)
    return own.astype(np.int64), content


def _slots_for(texts: int) -> int:
    return 1 << (texts * 4 // 3 + 1).bit_length()


def _extended(array: NDArray[Any], used: int, more: int) -> NDArray[Any]:
    if used + more <= len(array):
        return array
    longer = np.empty(max(used + more, 2 * len(array)), array.dtype)
    longer[:used] = array[:used]
    return longer


@kernel
def leading_words(offsets: _Offsets, data: _Bytes) -> NDArray[np.uint64]:
    """Each text's first eight bytes as a number. Where two differ, they sort as the texts do."""
    words = np.zeros(len(offsets) - 1, np.uint64)
    for row in range(len(words)):
        for byte in range(min(offsets[row + 1] - offsets[row], _WORD)):
            words[row] |= _u(data[offsets[row] + byte]) << _u(56 - 8 * byte)
    return words


@kernel
def _key(data: _Bytes, start: int, stop: int) -> np.uint64:
    key = _u(0)
    for first in range(start, stop, _WORD):
        word = _u(0)
        for at in range(_u(first), _u(min(first + _WORD, stop))):
            word = word << _u(8) | _u(data[at])
        # Each step can be undone, so texts of one word and one length never share a key.
        key = (key ^ word) * _MIX
        key = (key ^ key >> _u(32)) * _MIX
    return key


@kernel
def _home(key: np.uint64, slots: int) -> np.uint64:
    """By the key's high bits, so that a table is moved to a larger one in order."""
    return (key >> _u(32)) * _u(slots) >> _u(32)


@kernel
def _move(old: NDArray[Any], new: NDArray[Any]) -> None:
    for slot in old:
        if slot["length"]:
            at = _home(slot["key"], len(new))
            while new[at]["length"]:
                at = (at + _u(1)) & _u(len(new) - 1)
            new[at] = slot


@kernel
def _look_up(
    slots: NDArray[Any],
    known_offsets: _Offsets,
    known: _Bytes,
    count: int,
    offsets: _Offsets,
    data: _Bytes,
    adding: bool,
    codes: Codes,
) -> int:
    """Fill `codes`, and return the new number of known texts."""
    keys = np.empty(_ROWS_AHEAD, np.uint64)
    for first in range(0, len(offsets) - 1, _ROWS_AHEAD):
        rows = range(first, min(first + _ROWS_AHEAD, len(offsets) - 1))
        for row in rows:
            keys[row - first] = _key(data, offsets[row], offsets[row + 1])
        # These guesses only bring the slots into the cache, many at a time.
        for row in rows:
            codes[row] = slots[_home(keys[row - first], len(slots))]["code"]
        for row in rows:
            key, start, size = keys[row - first], offsets[row], offsets[row + 1] - offsets[row]
            at, codes[row] = _home(key, len(slots)), -1
            while slots[at]["length"]:
                slot = slots[at]
                same = slot["key"] == key and slot["length"] == size + 1
                if same and size > _WORD:
                    theirs = known_offsets[slot["code"]]
                    for byte in range(size):
                        same &= known[_u(theirs + byte)] == data[_u(start + byte)]
                if same:
                    codes[row] = slot["code"]
                    break
                at = (at + _u(1)) & _u(len(slots) - 1)
            if adding and codes[row] < 0:
                slot, end = slots[at], known_offsets[count]
                slot["key"], slot["length"], slot["code"], codes[row] = key, size + 1, count, count
                for byte in range(size):
                    known[_u(end + byte)] = data[_u(start + byte)]
                count += 1
                known_offsets[count] = end + size
    return count
