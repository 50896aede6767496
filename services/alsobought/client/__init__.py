"""A typed client for a running server."""

from alsobought.client.client import Client
from alsobought.client.errors import ServerError, UnavailableError

__all__ = ["Client", "ServerError", "UnavailableError"]
