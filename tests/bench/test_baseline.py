import pytest

from alsobought.bench.baseline import Baseline
from alsobought.bench.plan import Plan
from alsobought.bench.report import Latency, Report, Row


def report(micros):
    latency = Latency(1, 1, 1, 1, 1)
    row = Row("item", "core", "traffic", "auto", "process", 1.0, 1, 1e6 / micros, latency, {})
    return Report("snapshot", "machine", Plan(), [row])


@pytest.mark.parametrize(("micros", "is_worse"), [(50, False), (119, False), (121, True)])
def test_a_query_may_take_a_fifth_longer(micros, is_worse):
    assert bool(Baseline(report(100)).regressions(report(micros))) == is_worse
