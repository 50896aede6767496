"""The indexer: from a shop's files to a published snapshot."""

from alsobought.pipeline.indexer import build_snapshot
from alsobought.pipeline.publishing import build

__all__ = ["build", "build_snapshot"]
