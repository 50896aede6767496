"""What every gRPC call goes through: admission, the key, the deadline, errors and counting."""

import traceback
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from time import monotonic, sleep
from typing import Any, NamedTuple, NoReturn

import grpc
from google.protobuf.message import DecodeError, Message

from alsobought.engine.queries import FULL_ACCESS, PUBLIC_ACCESS, Access
from alsobought.errors import AlsoboughtError, InvalidRequestError
from alsobought.server.access import LOCAL_ACCESS
from alsobought.server.backend import Backend
from alsobought.server.load import (
    LARGE_REQUEST_BYTES,
    MAX_REQUEST_SECONDS,
    SMALL_REQUEST_BYTES,
    Lane,
)
from alsobought.server.status import OverloadedError, report

Call = Callable[[Backend, Any, Access, float], Message]
"""The last argument is the deadline, on the monotonic clock."""
Calls = dict[str, tuple[type[Message], Call]]
EarlyCall = Callable[[Backend, bytes, Access], Message | None]
"""Answers a request at once, or returns None."""
Grant = Callable[[bytes | None], Access]

REFUSAL_SECONDS = 0.004
"""A refusal costs nearly as much as a plain query, so unpaced ones would crowd out the answers."""


def on_threads(threads: ThreadPoolExecutor, behaviour: Callable[..., Any]) -> Callable[..., Any]:
    """Have grpcio run this on the given threads, and not on the server's own."""
    marked: Any = partial(behaviour)
    marked.experimental_thread_pool = threads
    return marked  # type: ignore[no-any-return]


class _Answered(NamedTuple):
    reply: bytes


class _Handlers(NamedTuple):
    usual: Any
    early: dict[Access, Any]
    refusing: Any


class _Finished(Future[Any]):
    def add_done_callback(self, callback: Callable[[Future[Any]], object]) -> None:
        callback(self)


class _Unwatched(ThreadPoolExecutor):
    """A lane as the pool that grpcio asks for. It watches futures only for its limit on calls."""

    def __init__(self, lane: Lane) -> None:
        super().__init__(1)
        self._start, self._finished = lane.start, _Finished()

    def submit(self, task: Callable[..., Any], /, *arguments: Any) -> Future[Any]:  # type: ignore[override]
        self._start(task, arguments)
        return self._finished


class Service(grpc.GenericRpcHandler):
    """grpcio's own limit on calls is not used, since it refuses health checks too."""

    def __init__(
        self,
        name: str,
        calls: Calls,
        early_calls: dict[str, EarlyCall],
        backend: Backend,
        grant: Grant,
        lane: Lane,
    ) -> None:
        self._backend, self._grant, self._lane = backend, grant, lane
        self._large = ThreadPoolExecutor(1, thread_name_prefix="grpc-large")
        threads, refusers = _Unwatched(lane), ThreadPoolExecutor(1, thread_name_prefix="refusals")
        self._handlers: dict[str, _Handlers] = {}
        for method, (request_type, call) in calls.items():
            handle = on_threads(threads, partial(self._handle, method, request_type, call))
            early: dict[Access, Any] = {
                access: grpc.unary_unary_rpc_method_handler(
                    handle, partial(_try_early, early_calls[method], backend, access)
                )
                for access in (PUBLIC_ACCESS, LOCAL_ACCESS, FULL_ACCESS)
                if method in early_calls
            }
            # Taken as a stream, the request is never read.
            shed = on_threads(refusers, partial(self._shed, method))
            self._handlers[f"/{name}/{method}"] = _Handlers(
                grpc.unary_unary_rpc_method_handler(handle),
                early,
                grpc.stream_unary_rpc_method_handler(shed),
            )

    def service(self, handler_call_details: grpc.HandlerCallDetails) -> Any:
        """Runs as a call arrives, before it is queued."""
        if (handlers := self._handlers.get(handler_call_details.method)) is None:
            return None
        if self._lane.overloaded():
            return handlers.refusing
        try:
            access = self._grant(_authorization(handler_call_details.invocation_metadata))
        except AlsoboughtError:
            return handlers.usual
        return handlers.early.get(access, handlers.usual)

    def _handle(
        self,
        method: str,
        request_type: type[Message],
        call: Call,
        payload: bytes | _Answered,
        context: grpc.ServicerContext,
    ) -> bytes:
        """Left to grpcio, malformed bytes would be INTERNAL and any exception's text be sent."""
        backend, arrived = self._backend, self._lane.current.arrived
        if isinstance(payload, _Answered):
            backend.tallies.count_request("grpc", method, "OK", monotonic() - arrived)
            return payload.reply
        try:
            self._lane.check_overdue((now := monotonic()) - arrived)
            access = self._grant(_authorization(context.invocation_metadata()))
            deadline = now + min(context.time_remaining(), MAX_REQUEST_SECONDS)
            task = backend, request_type, call, payload, access, deadline
            large = len(payload) > LARGE_REQUEST_BYTES
            answer = self._large.submit(_answer, *task).result() if large else _answer(*task)
        except DecodeError:
            malformed = InvalidRequestError(f"the request is not a valid {request_type.__name__}")
            self._abort(method, context, malformed)
        except Exception as exception:
            self._abort(method, context, exception)
        backend.tallies.count_request("grpc", method, "OK", monotonic() - arrived)
        return answer

    def _shed(self, method: str, _: object, context: grpc.ServicerContext) -> NoReturn:
        if context.is_active():
            sleep(REFUSAL_SECONDS)
        self._abort(method, context, OverloadedError())

    def _abort(self, method: str, context: grpc.ServicerContext, exception: Exception) -> NoReturn:
        error = report(exception)
        self._backend.tallies.count_request("grpc", method, error.code, 0.0)
        context.abort(grpc.StatusCode[error.code], error.message)


def _try_early(
    call: EarlyCall, backend: Backend, access: Access, payload: bytes
) -> bytes | _Answered:
    """Given to grpcio as a deserializer, which it runs on its polling thread.

    Brief queries are so answered one after another, while the processor's caches are warm; on
    their own threads each follows a system call, and takes three times as long.
    """
    try:
        if len(payload) <= SMALL_REQUEST_BYTES and (reply := call(backend, payload, access)):
            return _Answered(reply.SerializeToString())
    except Exception:
        pass  # The handler meets it again, and reports it.
    return payload


def _answer(
    backend: Backend,
    kind: type[Message],
    call: Call,
    payload: bytes,
    access: Access,
    deadline: float,
) -> bytes:
    try:
        return call(backend, kind.FromString(payload), access, deadline).SerializeToString()
    except Exception as exception:
        # Its frames hold the parsed request, which must go before the next is parsed.
        traceback.clear_frames(exception.__traceback__)
        raise


def _authorization(metadata: Any) -> bytes | None:
    for name, value in metadata:
        if name == "authorization":
            return str(value).encode()
    return None
