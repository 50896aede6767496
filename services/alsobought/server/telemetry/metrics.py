"""The metrics that Prometheus scrapes. With several workers, prometheus-client sums them."""

import threading
import time
from collections import defaultdict, deque
from collections.abc import Sequence
from datetime import datetime
from functools import cache, partial
from typing import Any

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, Summary, generate_latest
from prometheus_client.multiprocess import MultiProcessCollector
from prometheus_client.registry import Collector

from alsobought.engine.recommender import Recommender
from alsobought.engine.rules import Run
from alsobought.engine.stages.response import FilledShelf

BUCKETS = (25e-6, 1e-4, 25e-5, 5e-4, 1e-3, 25e-4, 5e-3, 0.01, 0.025, 0.05, 0.1, 0.25, 1.0, 5.0)
# Counted one by one, a plain shelf's metrics would take a tenth of its request's time.
_COUNTED_TOGETHER = 64


class Metrics:
    def __init__(self, recommender: Recommender, results: Collector, *, shared: bool) -> None:
        self._recommender, self._registry = recommender, CollectorRegistry()
        self._registry.register(results)
        if shared:
            MultiProcessCollector(self._registry)  # type: ignore[no-untyped-call]

        def add(kind: Any, name: str, meaning: str, *labels: str, **options: Any) -> Any:
            registry = None if shared else self._registry
            return kind(f"alsobought_{name}", meaning, labels, registry=registry, **options)

        counter, timer = partial(add, Counter), partial(add, Histogram, buckets=BUCKETS)
        # Where workers differ, the worst counts.
        most, least, total = (
            partial(add, Gauge, multiprocess_mode=mode)
            for mode in ("livemax", "livemin", "livesum")
        )
        call, shelf = ("transport", "call"), ("shelf", "tier")
        # `labels` is slower than a count, so each series is looked up once.
        self._requests = cache(counter("requests", "Requests, by status", *call, "code").labels)
        self._request_seconds = cache(timer("request_seconds", "Until a success", *call).labels)
        self._shelf_seconds = cache(timer("shelf_seconds", "In the engine", *shelf, "path").labels)
        self._results = cache(counter("results", "Items recommended", *shelf).labels)
        self._fallbacks = cache(counter("fallback_results", "Items from fallbacks", *shelf).labels)
        self._recall = add(Summary, "live_recall", "Recall of sampled queries", *shelf, "mode")
        self._events = cache(counter("events", "Events, by outcome", "sender", "outcome").labels)
        self._expired = counter("expired_events", "Events deleted for their age")
        self._rebuilds = counter("rebuilds", "Scheduled rebuilds, by outcome", "outcome")
        for outcome in ("published", "held_back", "failed"):
            # Prometheus sees no rise in a series that begins at 1.
            self._rebuilds.labels(outcome)
        self._swaps = counter("swaps", "Snapshots taken up by workers")
        self._age = most("snapshot_age_seconds", "Since the snapshot was built")
        self._changed = most("changed_items", "Items that differ from the snapshot")
        self._stale = most("stale", "1 if a snapshot or changes cannot be taken up")
        self._targets = most("recall_target", "The recall that a tier promises", "tier")
        self._database_up = least("database_up", "1 if changes can be read")
        self._serving = total("snapshot_workers", "Workers on a snapshot", "snapshot")
        total("workers", "Workers that are running").set(1)
        self._new_requests: deque[tuple[str, str, str, float]] = deque()
        self._new_shelves: deque[tuple[str, str, str, int, Sequence[Run]]] = deque()
        self._counting = threading.Lock()
        self._noted, self._noting = recommender.status(), threading.Lock()
        self.note_state()

    def count_request(self, transport: str, call: str, code: str, seconds: float) -> None:
        self._new_requests.append((transport, call, code, seconds))
        if len(self._new_requests) >= _COUNTED_TOGETHER:
            self._count_new()

    def count_shelf(self, name: str, shelf: FilledShelf) -> None:
        self._new_shelves.append((name, shelf.tier, shelf.path, shelf.micros, shelf.runs))
        if len(self._new_shelves) >= _COUNTED_TOGETHER:
            self._count_new()

    def count_events(self, trusted: bool, **outcomes: int) -> None:
        for outcome, count in outcomes.items():
            self._events("trusted" if trusted else "keyless", outcome).inc(count)

    def count_expired(self, count: int) -> None:
        self._expired.inc(count)

    def count_rebuild(self, outcome: str) -> None:
        self._rebuilds.labels(outcome).inc()

    def count_recall(self, name: str, tier: str, mode: str, recall: float) -> None:
        self._recall.labels(name, tier, mode).observe(recall)

    def note_state(self) -> None:
        self._count_new()
        with self._noting:
            before, now = self._noted, self._recommender.status()
            self._noted = now
            self._swaps.inc(now.swaps - before.swaps)
            self._age.set(time.time() - datetime.fromisoformat(now.created).timestamp())
            self._changed.set(now.changes)
            self._stale.set(bool(now.last_error))
            self._database_up.set(now.database_reachable)
            self._serving.labels(before.snapshot).set(before.snapshot == now.snapshot)
            self._serving.labels(now.snapshot).set(1)
            for name, tier in self._recommender.engine.snapshot.manifest.config.tiers.items():
                self._targets.labels(name).set(tier.recall_target)

    def exposition(self) -> bytes:
        self.note_state()
        return generate_latest(self._registry)

    def _count_new(self) -> None:
        totals: dict[Counter, int] = defaultdict(int)
        with self._counting:
            while self._new_requests:
                transport, call, code, seconds = self._new_requests.popleft()
                totals[self._requests(transport, call, code)] += 1
                # Refusals are quick, and would make an overloaded server look fast.
                if code == "OK":
                    self._request_seconds(transport, call).observe(seconds)
            while self._new_shelves:
                name, tier, path, micros, runs = self._new_shelves.popleft()
                self._shelf_seconds(name, tier, path).observe(micros * 1e-6)
                for rows, _, reason in runs:
                    totals[self._results(name, tier)] += len(rows)
                    by_attributes = reason == "attributes" and name != "alternatives"
                    if by_attributes or reason == "bestseller":
                        totals[self._fallbacks(name, tier)] += len(rows)
            for counter, total in totals.items():
                counter.inc(total)
