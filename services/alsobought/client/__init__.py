"""Typed clients for a running server."""

from alsobought.client.admin import AdminClient
from alsobought.client.client import Client
from alsobought.client.errors import ServerError, UnavailableError

__all__ = ["AdminClient", "Client", "ServerError", "UnavailableError"]
