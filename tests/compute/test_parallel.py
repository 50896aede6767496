import itertools
import threading

import numba
import pytest

from alsobought.compute.parallel import on_threads, side_by_side


@pytest.fixture(autouse=True)
def two_threads(monkeypatch):
    monkeypatch.setattr(numba.config, "NUMBA_NUM_THREADS", 2)


def test_two_steps_run_at_once():
    meeting = threading.Barrier(2, timeout=60)
    assert side_by_side(lambda: meeting.wait() < 2, lambda: meeting.wait() > 2) == (True, False)


def test_an_error_in_the_second_step_is_raised():
    with pytest.raises(ZeroDivisionError):
        side_by_side(lambda: 1, lambda: 1 / 0)


def test_an_interrupted_build_does_not_wait_for_the_step_beside_it():
    rounds, most = itertools.count(), 200_000

    def interrupted():
        raise KeyboardInterrupt

    def long_step():
        while next(rounds) < most:
            list(on_threads(abs, [1]))

    with pytest.raises(KeyboardInterrupt):
        side_by_side(interrupted, long_step)
    assert next(rounds) < most
