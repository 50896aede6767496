"""The calls of RecommenderService."""

from collections.abc import Callable, Sequence, Sized
from functools import partial
from typing import Any, NoReturn

import grpc
from google.protobuf.message import DecodeError, Message

from alsobought.config.shelves import ShelfName
from alsobought.engine.limits import MAX_BATCH
from alsobought.engine.queries import Access, Query
from alsobought.engine.recommender import Recommender
from alsobought.engine.results import Shelf
from alsobought.engine.validation import check_count
from alsobought.errors import AlsoboughtError, InvalidRequestError
from alsobought.server.backend import Backend
from alsobought.server.proto_queries import read_query
from alsobought.server.proto_results import write_error, write_rating, write_shelf
from alsobought.server.status import report
from alsobought.v1 import recommender_pb2 as pb

SERVICE_NAME = pb.DESCRIPTOR.services_by_name["RecommenderService"].full_name

Call = Callable[[Recommender, Any, Access], Message]

_SHELF_CALLS: tuple[tuple[ShelfName | None, str, str], ...] = (
    ("similar", "GetSimilarItems", "BatchGetSimilarItems"),
    ("alternatives", "GetAlternatives", "BatchGetAlternatives"),
    ("together", "GetBoughtTogether", "BatchGetBoughtTogether"),
    ("cart", "GetCartItems", "BatchGetCartItems"),
    ("user", "GetUserItems", "BatchGetUserItems"),
    (None, "GetShelf", "BatchGetShelves"),
)


def method_handlers(backend: Backend) -> "dict[str, grpc.RpcMethodHandler[bytes, bytes]]":
    calls: dict[str, tuple[type[Message], Call]] = {
        "GetPage": (pb.BatchShelfRequest, _page),
        "PredictRating": (pb.RatingRequest, _rating),
        "BatchPredictRatings": (pb.BatchRatingRequest, _ratings),
    }
    for shelf, single, batch in _SHELF_CALLS:
        calls[single] = pb.ShelfRequest, partial(_shelf, shelf)
        calls[batch] = pb.BatchShelfRequest, partial(_shelves, shelf)
    return {
        name: grpc.unary_unary_rpc_method_handler(partial(_handle, backend, request_type, call))
        for name, (request_type, call) in calls.items()
    }


def _handle(
    backend: Backend,
    request_type: type[Message],
    call: Call,
    payload: bytes,
    context: grpc.ServicerContext,
) -> bytes:
    """Left to grpcio, malformed bytes would be INTERNAL and any exception's text would be sent."""
    try:
        access = backend.policy.grant(_authorization(context))
        request = request_type.FromString(payload)
        return call(backend.recommender, request, access).SerializeToString()
    except DecodeError:
        _abort(context, InvalidRequestError(f"the request is not a valid {request_type.__name__}"))
    except Exception as exception:
        _abort(context, exception)


def _abort(context: grpc.ServicerContext, exception: Exception) -> NoReturn:
    error = report(exception)
    context.abort(grpc.StatusCode[error.code], error.message)


def _authorization(context: grpc.ServicerContext) -> bytes | None:
    for name, value in context.invocation_metadata():
        if name == "authorization":
            return str(value).encode()
    return None


def _shelf(
    shelf: ShelfName | None, recommender: Recommender, request: pb.ShelfRequest, access: Access
) -> pb.Shelf:
    return write_shelf(recommender.recommend(read_query(request, shelf), access), pb.Shelf())


def _shelves(
    shelf: ShelfName | None, recommender: Recommender, batch: pb.BatchShelfRequest, access: Access
) -> pb.BatchShelfResponse:
    return _shelf_results(recommender.recommend_batch(_queries(batch, shelf), access))


def _page(
    recommender: Recommender, batch: pb.BatchShelfRequest, access: Access
) -> pb.BatchShelfResponse:
    return _shelf_results(recommender.page(_queries(batch), access))


def _queries(batch: pb.BatchShelfRequest, shelf: ShelfName | None = None) -> list[Query]:
    _check_size(batch.requests)
    return [read_query(request, shelf) for request in batch.requests]


def _check_size(requests: Sized) -> None:
    """Refuse before converting: one message has room for two million empty requests."""
    check_count("the size of the batch", len(requests), MAX_BATCH)


def _shelf_results(outcomes: Sequence[Shelf | AlsoboughtError]) -> pb.BatchShelfResponse:
    response = pb.BatchShelfResponse()
    add = response.results.add
    for outcome in outcomes:
        if isinstance(outcome, Shelf):
            write_shelf(outcome, add().shelf)
        else:
            write_error(outcome, add().error)
    return response


def _rating(
    recommender: Recommender, request: pb.RatingRequest, access: Access
) -> pb.RatingPrediction:
    prediction = recommender.predict_rating(request.user_id, request.item_id, access)
    return write_rating(prediction, pb.RatingPrediction())


def _ratings(
    recommender: Recommender, batch: pb.BatchRatingRequest, access: Access
) -> pb.BatchRatingResponse:
    _check_size(batch.requests)
    pairs = [(request.user_id, request.item_id) for request in batch.requests]
    response = pb.BatchRatingResponse()
    for outcome in recommender.predict_ratings(pairs, access):
        if isinstance(outcome, AlsoboughtError):
            write_error(outcome, response.results.add().error)
        else:
            write_rating(outcome, response.results.add().prediction)
    return response
