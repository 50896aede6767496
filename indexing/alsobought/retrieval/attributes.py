"""Finds the items whose attributes are nearest to an item's."""

import math
from typing import NamedTuple

from alsobought.config.indexes import Mode
from alsobought.index.attributes import POPULARITY_LENGTH, AttributeIndex, column_weights, embed
from alsobought.index.search import Effort, find_candidates
from alsobought.retrieval.subset import Found, Wanted
from alsobought.similarity.compiled import Doubles, Floats, Rows
from alsobought.similarity.features import Encoding, Features
from alsobought.similarity.gower import column_shares, gower

# Scoring this many items takes about as long as a Faiss search and its rerank.
_FEW_ITEMS = 4000


class Attributes(NamedTuple):
    """Everything that a build leaves for attribute search."""

    encoding: Encoding
    features: Features
    ancestors: Rows
    popularity: Floats
    """From 0 for an unsold item to 1 for the bestseller."""
    popularity_share: float
    embeddings: AttributeIndex
    effort: Effort


class Probe(NamedTuple):
    """An item to compare others with: a row of the catalog's features, or of its own."""

    features: Features
    row: int


class AttributeSearch:
    """score = (1 − p) × Gower similarity + p × popularity, and 0 with nothing in common."""

    def __init__(self, attributes: Attributes) -> None:
        self.attributes = attributes
        self._weights = attributes.encoding.weights
        self._embedding_weights = column_weights(self._weights)

    def nearest(self, probe: Probe, wanted: Wanted, mode: Mode) -> Found:
        if not column_shares(*probe, self._weights, self.attributes.ancestors).any():
            return self.among(probe, wanted.subset.rows[:0], wanted, "attributes")
        if mode == "exact" or (mode == "auto" and wanted.subset.count <= _FEW_ITEMS):
            return self.among(probe, wanted.subset.rows, wanted, "attributes")
        return self.by_index(probe, wanted, self.attributes.effort)

    def by_index(self, probe: Probe, wanted: Wanted, effort: Effort) -> Found:
        attributes = self.attributes
        index, directions, projection = attributes.embeddings
        features, row = probe
        shares = self._embedding_weights
        query = embed(features, row, row + 1, shares, attributes.ancestors, directions, projection)[
            0
        ]
        routing = query.copy()
        # The query's squared length estimates the share of all columns that the probe has.
        share = min(attributes.popularity_share, 0.99)
        query[-1] = (query @ query) * share / (1 - share) / POPULARITY_LENGTH
        longer = max(wanted.k / 10, 1)
        filtered = len(attributes.popularity) / max(wanted.subset.count, 1)
        effort = Effort(
            math.ceil(effort.nprobe * filtered * longer**0.5),
            math.ceil(effort.candidates * longer) + len(wanted.excluded),
        )
        candidates = find_candidates(index, query, routing, effort, wanted.subset.selector)
        return self.among(probe, candidates, wanted, "attribute index")

    def among(self, probe: Probe, rows: Rows, wanted: Wanted, path: str) -> Found:
        likeness, popularity = self.parts(probe, rows)
        return Found(*wanted.best(rows, likeness + popularity), path)

    def parts(self, probe: Probe, rows: Rows) -> tuple[Doubles, Doubles]:
        """The two terms of each row's score."""
        _, features, ancestors, popularity, share, *_ = self.attributes
        likeness = gower(*probe, features, rows, self._weights, ancestors)
        return (1 - share) * likeness, (likeness > 0) * share * popularity[rows]
