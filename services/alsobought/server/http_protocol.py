"""uvicorn's protocol with a limit on a request's head, which httptools would buffer without end."""

import asyncio

import orjson
from uvicorn.protocols.http.httptools_impl import STATUS_LINE, HttpToolsProtocol

from alsobought.server.status import Error

MAX_HEAD_BYTES = 64 * 1024
MAX_HEAD_SECONDS = 75.0
"""As long as a connection may idle: balancers open some before they need them."""

_TOO_LARGE = Error(
    "RESOURCE_EXHAUSTED",
    f"the URL and headers hold at most {MAX_HEAD_BYTES:,} bytes; POST long lists to /v1/shelf",
)
_BODY = orjson.dumps({"error": _TOO_LARGE})
_REFUSAL = (
    STATUS_LINE[431]
    + b"content-type: application/json\r\nconnection: close\r\n"
    + b"content-length: %d\r\n\r\n%b" % (len(_BODY), _BODY)
)


class BoundedProtocol(HttpToolsProtocol):
    _unparsed = 0
    """Bytes since the parser last finished a head or gave a piece of body; trailers count too."""
    _head_timer: asyncio.TimerHandle | None = None

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._start_timer()

    def connection_lost(self, exc: Exception | None) -> None:
        self._stop_timer()
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        while data and not self.transport.is_closing():
            room = MAX_HEAD_BYTES - self._unparsed
            piece, data = data[:room], data[room:]
            self._unparsed += len(piece)
            super().data_received(piece)
            if self._unparsed >= MAX_HEAD_BYTES and not self.transport.is_closing():
                self.transport.write(_REFUSAL)
                self.transport.close()
        if self._unparsed and self._head_timer is None:
            self._start_timer()

    def on_headers_complete(self) -> None:
        self._progress()
        super().on_headers_complete()

    def on_body(self, body: bytes) -> None:
        self._progress()
        super().on_body(body)

    def on_message_complete(self) -> None:
        self._progress()
        super().on_message_complete()

    def _progress(self) -> None:
        self._unparsed = 0
        if self._head_timer is not None:
            self._stop_timer()

    def _start_timer(self) -> None:
        self._head_timer = self.loop.call_later(MAX_HEAD_SECONDS, self.transport.close)

    def _stop_timer(self) -> None:
        if self._head_timer is not None:
            self._head_timer.cancel()
        self._head_timer = None
