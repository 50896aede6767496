"""The HTTP API as a bare ASGI application: a framework would cost more than most queries do."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any

import orjson

from alsobought.engine.queries import Access, Query
from alsobought.errors import InvalidRequestError, NotFoundError
from alsobought.server.access import is_local
from alsobought.server.backend import Backend
from alsobought.server.http_routes import ROUTES, Failure, Route
from alsobought.server.openapi import openapi_document
from alsobought.server.status import HTTP_STATUSES, WrongMethodError, check_request_size, report

Event = dict[str, Any]
Receive = Callable[[], Awaitable[Event]]
Send = Callable[[Event], Awaitable[None]]
Headers = dict[bytes, bytes]

MAX_QUICK_K = 100

_ITEM_SHELVES = ("similar", "alternatives", "together")
_METHODS = {path: route.method for path, route in ROUTES.items()} | dict.fromkeys(
    ("/healthz", "/readyz", "/openapi.json"), "GET"
)
# Each answer has its own response id, and some are personal.
_COMMON_HEADERS = ((b"content-type", b"application/json"), (b"cache-control", b"no-store"))
_PREFLIGHT_HEADERS = (
    (b"access-control-allow-methods", b"GET, POST"),
    (b"access-control-allow-headers", b"authorization, content-type"),
    (b"access-control-max-age", b"7200"),
)


class HttpApp:
    def __init__(self, backend: Backend, cors_origins: tuple[str, ...]) -> None:
        self._backend = backend
        self._cors_origins = frozenset(origin.encode() for origin in cors_origins)

    async def __call__(self, scope: Event, receive: Receive, send: Send) -> None:
        headers: Headers = dict(scope["headers"])
        try:
            status, body = await self._respond(scope, headers, receive)
        except Exception as exception:
            error = report(exception)
            status, body = HTTP_STATUSES[error.code], orjson.dumps(Failure(error))
        reply_headers = [*_COMMON_HEADERS, (b"content-length", b"%d" % len(body))]
        if status == 401:
            reply_headers.append((b"www-authenticate", b"Bearer"))
        elif status == 405:
            reply_headers.append((b"allow", _METHODS[scope["path"]].encode()))
        if b"origin" in headers:
            reply_headers += self._cors_headers(headers[b"origin"], scope["method"])
        await send({"type": "http.response.start", "status": status, "headers": reply_headers})
        await send({"type": "http.response.body", "body": body})

    async def _respond(self, scope: Event, headers: Headers, receive: Receive) -> tuple[int, bytes]:
        path, method = scope["path"], scope["method"]
        if method != _METHODS.get(path):
            if method == "OPTIONS":
                return 200, b"{}"
            _check_unusual_request(path, method)
        route = ROUTES.get(path)
        if route is None:
            return self._describe_server(path)
        access = self._backend.policy.grant(headers.get(b"authorization"), local=is_local(headers))
        if route.method == "POST":
            if scope["query_string"]:
                raise InvalidRequestError(f"{path} takes no parameters; put them in the JSON body")
            body = await _read_body(headers, receive)
            return 200, await asyncio.to_thread(
                lambda: self._answer(route, route.read(body), access)
            )
        request = route.read(scope["query_string"])
        if self._backend.ready and _is_quick(request):
            return 200, self._answer(route, request, access)
        return 200, await asyncio.to_thread(self._answer, route, request, access)

    def _answer(self, route: Route, request: object, access: Access) -> bytes:
        return orjson.dumps(route.answer(self._backend.recommender, request, access))

    def _describe_server(self, path: str) -> tuple[int, bytes]:
        if path == "/openapi.json":
            return 200, orjson.dumps(openapi_document())
        if path == "/healthz":
            return 200, orjson.dumps({"alive": True})
        ready, snapshot = self._backend.ready, self._backend.recommender.snapshot_id
        return 200 if ready else 503, orjson.dumps({"ready": ready, "snapshot": snapshot})

    def _cors_headers(self, origin: bytes, method: str) -> list[tuple[bytes, bytes]]:
        if self._cors_origins.isdisjoint((origin, b"*")):
            return []
        allowed = [(b"access-control-allow-origin", origin), (b"vary", b"origin")]
        return [*allowed, *_PREFLIGHT_HEADERS] if method == "OPTIONS" else allowed


def _check_unusual_request(path: str, method: str) -> None:
    """Refuse a path and method that are not in the table, unless it is HEAD in place of GET."""
    if path not in _METHODS:
        raise NotFoundError(f"no such path; use {', '.join(_METHODS)}")
    if (method, _METHODS[path]) != ("HEAD", "GET"):
        hint = "; POST a JSON query to /v1/shelf" if method == "POST" else ""
        raise WrongMethodError(f"{path} takes {_METHODS[path]}, not {method}{hint}")


def _is_quick(request: object) -> bool:
    """Whether answering on the event loop holds up others for less than a thread would cost."""
    return (
        isinstance(request, Query)
        and request.shelf in _ITEM_SHELVES
        and request.mode != "exact"
        and request.k <= MAX_QUICK_K
        and request.filter is None
        and not request.explain
    )


async def _read_body(headers: Headers, receive: Receive) -> bytes:
    check_request_size(int(headers.get(b"content-length", 0)))
    body = bytearray()
    while True:
        event = await receive()
        body += event.get("body", b"")
        check_request_size(len(body))
        if not event.get("more_body"):
            return bytes(body)
