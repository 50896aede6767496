"""Both ports, served from this process."""

from contextlib import ExitStack
from typing import Self

from alsobought.engine.recommender import Recommender
from alsobought.server.access import AccessPolicy
from alsobought.server.addresses import Address
from alsobought.server.backend import Backend
from alsobought.server.grpc_listener import GrpcListener
from alsobought.server.http_listener import HttpListener
from alsobought.server.settings import ServerSettings


class Server:
    """Listens from construction. `with` warms it up, says ready, and stops it gracefully."""

    def __init__(self, recommender: Recommender, settings: ServerSettings) -> None:
        grpc_address, http_address = Address.resolve(settings.grpc), Address.resolve(settings.http)
        policy = AccessPolicy(settings.key, grpc_address.is_loopback and http_address.is_loopback)
        self._backend = Backend(recommender, policy)
        self._listeners: list[GrpcListener | HttpListener] = []
        with ExitStack() as on_failure:
            on_failure.callback(self.stop)
            self._grpc = GrpcListener(self._backend, grpc_address, settings)
            self._listeners.append(self._grpc)
            self._http = HttpListener(self._backend, http_address, settings)
            self._listeners.append(self._http)
            on_failure.pop_all()

    @property
    def grpc_address(self) -> str:
        """`HOST:PORT`, with the real port where 0 was asked for."""
        return str(self._grpc.address)

    @property
    def http_address(self) -> str:
        """`HOST:PORT`, with the real port where 0 was asked for."""
        return str(self._http.address)

    def warm_up(self) -> None:
        """Compile the kernels, then tell health checks that the server is ready."""
        self._backend.recommender.warm_up()
        self._backend.ready = True
        self._grpc.set_ready()

    def stop(self) -> None:
        """Refuse new requests, and wait for those in flight until the grace period ends."""
        self._backend.ready = False
        for listener in self._listeners:
            listener.begin_stop()
        for listener in self._listeners:
            listener.wait_stopped()

    def __enter__(self) -> Self:
        with ExitStack() as on_failure:
            on_failure.callback(self.stop)
            self.warm_up()
            on_failure.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()
