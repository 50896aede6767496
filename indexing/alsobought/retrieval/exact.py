"""The behavioural score, computed from the item vectors alone."""

import numpy as np

from alsobought.api.queries import Mode
from alsobought.compute.arrays import Doubles, Offsets, Rows
from alsobought.models.neighbours import linear_scoring
from alsobought.models.neighbours.scoring import pair_similarities, pair_totals, scan_totals
from alsobought.models.neighbours.scratch import ScratchPool
from alsobought.models.neighbours.vectors import ItemVectors
from alsobought.retrieval.costs import check_brief
from alsobought.retrieval.subset import SearchRequest, SearchResult, Subset

# Seconds of work: no exact search may cost more.
LONGEST_SCAN = 1_000_000_000
# A scan of this many entries takes about as long as any approximate path.
_SHORT_SCAN = 5000
# A filter can cut a history off from the best of its lists, and one exact pass is cheap.
_FILTERED_SHARE, _SHORT_FILTERED_PASS = 0.8, 3_000_000
# A scan writes all over memory; an entry of it costs about this many entries of a pair.
_SCAN_ENTRY_COST = 4
_PAIR_OVERHEAD = 30


class ExactSearch:
    """Thread-safe. It needs no neighbour lists and no index, so it is quick to make."""

    def __init__(self, vectors: ItemVectors, scan_lengths: Offsets, usual: Subset) -> None:
        """`usual` holds the items that unfiltered queries could return at build time."""
        self._vectors, self._built, self.usual = vectors, len(scan_lengths), usual
        self._scan_lengths, self._pool = scan_lengths.data, ScratchPool(vectors)
        self._is_linear, self.is_centred = linear_scoring.is_linear(vectors), vectors.rounding > 0
        self._unsupported = int(np.count_nonzero(scan_lengths == 0))

    def for_items(
        self, sources: Rows, weights: Doubles, request: SearchRequest, mode: Mode
    ) -> SearchResult:
        """Ranks by Σ weight × score; `sources` are distinct."""
        return self.exactly(sources, weights, request)

    def exactly(self, sources: Rows, weights: Doubles, request: SearchRequest) -> SearchResult:
        """Scan through the sources' groups, or score every allowed item if that is less work."""
        check_brief(length := self.scan_length(sources))
        if self.subset_is_cheaper(length, sources, request.subset):
            rows = request.subset.with_entries(self._vectors.item_offsets)
            return self.rerank(sources, weights, rows, request, "subset")
        scan = linear_scoring.linear_scan_totals if self.in_one_pass(sources) else scan_totals
        with self._pool as workspace:
            return request.best(*scan(workspace, sources, weights), "scan")

    def rerank(
        self, sources: Rows, weights: Doubles, candidates: Rows, request: SearchRequest, path: str
    ) -> SearchResult:
        return request.best(candidates, self._totals(sources, weights, candidates), path)

    def totals(self, sources: Rows, weights: Doubles, targets: Rows) -> Doubles:
        """Σ weight × score for each target; 0 for a product that is newer than the build."""
        built, totals = targets < self._built, np.zeros(len(targets))
        totals[built] = self._totals(sources, weights, targets[built])
        return totals

    def _totals(self, sources: Rows, weights: Doubles, targets: Rows) -> Doubles:
        score = linear_scoring.linear_pair_totals if self.in_one_pass(sources) else pair_totals
        with self._pool as workspace:
            return score(workspace, sources, weights, targets)

    def signed_totals(self, sources: Rows, weights: Doubles, targets: Rows) -> Doubles:
        """Σ weight × similarity for each target, with negative similarities kept."""
        if len(targets) < len(sources):
            return np.array(
                [self.similarities_to(t, sources)[0] @ weights for t in targets.tolist()]
            )
        built, totals = targets < self._built, np.zeros(len(targets))
        with self._pool as workspace:
            for source, weight in zip(sources.tolist(), weights, strict=True):
                found = pair_similarities(workspace, source, targets[built], False)
                totals[built] += weight * found[0]
        return totals

    def similarities_to(self, target: int, sources: Rows) -> tuple[Doubles, Rows]:
        """Each source's signed similarity to `target`, and the customers that they share."""
        if target >= self._built:
            return np.zeros(len(sources)), np.zeros(len(sources), np.int32)
        with self._pool as workspace:
            return pair_similarities(workspace, target, sources, True)

    def in_one_pass(self, sources: Rows) -> bool:
        return self._is_linear and len(sources) > 1

    def scan_length(self, sources: Rows) -> int:
        length = sum(map(self._scan_lengths.__getitem__, sources.tolist()))
        return min(length, len(self._vectors.group_items)) if self.in_one_pass(sources) else length

    def is_short(self, length: int, sources: Rows, subset: Subset) -> bool:
        """Whether a scan of this length is better than an approximate path."""
        if self.in_one_pass(sources) and subset.count < _FILTERED_SHARE * self.usual.count:
            return length <= _SHORT_FILTERED_PASS
        return length <= _SHORT_SCAN

    def subset_is_cheaper(self, length: int, sources: Rows, subset: Subset) -> bool:
        """Whether scoring every allowed item is less work than a scan of this length."""
        scan_cost = _SCAN_ENTRY_COST * min(length, LONGEST_SCAN)
        passes = 1 if self.in_one_pass(sources) else len(sources)
        # Working out the true number takes time in proportion to the catalog.
        fewest = max(min(subset.count, 5000), subset.count - self._unsupported)
        if scan_cost < _PAIR_OVERHEAD * passes * fewest:
            return False
        offsets = self._vectors.item_offsets
        rows, entries = subset.count_entries(offsets)
        source_entries = int((offsets[sources + 1] - offsets[sources]).sum())
        walked = min(passes * entries, rows * source_entries + 2 * entries)
        return walked + _PAIR_OVERHEAD * passes * rows < scan_cost
