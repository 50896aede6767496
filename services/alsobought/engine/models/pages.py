"""`together` from the pages that the build ranked."""

from dataclasses import dataclass, field, replace

import numpy as np

from alsobought.api.queries import Mode
from alsobought.api.results import Evidence
from alsobought.compute.arrays import read_only
from alsobought.engine.models.attributes import AttributeModel
from alsobought.engine.models.protocol import Candidates, GroundedRows
from alsobought.engine.models.ranked import RankedModel
from alsobought.engine.queries import Access
from alsobought.engine.stages.context import Context
from alsobought.models.ranker.context import Origin, context_of
from alsobought.models.ranker.features import GROUNDS
from alsobought.models.ranker.pages import rank_page
from alsobought.models.ranker.ranker import ScoredRows
from alsobought.retrieval.newcomers import TwinSearch
from alsobought.retrieval.subset import NO_RESULT, SearchRequest

_ATTRIBUTES, _BESTSELLER = GROUNDS.index("attributes"), GROUNDS.index("bestseller")


@dataclass(slots=True)
class PageModel(RankedModel):
    """A page is ranked among all items, so no filter and no k changes a score on it."""

    attributes: AttributeModel = field(kw_only=True)
    twins: TwinSearch = field(kw_only=True)

    def candidates(self, context: Context, request: SearchRequest, mode: Mode) -> Candidates:
        if len(context.sources):
            return self._page(context, request, mode)
        if self.behaviour_only or not (borrowed := self._of_twin(context)):
            return NO_RESULT
        found = self._page(borrowed, request, mode)
        if isinstance(found, GroundedRows):
            return found._replace(grounds=np.maximum(found.grounds, _ATTRIBUTES))
        return found

    def explain(self, context: Context, row: int, access: Access) -> Evidence:
        borrowed = None if len(context.sources) else self._of_twin(context)
        return RankedModel.explain(self, borrowed or context, row, access)

    def _of_twin(self, context: Context) -> Context | None:
        """A product that is newer than the build borrows the page of the one most like it."""
        item = self.attributes.lead_item(context)
        if item is None or not len(twins := self.twins.of_item(item)):
            return None
        return replace(context, sources=twins[:1].copy(), weights=np.ones(1), viewed=twins.item(0))

    def _page(self, context: Context, request: SearchRequest, mode: Mode) -> Candidates:
        row, (k, _, excluded, (_, most)) = context.sources.item(), request
        page, path = self._stored(row) if mode == "auto" else None, "stored"
        if page is None:
            page, path = self._ranked(row, mode), self.ranker.path(mode == "exact")
        rows, scores, grounds = page
        if min(grounds.tobytes(), default=_BESTSELLER) == _BESTSELLER:
            return NO_RESULT
        if self.behaviour_only is None and k <= len(rows) and request.keeps(head := rows[:k]):
            return GroundedRows(head, scores[:k], path, grounds[:k])
        # Copied, since read-only arrays would need a kernel of their own.
        page = ScoredRows(rows.copy(), scores.copy(), grounds.copy())
        page = page.take(grounds == 0) if self.behaviour_only else page
        found, last = self._best(page, request, path), scores.item(-1)
        if len(found.rows) == k and found.scores.item(-1) >= last * most:
            return found
        beyond = request._replace(excluded=read_only(np.union1d(excluded, rows), np.int32))
        rest = self._gather(context, context_of([row], Origin.CART), beyond, mode)
        # This keeps their order and puts them after the page, on which thinning lowered scores.
        rest.scores[:] = rest.scores * (last / (last + rest.scores.astype(np.float64)))
        return self._best(page.followed_by(rest), request, self.ranker.path(mode == "exact"))

    def _stored(self, row: int) -> ScoredRows | None:
        assert self.rankers.pages is not None
        (offsets, rows, scores), grounds = self.rankers.pages
        own = slice(offsets.item(row), offsets.item(row + 1))
        return ScoredRows(rows[own], scores[own], grounds[own]) if own.stop > own.start else None

    def _ranked(self, row: int, mode: Mode) -> ScoredRows:
        return rank_page(self.ranker, row, self.rankers.everything, mode == "exact")
