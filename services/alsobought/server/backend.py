"""What the two transports share."""

import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

from alsobought.engine.filled import Filled
from alsobought.engine.queries import Access, Query, is_plain
from alsobought.engine.recommender import Outcomes, Recommender
from alsobought.retrieval.costs import NotBriefError, must_be_brief
from alsobought.server.access import AccessPolicy
from alsobought.server.administration import Administration
from alsobought.server.live_recall import RecallSampler
from alsobought.server.load import Hurried
from alsobought.server.tallies import Tallies

_BRIEF_K, _BRIEF_CART, _BRIEF_BATCH = 100, 10, 50
_Asked = TypeVar("_Asked")
_Answer = TypeVar("_Answer")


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

    def shelf_at_once(self, query: Query, access: Access) -> Filled | None:
        """For a transport's own thread: None if the shelf may take over a millisecond or so."""
        return self._briefly(self.shelf, query, access) if _looks_brief(query) else None

    def batch_at_once(self, queries: Sequence[Query], access: Access) -> Outcomes | None:
        """Likewise for a few lookups of stored lists."""
        if len(queries) <= _BRIEF_BATCH and all(map(_is_lookup, queries)):
            outcomes = self._briefly(self.recommender.fill_batch, queries, access)
            return outcomes and self._counted(queries, outcomes)
        return None

    def _briefly(
        self, answer: Callable[[_Asked, Access], _Answer], asked: _Asked, access: Access
    ) -> _Answer | None:
        token = must_be_brief.set(True)
        try:
            return answer(asked, access) if self.ready else None
        except NotBriefError:
            return None
        finally:
            must_be_brief.reset(token)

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


def _looks_brief(query: Query) -> bool:
    if query.cart:
        # The index is searched ever wider for more items.
        brief = len(query.cart) <= _BRIEF_CART and query.mode == "auto"
    else:
        brief = query.mode == "auto" or (query.mode == "index" and query.filter is None)
    return brief and query.k <= _BRIEF_K and not query.explain and not query.user_id


def _is_lookup(query: Query) -> bool:
    stored = query.shelf in ("similar", "together") and query.mode == "auto"
    return stored and query.k <= _BRIEF_K and not query.columns and is_plain(query)
