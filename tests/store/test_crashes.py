"""A folder under killed processes and failing writes. The soak script kills whole builds."""

import errno
import os
import resource
import signal
import subprocess
import sys
from contextlib import contextmanager
from itertools import count

import pytest

from alsobought.errors import StoreError
from tests.store.stores import answers, ids, publish, publish_bare, tiny

# For each number N that it reads, a forked child publishes, prunes, and dies at its Nth step.
KILLED_PUBLISHER = """
import os, signal, sys
from datetime import UTC, datetime
from alsobought.store.folder import Store, new_snapshot_id

store = Store(sys.argv[1])
snapshot = store.open_live()
for line in sys.stdin:
    if child := os.fork():
        print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)
        continue
    steps = iter(range(int(line), -1, -1))
    def die(event, arguments):
        changes = event in ("os.rename", "os.mkdir", "os.rmdir", "fcntl.flock")
        watched = ("CURRENT", "SHA256SUMS", "manifest.json", "/held/")
        if event in ("open", "os.remove"):
            changes = any(name in str(arguments[0]) for name in watched)
        if changes and not next(steps):
            os.kill(os.getpid(), signal.SIGKILL)
    sys.addaudithook(die)
    manifest = snapshot.manifest._replace(id=new_snapshot_id(datetime.now(UTC)))
    store.publish(snapshot._replace(manifest=manifest))
    store.prune(keep=1)
    os._exit(0)
"""
LEASE_HOLDER = """
import sys
from alsobought.store.folder import Store

with Store(sys.argv[1]).lease(sys.argv[2]):
    print("leased", flush=True)
    sys.stdin.read()
"""


def python(script, *arguments):
    command = [sys.executable, "-c", script, *arguments]
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)


@contextmanager
def files_limited_to(size):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


def test_a_kill_at_any_step_of_publishing_and_pruning_leaves_a_sound_store(folder_store):
    served, outcomes = {publish_bare(folder_store)}, set()
    with python(KILLED_PUBLISHER, folder_store.location) as publisher:
        for step in count():
            print(step, file=publisher.stdin, flush=True)
            status = int(publisher.stdout.readline())
            live = folder_store.open_live().manifest.id
            outcomes.add((status, live in served))
            served.add(live)
            for info in folder_store.snapshots(verify=True):
                assert info.damage is None
                assert bool(info.held_back) == (info.id not in served)
            folder_store.prune(keep=1, keep_held_back=0)
            assert [path.name for path in folder_store.folder(live).parent.iterdir()] == [live]
            if status != -signal.SIGKILL:
                break
    assert outcomes == {(-signal.SIGKILL, True), (-signal.SIGKILL, False), (0, False)}


def test_a_lease_ends_with_its_holder(folder_store):
    old, _ = publish(folder_store), publish(folder_store)
    with python(LEASE_HOLDER, folder_store.location, old) as holder:
        assert holder.stdout.readline() == "leased\n"
        assert folder_store.prune(keep=1) == []
        holder.kill()
    assert folder_store.prune(keep=1) == [old]


def test_a_write_that_falls_short_by_any_amount_publishes_nothing(folder_store):
    live = publish(folder_store)
    largest = max(path.stat().st_size for path in folder_store.folder(live).iterdir())
    for size in 0, 200, 5000, largest - 1:
        with pytest.raises(StoreError, match="cannot write to the store"), files_limited_to(size):
            publish(folder_store)
        assert [path.name for path in folder_store.folder(live).parent.iterdir()] == [live]
    assert answers(folder_store.open_live()) == answers(tiny())


def test_a_disk_that_fills_at_the_pointer_keeps_the_live_snapshot(folder_store, monkeypatch):
    live, replace = publish(folder_store), os.replace

    def full(source, target):
        if str(target).endswith("CURRENT"):
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        replace(source, target)

    monkeypatch.setattr(os, "replace", full)
    with pytest.raises(StoreError, match="No space left"):
        publish(folder_store)
    assert folder_store.live_id() == live
    assert folder_store.snapshots()[-1].held_back == ("its build did not finish",)


def test_serving_writes_nothing_to_the_store(folder_store):
    def state():
        paths = [folder_store.local_path, *folder_store.local_path.rglob("*")]
        return {path: path.stat().st_mtime_ns for path in paths}

    live = publish(folder_store)
    before = state()
    with folder_store.lease(live):
        folder_store.open_live()
        assert ids(folder_store) == [live]
        assert state() == before
