"""On a clock that only the queries move, so that nothing here depends on the machine's speed."""

import pytest

from alsobought.bench import timing


class Clock:
    now = 0.0

    def perf_counter(self):
        self.now += 1e-6
        return self.now

    def sleep(self, seconds):
        self.now += seconds


@pytest.fixture
def clock(monkeypatch):
    monkeypatch.setattr(timing, "time", clock := Clock())
    return clock


def test_throughput_is_that_of_whole_passes(clock):
    assert timing.throughput(clock.sleep, [0.001, 0.009], seconds=0.1) == pytest.approx(200, 0.01)


def test_latency_without_a_queue_is_the_time_of_a_query(clock):
    found = timing.latency(clock.sleep, [0.002], rate=100, seconds=1)
    assert found.samples == 100
    assert [found.p50_ms, found.p99_ms] == pytest.approx([2, 2], abs=0.01)
    assert clock.now == pytest.approx(1, abs=0.02)


def test_one_stall_delays_the_queries_that_fell_due_behind_it(clock):
    # One query in 200 stalls, which timing each call alone would hide from p99.
    found = timing.latency(clock.sleep, [0.3] + [0.001] * 199, rate=100, seconds=2)
    assert found.p50_ms == pytest.approx(1, abs=0.01)
    assert found.p95_ms == pytest.approx(300 - 10 * 9, abs=1)


def test_a_rate_that_cannot_be_kept_up_ends(clock):
    found = timing.latency(clock.sleep, [0.1], rate=10_000, seconds=1)
    assert found.samples in (50, 51)
    assert found.p99_ms > 4500


def test_callers_share_the_queries_between_them():
    asked = []
    timing.throughput(asked.append, range(10), seconds=0, callers=3)
    assert sorted(asked) == list(range(10))
