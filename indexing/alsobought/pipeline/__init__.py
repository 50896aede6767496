"""The indexer: from a shop's files to a published snapshot."""

from alsobought.pipeline.indexer import build, build_snapshot

__all__ = ["build", "build_snapshot"]
