"""How long an acknowledged change takes to reach every worker, and how long queries stall.

    python -m tests.benchmarks.soak_changes STORE [--overlay empty|full] [--database URL]

Works on a copy of the live snapshot, with a server of two workers and a replica of one. Takes
under a minute for each overlay, needs Linux, and exits with 1 if a change takes over two seconds.
"""

import argparse
import http.client
import json
import os
import random
import shutil
import signal
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from statistics import median

import psutil

from alsobought.api.admin import MAX_CHANGES_A_CALL, ItemChange
from alsobought.api.rules import MAX_RULES, ItemSet, Rule
from alsobought.engine.admin import Admin
from alsobought.engine.recommender import Recommender
from alsobought.store.changes import DATABASE_VARIABLE, ChangeSource, fields
from tests.benchmarks.soak_server import verdict
from tests.server.harness import ADMIN_BEARER, BEARER, PATIENCE
from tests.server.processes import announced_addresses, serve

PROMISE_SECONDS = 2
PAUSE_SECONDS = 0.01
FULL = 0.95


class Caller:
    """One connection, and so one worker."""

    def __init__(self, address):
        self._connection = http.client.HTTPConnection(address, timeout=PATIENCE)
        self.ask("/healthz")

    def ask(self, path, body=None):
        """The answer, or None if it is "not found"."""
        headers = ADMIN_BEARER if "/admin/" in path else BEARER
        self._connection.request(
            "POST" if body else "GET", path, body and json.dumps(body), headers
        )
        reply = self._connection.getresponse()
        content = reply.read()
        assert reply.status in (200, 404), content
        return content if reply.status == 200 else None

    def worker(self, server):
        mine, parent = self._connection.sock.getsockname(), psutil.Process(server.pid)
        family = parent, *parent.children()
        return next(p.pid for p in family for c in p.net_connections() if c.raddr == mine)


def one_for_each_worker(server, address, workers):
    callers = {}
    while len(callers) < workers:
        caller = Caller(address)
        callers[caller.worker(server)] = caller
    return list(callers.values())


class Trials:
    """Each method gives an admin path, its body, and a test of whether a worker shows it."""

    def __init__(self, recommender, rounds):
        engine = recommender.engine
        self._viewed = engine.items.ids[int(engine.snapshot.contents.item_customers.argmax())]
        self.items = [
            item.item_id for item in recommender.similar(self._viewed, k=3 * rounds).items
        ]
        self._users = engine.user_ids() if engine.snapshot.contents.histories else None
        row = engine.items.rows[self._viewed]
        values = ((name, engine.items.value(name, row)) for name in ("title", "category", "price"))
        self.columns = {name: value for name, value in values if value is not None}

    def hide(self, _):
        change = {"item_id": (id_ := self.items.pop()), "available": False}
        return "items", {"changes": [change]}, lambda caller: id_ not in self._prices(caller)

    def block(self, _):
        rule = {"kind": "block", "items": [id_ := self.items.pop()]}
        return "publish-rules", {"rules": [rule]}, lambda caller: id_ not in self._prices(caller)

    def price(self, _):
        id_, price = self.items.pop(), random.uniform(1, 100)
        change = {"item_id": id_, "columns": {"price": price}}
        return "items", {"changes": [change]}, lambda caller: self._prices(caller)[id_] == price

    def new_product(self, _):
        change = {"item_id": (id_ := f"new-{random.getrandbits(64)}"), "columns": self.columns}
        only = {"filter": {"allow_items": [id_]}}
        return "add-items", {"changes": [change]}, lambda caller: id_ in self._prices(caller, only)

    def erase(self, admin):
        if self._users:
            path = f"/v1/user?user_id={(id_ := self._users.pop())}"
            return "erase-users", {"user_ids": [id_]}, lambda caller: caller.ask(path) is None
        # Without histories, only the status shows it.
        before = _erased(admin)
        return "erase-users", {"user_ids": [f"u-{before}"]}, lambda caller: _erased(caller) > before

    def _prices(self, caller, more=None):
        query = {"item_id": self._viewed, "k": 40, "columns": ["price"], **(more or {})}
        items = json.loads(caller.ask("/v1/shelf", query))["items"]
        return {item["item_id"]: item["columns"].get("price") for item in items}


def _erased(caller):
    return json.loads(caller.ask("/v1/admin/status"))["erased_users"]


