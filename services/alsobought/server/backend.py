"""What the two transports share."""

import random
from collections.abc import Sequence
from dataclasses import dataclass, field

from alsobought.engine.filled import Filled
from alsobought.engine.queries import Access, Query
from alsobought.engine.recommender import Outcomes, Recommender
from alsobought.server.access import AccessPolicy
from alsobought.server.administration import Administration
from alsobought.server.live_recall import RecallSampler
from alsobought.server.load import Hurried
from alsobought.server.tallies import Tallies


@dataclass(slots=True)
class Backend:
    recommender: Recommender
    policy: AccessPolicy
    ready: bool = False
    """True from the end of the warm-up to the start of the stop."""
    tallies: Tallies = field(default_factory=Tallies)
    admin: Administration = field(init=False)
    sampler: RecallSampler = field(init=False)

    def __post_init__(self) -> None:
        self.admin = Administration(self.recommender)
        self.sampler = RecallSampler(self.recommender, self.tallies)

    def shelf(self, query: Query, access: Access) -> Filled:
        shelf = self.recommender.fill(query, access)
        self.tallies.count_shelf(query.shelf, shelf)
        if self.sampler.wanted:
            self.sampler.offer(query)
        return shelf

    def batch(self, queries: Sequence[Query], access: Access, deadline: float) -> Outcomes:
        outcomes = self.recommender.fill_batch(Hurried(queries, deadline), access)
        return self._counted(queries, outcomes)

    def page(self, queries: Sequence[Query], access: Access, deadline: float) -> Outcomes:
        return self._counted(
            queries, self.recommender.fill_page(Hurried(queries, deadline), access)
        )

    def _counted(self, queries: Sequence[Query], outcomes: Outcomes) -> Outcomes:
        for query, outcome in zip(queries, outcomes, strict=True):
            if isinstance(outcome, Filled):
                self.tallies.count_shelf(query.shelf, outcome)
        if queries and self.sampler.wanted:
            self.sampler.offer(random.choice(queries))
        return outcomes
