"""Workers' readings, merged into the metrics that Prometheus scrapes."""

import time
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate

from prometheus_client.core import (
    CounterMetricFamily,
    GaugeMetricFamily,
    HistogramMetricFamily,
    Metric,
    SummaryMetricFamily,
)
from prometheus_client.registry import Collector
from prometheus_client.utils import floatToGoString

from alsobought.server.tallies import BUCKETS, FALLBACKS, RESULTS, SECONDS, Series

Rows = Sequence[tuple[Sequence[str], list[float]]]

STALE_SECONDS = 5.0
"""A worker that has been silent for longer keeps its counts, but has no say in the gauges."""

_BOUNDS = [*map(floatToGoString, BUCKETS), "+Inf"]


@dataclass(frozen=True, slots=True)
class Reading:
    """One worker's counts and state."""

    taken_at: float
    requests: Rows
    shelves: Rows
    recalls: Rows
    recall_targets: dict[str, float]
    snapshot: str
    built_at: float
    swaps: int
    changed_items: int
    database_reachable: bool
    failing: bool


class Families(Collector):
    def __init__(self, readings: list[Reading]) -> None:
        self._readings = readings

    def collect(self) -> Iterator[Metric]:
        readings = self._readings
        yield from _requests(_summed(row for each in readings for row in each.requests))
        yield from _shelves(_summed(row for each in readings for row in each.shelves))
        yield _recalls(_summed(row for each in readings for row in each.recalls))
        swaps = sum(each.swaps for each in readings)
        yield CounterMetricFamily("alsobought_swaps", "Snapshots taken up by workers", swaps)
        newest = max(each.taken_at for each in readings)
        yield from _state([each for each in readings if newest - each.taken_at < STALE_SECONDS])


def _summed(rows: Iterable[tuple[Sequence[str], list[float]]]) -> Series:
    totals: Series = {}
    for labels, numbers in rows:
        so_far = totals.get(tuple(labels), [0] * len(numbers))
        totals[tuple(labels)] = [a + b for a, b in zip(so_far, numbers, strict=True)]
    return totals


def _histogram(name: str, meaning: str, labels: list[str], series: Series) -> Metric:
    family = HistogramMetricFamily(name, meaning, labels=labels)
    for values, numbers in series.items():
        buckets = list(zip(_BOUNDS, accumulate(numbers[:SECONDS]), strict=True))
        family.add_metric(values, buckets, numbers[SECONDS])
    return family


def _requests(series: Series) -> Iterator[Metric]:
    labels = ["transport", "call", "code"]
    counts = CounterMetricFamily("alsobought_requests", "Requests, by status", labels=labels)
    for values, numbers in series.items():
        counts.add_metric(values, sum(numbers[:SECONDS]))
    yield counts
    # Refusals are quick, and would make an overloaded server look fast.
    answered = {values[:2]: numbers for values, numbers in series.items() if values[2] == "OK"}
    meaning = "From arrival to answer, for requests that succeeded"
    yield _histogram("alsobought_request_seconds", meaning, labels[:2], answered)


def _shelves(series: Series) -> Iterator[Metric]:
    labels = ["shelf", "tier", "path"]
    yield _histogram("alsobought_shelf_seconds", "Time in the engine for a shelf", labels, series)
    by_tier = _summed((values[:2], numbers) for values, numbers in series.items())
    for name, meaning, place in (
        ("alsobought_results", "Items recommended", RESULTS),
        ("alsobought_fallback_results", "Items that a fallback supplied", FALLBACKS),
    ):
        family = CounterMetricFamily(name, meaning, labels=labels[:2])
        for values, numbers in by_tier.items():
            family.add_metric(values, numbers[place])
        yield family


def _recalls(series: Series) -> Metric:
    meaning = "Recall of sampled queries against exact mode"
    family = SummaryMetricFamily(
        "alsobought_live_recall", meaning, labels=["shelf", "tier", "mode"]
    )
    for values, (samples, total) in series.items():
        family.add_metric(values, int(samples), total)
    return family


def _state(workers: list[Reading]) -> Iterator[Metric]:
    """Where workers differ, the worst counts."""
    oldest = min(workers, key=lambda each: each.built_at)
    for name, meaning, value in (
        ("workers", "Workers that are running", len(workers)),
        ("snapshot_age_seconds", "Since the snapshot was built", time.time() - oldest.built_at),
        ("changed_items", "Items that differ from the snapshot", oldest.changed_items),
        ("database_up", "1 if changes can be read", all(w.database_reachable for w in workers)),
        ("stale", "1 if a snapshot or changes cannot be taken up", any(w.failing for w in workers)),
    ):
        yield GaugeMetricFamily(f"alsobought_{name}", meaning, float(value))
    serving = Counter(each.snapshot for each in workers)
    yield _gauges(
        "alsobought_snapshot_workers", "Workers on a snapshot", "snapshot", serving.items()
    )
    targets = oldest.recall_targets.items()
    yield _gauges("alsobought_recall_target", "The recall that a tier promises", "tier", targets)


def _gauges(name: str, meaning: str, label: str, values: Iterable[tuple[str, float]]) -> Metric:
    family = GaugeMetricFamily(name, meaning, labels=[label])
    for key, value in values:
        family.add_metric([key], value)
    return family
