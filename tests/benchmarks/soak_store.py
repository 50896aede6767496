"""Kills real builds and fills a real disk, and checks after each that the store serves.

    python -m tests.benchmarks.soak_store [--kills 30] [--seed 0]

The disk is a small tmpfs in a private mount namespace, so that part needs Linux's `unshare`.
"""

import argparse
import multiprocessing
import random
import shutil
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

from alsobought.config import parse_config
from alsobought.errors import StoreError
from alsobought.pipeline import build
from alsobought.store.folder import Store
from tests import shops
from tests.store.stores import answers

CONFIG = parse_config({"index": {"dimensions": 16}, "store": {"keep": 1}})
PROCESSES = multiprocessing.get_context("forkserver")
PATIENCE = 300


def rebuild(folder):
    return build(shops.orders(48, 60, 200), shops.catalog(48), store=folder, config=CONFIG).id


def start_build(folder):
    process = PROCESSES.Process(target=rebuild, args=(folder,), daemon=True)
    process.start()
    return process


def wait_for_writing(process, folder):
    """Returns when the build starts on its snapshot's files."""
    scratch, deadline = folder / "snapshots" / ".scratch", time.monotonic() + PATIENCE
    leftovers = set(scratch.glob("*"))
    while process.is_alive():
        assert time.monotonic() < deadline
        try:
            if set(scratch.glob("2*Z-*")) - leftovers:
                return
        except FileNotFoundError:
            pass
        time.sleep(0.002)


def durations(folder):
    """Of a whole build, and of its part from the first file to the end."""
    process, start = start_build(folder), time.monotonic()
    wait_for_writing(process, folder)
    writing = time.monotonic()
    process.join(PATIENCE)
    assert process.exitcode == 0
    return time.monotonic() - start, time.monotonic() - writing


def check(store, expected):
    assert answers(store.open_live()) == expected
    assert not any(info.damage for info in store.snapshots(verify=True))


def kills(folder, count, chance):
    """Writing is a sliver of a build, so every other kill is aimed at it."""
    store, outcomes = Store(folder), Counter()
    rebuild(folder)
    expected, (whole, writing) = answers(store.open_live()), durations(folder)
    for attempt in range(5 * count):
        before, process, aimed = store.live_id(), start_build(folder), attempt % 2
        if aimed:
            wait_for_writing(process, folder)
        process.join(chance.uniform(0, writing if aimed else whole))
        process.kill()
        process.join()
        assert process.exitcode in (0, -9)
        check(store, expected)
        if process.exitcode:
            moment = "while writing" if aimed else "at any moment"
            outcomes[f"{moment}, {'old' if store.live_id() == before else 'new'} one live"] += 1
        if outcomes.total() == count:
            break
    assert outcomes.total() == count
    print(f"{count} builds killed, and the store served after each: {dict(outcomes)}")

    pair = [start_build(folder) for _ in range(2)]
    for process in pair:
        process.join(PATIENCE)
    assert [process.exitcode for process in pair] == [0, 0]
    check(store, expected)
    left = {path.name for path in (folder / "snapshots").iterdir()}
    assert left == {info.id for info in store.snapshots()}
    print(f"Two builds at once then both ended well, leaving {len(left)} snapshots and no drafts")


def full_disk(disk, chance):
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=16m", "tmpfs", disk], check=True)
    store, ballast, empty = Store(disk / "store"), disk / "ballast", shutil.disk_usage(disk).free
    live = rebuild(store.location)
    expected, needed = answers(store.open_live()), empty - shutil.disk_usage(disk).free
    # The first few fail at the last files, or at the pointer.
    rooms = [0, needed, needed - 4096, needed - 8192, *(chance.randrange(needed) for _ in range(6))]
    for room in rooms:
        ballast.unlink(missing_ok=True)
        store.prune(keep=1, keep_held_back=0)
        ballast.write_bytes(bytes(shutil.disk_usage(disk).free - room))
        try:
            rebuild(store.location)
        except StoreError as error:
            refusal = str(error)
        else:
            raise AssertionError(f"a build fitted into {room} bytes")
        assert "No space left" in refusal, refusal
        assert store.live_id() == live
        check(store, expected)
    ballast.unlink()
    assert rebuild(store.location) == store.live_id()
    print(f"{len(rooms)} builds met a full disk and said so; the live snapshot served after each")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=30)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--mount-at", type=Path, help=argparse.SUPPRESS)
    options = parser.parse_args()
    chance = random.Random(options.seed)
    if options.mount_at:
        full_disk(options.mount_at, chance)
        return
    PROCESSES.set_forkserver_preload(["tests.store.stores"])
    with TemporaryDirectory() as disk:
        again = [sys.executable, "-m", __spec__.name, f"--seed={options.seed}", "--mount-at", disk]
        subprocess.run(["unshare", "--map-root-user", "--mount", *again], check=True)
    with TemporaryDirectory() as folder:
        kills(Path(folder), options.kills, chance)


if __name__ == "__main__":
    main()
