"""uvicorn's protocol, with two changes.

A request's head has a limit, since httptools would buffer it without end. And a quick shelf is
answered straight from the parser: a task and two writes would take longer than the shelf.
"""

import asyncio
from time import monotonic
from typing import cast

import orjson
from uvicorn.protocols.http.httptools_impl import STATUS_LINE, HttpToolsProtocol

from alsobought.server.http_app import Event, HttpApp
from alsobought.server.status import Error

MAX_HEAD_BYTES = 64 * 1024
MAX_HEAD_SECONDS = 75.0
"""As long as a connection may idle: balancers open some before they need them."""

# Further pipelined requests take their turn, so that one connection cannot hold the loop.
_MOST_AT_ONCE = 16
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
    _answered = False
    _head_timer: asyncio.TimerHandle | None = None

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._replies: list[bytes] = []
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
                self._write_replies()
                self.transport.write(_REFUSAL)
                self.transport.close()
        if self._unparsed and self._head_timer is None:
            self._start_timer()

    def on_headers_complete(self) -> None:
        self._progress()
        self._answered = self._answer_at_once()
        if not self._answered:
            super().on_headers_complete()

    def on_body(self, body: bytes) -> None:
        self._progress()
        super().on_body(body)

    def on_message_complete(self) -> None:
        self._progress()
        if not self._answered:
            super().on_message_complete()

    def _answer_at_once(self) -> bool:
        """Only a GET that is next in turn, on a connection that takes replies and stays open."""
        parser, cycle = self.parser, self.cycle
        if (
            parser.get_method() != b"GET"
            or parser.get_http_version() != "1.1"
            or not parser.should_keep_alive()
            or (cycle is not None and not cycle.response_complete)
            or self.flow.write_paused
            or monotonic() >= self.deadline
            or b"#" in self.url
            or len(self._replies) >= _MOST_AT_ONCE
        ):
            return False
        app = cast(HttpApp, self.config.app)
        if (reply := app.answer_at_once(self.url, cast(Event, self.scope))) is None:
            return False
        if not self._replies:
            # Answering every waiting connection first, and then writing, keeps the caches warm.
            self.loop.call_soon(self._write_replies)
        defaults = [b"%b: %b\r\n" % header for header in self.server_state.default_headers]
        self._replies.append(b"".join([STATUS_LINE[200], *defaults, reply]))
        self.on_response_complete()
        return True

    def _write_replies(self) -> None:
        if self._replies and not self.transport.is_closing():
            self.transport.write(b"".join(self._replies))
        self._replies.clear()

    def send_400_response(self, msg: str) -> None:
        self._write_replies()
        super().send_400_response(msg)

    def shutdown(self) -> None:
        self._write_replies()
        super().shutdown()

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
