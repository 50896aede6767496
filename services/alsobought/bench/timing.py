"""Throughput from calls made back to back, and latency from calls that fall due at a set rate."""

import statistics
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import numpy as np

from alsobought.bench.report import Latency

_Query = TypeVar("_Query")
_Result = TypeVar("_Result")

# A sleep can end this late, which would count as latency; a lone caller spins instead.
_SLEEP_ERROR = 0.002
# A rate that cannot be kept up ends the trial after this many times its length.
_MOST_OVERRUN = 5
_FEWEST_ARRIVALS = 20


def throughput(
    ask: Callable[[_Query], object], queries: Sequence[_Query], seconds: float, callers: int = 1
) -> float:
    """Queries a second in the median of whole passes, so that every run times the same mix."""

    def ask_share(caller: int) -> None:
        for query in queries[caller::callers]:
            ask(query)

    passes: list[float] = []
    while not passes or sum(passes) < seconds:
        start = time.perf_counter()
        _side_by_side(ask_share, callers)
        passes.append(time.perf_counter() - start)
    return len(queries) / statistics.median(passes)


def latency(
    ask: Callable[[_Query], object],
    queries: Sequence[_Query],
    rate: float,
    seconds: float,
    callers: int = 1,
) -> Latency:
    arrivals = max(round(rate * seconds), _FEWEST_ARRIVALS)
    spin = _SLEEP_ERROR if callers == 1 else 0
    start = time.perf_counter() + _SLEEP_ERROR
    give_up = start + _MOST_OVERRUN * max(arrivals / rate, seconds)

    def ask_share(caller: int) -> list[float]:
        waits = []
        for arrival in range(caller, arrivals, callers):
            due = start + arrival / rate
            while (early := due - time.perf_counter()) > 0:
                if early > spin:
                    time.sleep(early - spin)
            ask(queries[arrival % len(queries)])
            waits.append((now := time.perf_counter()) - due)
            if now > give_up:
                break
        return waits

    return summarise([wait for waits in _side_by_side(ask_share, callers) for wait in waits], rate)


def summarise(seconds: Sequence[float], rate: float) -> Latency:
    p50, p95, p99 = (1000 * np.percentile(seconds, [50, 95, 99])).tolist()
    return Latency(rate, len(seconds), p50, p95, p99)


def _side_by_side(work: Callable[[int], _Result], callers: int) -> list[_Result]:
    if callers == 1:
        return [work(0)]
    with ThreadPoolExecutor(callers) as pool:
        return list(pool.map(work, range(callers)))
