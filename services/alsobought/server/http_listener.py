"""The HTTP port: uvicorn on a thread of its own."""

import threading

import uvicorn

from alsobought.server.addresses import Address, listen
from alsobought.server.http_app import HttpApp
from alsobought.server.http_protocol import BoundedProtocol
from alsobought.server.settings import ServerSettings

# Longer than the 60 s for which load balancers keep idle connections, so that they close first.
KEEP_ALIVE_SECONDS = 75


class HttpListener:
    """Listens from construction."""

    def __init__(self, app: HttpApp, address: Address, settings: ServerSettings) -> None:
        config = uvicorn.Config(
            app,
            http=BoundedProtocol,
            ws="none",
            lifespan="off",
            log_config=None,
            access_log=False,  # Query strings hold user ids.
            proxy_headers=False,
            server_header=False,
            timeout_keep_alive=KEEP_ALIVE_SECONDS,
            timeout_graceful_shutdown=settings.grace_seconds,
            limit_connection_max_age=settings.max_connection_seconds,
            ssl_certfile=settings.tls.certificate if settings.tls else None,
            ssl_keyfile=settings.tls.key if settings.tls else None,
        )
        self._server = uvicorn.Server(config)
        port = listen(address, shared=settings.shared_ports)
        self.address = Address(address.host, port.getsockname()[1])
        self._thread = threading.Thread(
            target=self._server.run, args=([port],), name="http", daemon=True
        )
        self._thread.start()

    def begin_stop(self) -> None:
        self._server.should_exit = True

    def wait_stopped(self) -> None:
        self._thread.join()
