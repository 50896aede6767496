"""The `response_id`: what was shown, signed, so that serving a shelf writes nothing.

It is URL-safe base64 of these bytes:

    8   the serial: nanoseconds since 1970, with random low bits
    1   the shelf's number in the .proto file, plus 128 if it was asked for a visitor
    5   the experiment's number and the variant's place in it; zeros outside experiments
    ... for each run of results: its reason's number, its length, and the CRC-32 of each id
    12  keyed BLAKE2s of all that, and of the visitor's id
"""

import base64
import hashlib
import hmac
import os
import random
import struct
import zlib
from binascii import b2a_base64
from collections.abc import Callable, Iterable
from functools import lru_cache
from time import time_ns
from typing import NamedTuple

from alsobought.api.wire.enums import REASONS, SHELVES
from alsobought.engine.rules import Run

MOST_ITEMS = 100
"""Later results are not named in the id, so a click on one earns nothing."""
_HEAD = struct.Struct(">BIB")
_SERIAL_BYTES, _MAC_BYTES, _FOR_VISITOR = 8, 12, 128
_URL_SAFE = bytes.maketrans(b"+/", b"-_")
_RUNS = [struct.Struct(f"<BB{length}I").pack for length in range(MOST_ITEMS + 1)]

# Apart from the global generator, which a caller may have seeded; and no system call a reply.
_random = random.Random()
os.register_at_fork(after_in_child=_random.seed)


class Assignment(NamedTuple):
    """Which variant of which experiment a visitor gets."""

    experiment: int
    variant: int


NO_ASSIGNMENT = Assignment(0, 0)


class ShownShelf(NamedTuple):
    """What a genuine id says."""

    serial: int
    shelf: str
    assignment: Assignment
    runs: list[tuple[str, bytes]]
    """Each run's reason, and the checksums of its items."""

    @property
    def served(self) -> int:
        """In milliseconds since 1970."""
        return self.serial // 10**6

    def reason_of(self, item_id: str) -> str | None:
        """None for an item that was not on the shelf."""
        wanted = (zlib.crc32(item_id.encode(errors="replace")),)
        found = (reason for reason, run in self.runs if wanted in struct.iter_unpack("<I", run))
        return next(found, None)


@lru_cache(maxsize=1024)
def shelf_head(shelf: str, for_visitor: bool, assignment: Assignment = NO_ASSIGNMENT) -> bytes:
    return _HEAD.pack(SHELVES.numbers[shelf] + _FOR_VISITOR * for_visitor, *assignment)


def packed_runs(runs: Iterable[Run], checksum_of: Callable[[int], int]) -> bytes:
    packed, room = b"", MOST_ITEMS
    for rows, _, reason in runs:
        if (length := len(rows)) > room:
            rows, length = rows[:room], room
        if length:
            packed += _RUNS[length](REASONS.numbers[reason], length, *map(checksum_of, rows))
            room -= length
    return packed


class Signer:
    def __init__(self, key: bytes) -> None:
        self._keyed = hashlib.blake2s(b"response_id", key=key, digest_size=_MAC_BYTES)

    def sign(self, contents: bytes, visitor_id: str, serial: int = 0) -> str:
        """`contents` are `shelf_head` and `packed_runs`. The serial is a new one by default."""
        body = (serial or time_ns() ^ _random.getrandbits(24)).to_bytes(_SERIAL_BYTES) + contents
        mac = self._keyed.copy()
        if visitor_id:
            # Of a fixed length, so that no part of the id can pass for a part of the body.
            mac.update(hashlib.blake2s(visitor_id.encode(errors="replace")).digest())
        mac.update(body)
        return b2a_base64(body + mac.digest()).translate(_URL_SAFE, b"=\n").decode()

    def read(self, response_id: str, visitor_id: str) -> ShownShelf | None:
        """None unless this store signed it, for this visitor or for none."""
        try:
            body = base64.urlsafe_b64decode(response_id + "==")[:-_MAC_BYTES]
            shelf, experiment, variant = _HEAD.unpack_from(body, _SERIAL_BYTES)
        except (ValueError, struct.error):
            return None
        serial = int.from_bytes(body[:_SERIAL_BYTES])
        for_visitor, shelf = divmod(shelf, _FOR_VISITOR)
        genuine = self.sign(body[_SERIAL_BYTES:], visitor_id if for_visitor else "", serial)
        if not hmac.compare_digest(genuine, response_id):
            return None
        runs, start = [], _SERIAL_BYTES + _HEAD.size
        while start < len(body):
            end = start + 2 + 4 * body[start + 1]
            runs.append((REASONS.name(body[start]), body[start + 2 : end]))
            start = end
        return ShownShelf(serial, SHELVES.name(shelf), Assignment(experiment, variant), runs)