def fill_overlay(recommender, trials):
    """Nearly to the limits on fields, products, users and rules."""
    admin, items = Admin(recommender), recommender.engine.items
    added = int(FULL * fields.MAX_ADDED_ITEMS)
    products = [ItemChange(f"added-{n}", columns=trials.columns) for n in range(added)]
    room = int(FULL * fields.MAX_FIELDS) - added * (len(trials.columns) + 1)
    rows = random.sample(range(items.built), min(room, items.built // 2))
    prices = [ItemChange(items.ids[row], columns={"price": 1.0 + row % 50}) for row in rows]
    users = [f"erased-{n:029}" for n in range(190_000)]
    writes = {admin.erase_users: users, admin.add_items: products, admin.change_items: prices}
    for write, values in writes.items():
        for start in range(0, len(values), MAX_CHANGES_A_CALL):
            write(values[start : start + MAX_CHANGES_A_CALL])
    admin.publish_rules([idle_rule(items, number) for number in range(int(FULL * MAX_RULES))])


def idle_rule(items, number):
    """It costs what any rule does, but leaves the watched shelf as it is."""
    row = random.randrange(items.built)
    if number % 2:
        return Rule("pin", [items.ids[row]], on=ItemSet([items.ids[number]]), shelves=["cart"])
    paths = items.tree.paths
    named = {"categories": [random.choice(paths)]} if paths else {"items": [items.ids[row]]}
    return Rule("boost", factor=1, **named)


def watch(caller, shows, done, seen):
    """Asks until `done`. Returns when the change first showed, and the slowest answer."""
    shown_at, slowest = None, 0.0
    try:
        while not done.wait(PAUSE_SECONDS):
            start = time.perf_counter()
            showing = shows(caller)
            slowest = max(slowest, (now := time.perf_counter()) - start)
            assert showing or shown_at is None, "a change showed, and then went"
            if showing and shown_at is None:
                shown_at = now
                seen.set()
    finally:
        seen.set()
    return shown_at, slowest


def time_change(admin, callers, path, body, shows):
    """Seconds to the acknowledgement, from it to the last worker, and of the slowest query."""
    assert not any(map(shows, callers)), "it showed before it was made"
    done, seen = threading.Event(), [threading.Event() for _ in callers]
    with ThreadPoolExecutor(len(callers)) as threads:
        watches = [
            threads.submit(watch, c, shows, done, s) for c, s in zip(callers, seen, strict=True)
        ]
        try:
            # So that changes fall anywhere between two looks at the database.
            time.sleep(random.uniform(0, 0.25))
            start = time.perf_counter()
            admin.ask(f"/v1/admin/{path}", body)
            acknowledged = time.perf_counter()
            assert all(each.wait(PATIENCE) for each in seen), "a worker never showed it"
        finally:
            done.set()
    shown_at, slowest = zip(*(each.result() for each in watches), strict=True)
    return acknowledged - start, max(0.0, max(shown_at) - acknowledged), max(slowest)


def measure(store, url, trials, rounds):
    options = [f"--database={url}"] if url else []
    with ExitStack() as running:
        servers = {
            n: running.enter_context(serve(store, f"--workers={n}", *options)) for n in (2, 1)
        }
        addresses = {n: announced_addresses(server)[1] for n, server in servers.items()}
        callers = [c for n in servers for c in one_for_each_worker(servers[n], addresses[n], n)]
        admin = Caller(addresses[2])
        for trial in trials.hide, trials.block, trials.price, trials.new_product, trials.erase:
            times = [time_change(admin, callers, *trial(admin)) for _ in range(rounds)]
            calls, lags, stalls = zip(*times, strict=True)
            yield verdict(
                max(lags) <= PROMISE_SECONDS,
                f"{trial.__name__}: acknowledged in {median(calls):.2f} s; everywhere "
                f"{median(lags):.2f} s later, {max(lags):.2f} s at most "
                f"({max(call + lag for call, lag, _ in times):.2f} s from sending); "
                f"slowest query {max(stalls) * 1000:.0f} ms",
            )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("store", type=Path, help="a folder whose catalog has prices")
    parser.add_argument("--overlay", choices=["empty", "full"], help="by default both in turn")
    parser.add_argument("--rounds", type=int, default=5, choices=range(1, 21), metavar="1-20")
    parser.add_argument("--database", help="an empty PostgreSQL database; SQLite by default")
    options, passed = parser.parse_args(), []
    random.seed(0)
    # So that the servers and the copy go too.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
    # The caller's own database must not take these changes.
    os.environ.pop(DATABASE_VARIABLE, None)
    with tempfile.TemporaryDirectory() as scratch:
        live = Path("snapshots", (options.store / "CURRENT").read_text().strip())
        shutil.copytree(options.store / live, scratch / live)
        shutil.copy(options.store / "CURRENT", scratch)
        recommender = Recommender(scratch, options.database)
        for overlay in [options.overlay] if options.overlay else ["empty", "full"]:
            recommender.refresh()
            trials = Trials(recommender, options.rounds)
            if overlay == "full":
                fill_overlay(recommender, trials)
            stored = ChangeSource(recommender.source.store, options.database).read()
            print(
                f"{len(recommender.engine.items):,} items, {len(stored.fields):,} changed fields, "
                f"{len(stored.erased_users):,} erased users"
            )
            passed += measure(scratch, options.database, trials, options.rounds)
    sys.exit(not all(passed))


if __name__ == "__main__":
    main()
