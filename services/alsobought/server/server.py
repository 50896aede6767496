"""Both ports, served from this process."""

import logging
from contextlib import ExitStack
from typing import Self

from alsobought.engine.recommender import Recommender
from alsobought.server import proto_shelves
from alsobought.server.access import AccessPolicy
from alsobought.server.addresses import Address
from alsobought.server.backend import Backend
from alsobought.server.console import Console
from alsobought.server.grpc_listener import GrpcListener
from alsobought.server.http_app import HttpApp
from alsobought.server.http_listener import HttpListener
from alsobought.server.metrics import Metrics
from alsobought.server.settings import ServerSettings

logger = logging.getLogger(__name__)


class Server:
    """Listens from construction. `with` warms it up, says ready, and stops it gracefully."""

    def __init__(self, recommender: Recommender, settings: ServerSettings) -> None:
        grpc_address, http_address = Address.resolve(settings.grpc), Address.resolve(settings.http)
        loopback = grpc_address.is_loopback and http_address.is_loopback
        self._settings = settings
        recommender.cache_shelves(settings.cached_shelves)
        self._backend = Backend(
            recommender, AccessPolicy(settings.key, loopback, settings.admin_key)
        )
        self._metrics = Metrics(self._backend, settings.metrics_folder)
        with_console = loopback if settings.console is None else settings.console
        console = Console(self._backend) if with_console else None
        app = HttpApp(self._backend, settings, self._metrics, console)
        self._background = ExitStack()
        self._listeners: list[GrpcListener | HttpListener] = []
        with ExitStack() as on_failure:
            on_failure.callback(self.stop)
            self._grpc = GrpcListener(self._backend, grpc_address, settings)
            self._listeners.append(self._grpc)
            self._http = HttpListener(app, http_address, settings)
            self._listeners.append(self._http)
            on_failure.pop_all()
        if not loopback and settings.tls is None and (settings.key or settings.admin_key):
            logger.warning("without TLS, keys and histories cross the network as plain text")

    @property
    def grpc_address(self) -> str:
        """`HOST:PORT`, with the real port where 0 was asked for."""
        return str(self._grpc.address)

    @property
    def http_address(self) -> str:
        """`HOST:PORT`, with the real port where 0 was asked for."""
        return str(self._http.address)

    def warm_up(self) -> None:
        """Compile the kernels and start following the store, then say that the server is ready."""
        recommender = self._backend.recommender
        self._background.enter_context(self._metrics.sharing())
        recommender.warm_up()
        proto_shelves.warm_up()
        # Compiling can take a minute, in which an item may have been hidden.
        recommender.refresh()
        self._background.enter_context(recommender.follow())
        if seconds := self._settings.recall_sample_seconds:
            self._background.enter_context(self._backend.sampler.sampling(seconds))
        self._backend.ready = True
        self._grpc.set_ready()

    def stop(self) -> None:
        """Refuse new requests, and wait for those in flight until the grace period ends."""
        self._backend.ready = False
        for listener in self._listeners:
            listener.begin_stop()
        for listener in self._listeners:
            listener.wait_stopped()
        self._background.close()

    def __enter__(self) -> Self:
        with ExitStack() as on_failure:
            on_failure.callback(self.stop)
            self.warm_up()
            on_failure.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()
