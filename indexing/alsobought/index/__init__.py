"""Embeddings, and the Faiss indexes that find candidates among them."""

from alsobought.index.attributes import index_attributes
from alsobought.index.embeddings import index_graph
from alsobought.index.refresh import refresh_index
from alsobought.index.search import TieredSearch
from alsobought.index.tiers import assign_tiers

__all__ = ["TieredSearch", "assign_tiers", "index_attributes", "index_graph", "refresh_index"]
