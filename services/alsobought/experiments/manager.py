"""Starts, stops, lists and reads a store's experiments."""

import math
import secrets
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta

from alsobought.api.experiments import Experiment
from alsobought.engine.live import Follower
from alsobought.engine.live.experiments import EXPERIMENT, StartedExperiment, read_experiment
from alsobought.engine.recommender import Recommender
from alsobought.errors import ConfigError, NotFoundError
from alsobought.experiments.comparisons import Comparison, contests
from alsobought.experiments.observations import Observations
from alsobought.experiments.plans import check_plan, check_room
from alsobought.experiments.verdict import Verdict, judge, settled
from alsobought.experiments.wording import in_words
from alsobought.results.report import UNKNOWN_CURRENCY
from alsobought.results.windows import DAY_SECONDS
from alsobought.store.changes.records import Body, Document

_MOST_LOOKS = 40


@dataclass
class ExperimentSummary:
    experiment: Experiment
    started: datetime
    stopped: datetime | None


@dataclass
class Look:
    """The comparisons as they stood at some time."""

    time: datetime
    comparisons: list[Comparison]


@dataclass
class ExperimentReport(ExperimentSummary):
    summary: list[str]
    """The verdict in plain words."""
    verdict: Verdict
    history: list[Look]
    uncounted_events: int
    """About how many stored events are not in it yet."""


class Experiments:
    """`via` names the interface, for the record of what was published."""

    def __init__(self, recommender: Recommender, via: str) -> None:
        if not isinstance(recommender.source, Follower):
            raise ConfigError("experiments belong to a store; publish the snapshot to one")
        self._recommender, self._source, self._via = recommender, recommender.source, via

    def start(self, plan: Experiment) -> ExperimentSummary:
        check_plan(plan, self._recommender.engine)

        def started(others: Mapping[str, StartedExperiment]) -> StartedExperiment:
            check_room(plan, others.values())
            return StartedExperiment(plan, 1 + secrets.randbelow(2**31 - 1), _now())

        return self._publish(plan.name, started)

    def stop(self, name: str) -> ExperimentSummary:
        """Stopping it again changes nothing."""

        def stopped(known: Mapping[str, StartedExperiment]) -> StartedExperiment:
            experiment = _named(name, known)
            return replace(experiment, stopped=experiment.stopped or _now())

        return self._publish(name, stopped)

    def summaries(self) -> list[ExperimentSummary]:
        """Those that are running, then the others; the newest first."""
        newest = sorted(self._known().values(), key=lambda each: (not each.stopped, each.started))
        return list(map(_summary, reversed(newest)))

    def report(self, name: str) -> ExperimentReport:
        """As far as the ledger has counted."""
        experiment = _named(name, self._known())
        seen, now, uncounted = self._observe(experiment)
        verdict = judge(experiment, seen, now)
        return ExperimentReport(
            experiment.plan,
            experiment.started,
            experiment.stopped,
            in_words(experiment, verdict),
            verdict,
            _history(experiment, seen, (verdict.at_stop and experiment.stopped) or now),
            uncounted,
        )

    def _known(self) -> dict[str, StartedExperiment]:
        # Another worker may have published a moment ago.
        self._source.take_changes()
        documents = self._source.served.changes.documents.get(EXPERIMENT, ())
        return {document.id: read_experiment(document) for document in documents}

    def _publish(
        self, name: str, revise: Callable[[Mapping[str, StartedExperiment]], StartedExperiment]
    ) -> ExperimentSummary:
        def bodies(latest: Mapping[str, Document]) -> dict[str, Body]:
            return {name: revise({id_: read_experiment(d) for id_, d in latest.items()}).body()}

        self._source.changes.database().publish(EXPERIMENT, bodies, "", self._via)
        return _summary(self._known()[name])

    def _observe(self, experiment: StartedExperiment) -> tuple[Observations, datetime, int]:
        """With the time up to which all events are counted, and how many are not."""
        from alsobought.store.events.ledger import bookkeeping, sums

        plan, number, store = experiment.plan, experiment.number, self._recommender.events.store
        assert store is not None
        now = datetime.now(UTC)
        with store.reading() as connection:
            if connection is None:
                return Observations.of(len(plan.variants), (), ()), now, 0
            if uncounted := bookkeeping.uncounted(connection):
                now = datetime.fromtimestamp(bookkeeping.progress(connection).received / 1000, UTC)
            sales = sums.buyers(connection, number, int(plan.window_days * DAY_SECONDS))
            cohorts = sums.cohorts(connection, number)
        buyers = ((*who, currency or UNKNOWN_CURRENCY, spent) for *who, currency, spent in sales)
        return Observations.of(len(plan.variants), cohorts, buyers), now, uncounted


def _history(experiment: StartedExperiment, seen: Observations, now: datetime) -> list[Look]:
    """A look a day, or fewer for a long experiment, while visitors were settling."""
    plan, hours = experiment.plan, seen.cohorts.hours
    if not len(hours):
        return []
    first, last = (
        datetime.fromtimestamp(3600 * (int(hour) + 1), UTC) + timedelta(plan.window_days)
        for hour in (hours.min(), hours.max())
    )
    last = min(last, now)
    days = (last - first).days + 1
    looks = []
    for back in reversed(range(0, days, max(math.ceil(days / _MOST_LOOKS), 1))):
        held = contests(plan, settled(experiment, seen, time := last - timedelta(back)))
        looks.append(Look(time, [contest.comparison(plan.smallest_lift) for contest in held]))
    return looks


def _named(name: str, known: Mapping[str, StartedExperiment]) -> StartedExperiment:
    if name not in known:
        raise NotFoundError(
            f"no experiment {name[:60]!r}; `alsobought experiments list` names them"
        )
    return known[name]


def _summary(experiment: StartedExperiment) -> ExperimentSummary:
    return ExperimentSummary(experiment.plan, experiment.started, experiment.stopped)


def _now() -> datetime:
    return datetime.now(UTC).replace(microsecond=0)
