"""The merchandisers' console: a static page, and the JSON that it needs beyond the public API."""

from alsobought.server.console.app import Console

__all__ = ["Console"]
