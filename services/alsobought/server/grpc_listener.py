"""The gRPC port: the service, standard health and reflection."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import grpc
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection

from alsobought.engine.limits import MAX_REQUEST_BYTES
from alsobought.errors import ConfigError
from alsobought.server.addresses import Address, listen
from alsobought.server.backend import Backend
from alsobought.server.grpc_calls import SERVICE_NAME, method_handlers
from alsobought.server.settings import ServerSettings

# Enough that a few slow queries leave room for quick ones; more only contend for the GIL.
HANDLER_THREADS = 8


class GrpcListener:
    """Listens from construction, and says NOT_SERVING until `set_ready`."""

    def __init__(self, backend: Backend, address: Address, settings: ServerSettings) -> None:
        self._grace_seconds = settings.grace_seconds
        self._server = grpc.server(
            ThreadPoolExecutor(HANDLER_THREADS, thread_name_prefix="grpc"),
            options=[
                ("grpc.so_reuseport", int(settings.shared_ports)),
                ("grpc.max_receive_message_length", MAX_REQUEST_BYTES),
            ],
        )
        self._health = _health_servicer()
        self._set_health(serving=False)
        self._add_services(backend)
        self.address = self._bind(address, settings.shared_ports)
        self._server.start()

    def set_ready(self) -> None:
        self._set_health(serving=True)

    def begin_stop(self) -> None:
        self._health.enter_graceful_shutdown()
        self._server.stop(self._grace_seconds)

    def wait_stopped(self) -> None:
        self._server.wait_for_termination()

    def _add_services(self, backend: Backend) -> None:
        service = grpc.method_handlers_generic_handler(SERVICE_NAME, method_handlers(backend))
        self._server.add_generic_rpc_handlers([service])
        health_pb2_grpc.add_HealthServicer_to_server(self._health, self._server)
        names = [SERVICE_NAME, health.SERVICE_NAME, reflection.SERVICE_NAME]
        reflection.enable_server_reflection(names, self._server)

    def _bind(self, address: Address, shared: bool) -> Address:
        # grpcio's own error does not say why a port cannot be had.
        listen(address, shared=shared).close()
        try:
            return Address(address.host, self._server.add_insecure_port(str(address)))
        except RuntimeError:
            raise ConfigError(f"cannot listen on {address}; choose another address") from None

    def _set_health(self, *, serving: bool) -> None:
        response = health_pb2.HealthCheckResponse
        status = response.SERVING if serving else response.NOT_SERVING
        for service in (health.OVERALL_HEALTH, SERVICE_NAME):
            self._health.set(service, status)


def _health_servicer() -> health.HealthServicer:
    """Checks get a thread of their own, or they would queue behind busy handlers."""
    servicer: Any = health.HealthServicer()
    servicer.Check = partial(servicer.Check)
    servicer.Check.experimental_thread_pool = ThreadPoolExecutor(1, thread_name_prefix="health")
    return servicer  # type: ignore[no-any-return]
