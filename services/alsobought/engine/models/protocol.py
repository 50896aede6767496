"""All that the engine and the evaluation know of a model."""

from collections.abc import Callable
from typing import NamedTuple, Protocol

from alsobought.api.queries import Mode
from alsobought.api.results import Evidence, Reason
from alsobought.compute.arrays import Doubles, Floats, Rows
from alsobought.engine.queries import Access
from alsobought.engine.stages.context import Context
from alsobought.models.ranker.features import Grounds
from alsobought.retrieval.stored_lists import StoredList
from alsobought.retrieval.subset import SearchRequest


class GroundedRows(NamedTuple):
    """A search's result whose rows differ in their reasons."""

    rows: Rows
    scores: Floats
    path: str
    grounds: Grounds


Candidates = tuple[Rows, Floats | None, str] | GroundedRows
"""Rows, their scores, and the name of the path that found them.

A search that ranks as it goes gives its `SearchResult`. Any other gives None for the scores, and
may give more rows than were requested, in any order.
"""

ListFinder = Callable[[Context, Mode], StoredList | None]
"""A model may have one as its method `stored_list`: the start of what `candidates` would find if
all items were allowed and none were boosted."""


class Model(Protocol):
    reason: Reason
    """What its results are labelled with, unless they are `GroundedRows`."""

    def candidates(self, context: Context, request: SearchRequest, mode: Mode) -> Candidates:
        """Rows that hold the request's best k; `NO_RESULT` if there is nothing to go by."""

    def scores(self, context: Context, rows: Rows) -> Floats | Doubles:
        """The exact score of any rows, before boosts. Only a positive one can be shown."""

    def explain(self, context: Context, row: int, access: Access) -> Evidence:
        """The parts that add up to a row's score, as far as the caller may see them."""
