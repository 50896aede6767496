"""The recommender's methods, over gRPC."""

from collections.abc import Callable, Sequence
from typing import Self, TypeVar

import grpc
from google.protobuf.message import Message

from alsobought.client.channel import open_channel
from alsobought.client.errors import error_from_status
from alsobought.engine.queries import Query
from alsobought.engine.results import RatingPrediction, Shelf
from alsobought.engine.shelves import Shelves
from alsobought.errors import AlsoboughtError, ConfigError
from alsobought.server.proto_queries import write_query, write_rating_query
from alsobought.server.proto_results import read_rating, read_shelf
from alsobought.server.settings import check_key
from alsobought.server.status import check_request_size
from alsobought.v1 import recommender_pb2 as pb
from alsobought.v1.recommender_pb2_grpc import RecommenderServiceStub

T = TypeVar("T")

MAX_TIMEOUT_SECONDS = 86_400


class Client(Shelves):
    """One connection to a server. Threads may share it.

    `timeout` is the seconds that a call may take, retries included. `retries` is how often a call
    is sent again when the server cannot be reached.
    """

    def __init__(
        self, address: str, key: str | None = None, timeout: float = 5.0, retries: int = 2
    ) -> None:
        if key is not None:
            check_key(key)
        if not 0 < timeout <= MAX_TIMEOUT_SECONDS:
            raise ConfigError(f"timeout must be over 0 and at most {MAX_TIMEOUT_SECONDS:,} seconds")
        self._address = address
        # Given with each call: in a service config it fires up to a second early (grpc#34547).
        self._timeout = timeout
        self._metadata = None if key is None else (("authorization", f"Bearer {key}"),)
        self._channel = open_channel(address, retries)
        self._stub = RecommenderServiceStub(self._channel)

    def recommend(self, query: Query) -> Shelf:
        """Fill one shelf."""
        shelf = self._call(self._stub.GetShelf, write_query(query))
        return read_shelf(shelf, with_columns=bool(query.columns))

    def recommend_batch(self, queries: Sequence[Query]) -> list[Shelf | AlsoboughtError]:
        """Fill each shelf on its own. A query that fails has its error in its place."""
        return self._shelves(self._stub.BatchGetShelves, queries)

    def page(self, queries: Sequence[Query]) -> list[Shelf | AlsoboughtError]:
        """Fill a page's shelves in order, with no item repeated."""
        return self._shelves(self._stub.GetPage, queries)

    def predict_rating(self, user_id: str, item_id: str) -> RatingPrediction:
        """The rating that the user would give the item."""
        request = write_rating_query(user_id, item_id)
        return read_rating(self._call(self._stub.PredictRating, request))

    def predict_ratings(
        self, pairs: Sequence[tuple[str, str]]
    ) -> list[RatingPrediction | AlsoboughtError]:
        """A rating for each (user id, item id). A pair that fails has its error in its place."""
        request = pb.BatchRatingRequest(requests=[write_rating_query(*pair) for pair in pairs])
        return [
            self._error(result.error)
            if result.HasField("error")
            else read_rating(result.prediction)
            for result in self._call(self._stub.BatchPredictRatings, request).results
        ]

    def close(self) -> None:
        self._channel.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _shelves(
        self, method: Callable[..., pb.BatchShelfResponse], queries: Sequence[Query]
    ) -> list[Shelf | AlsoboughtError]:
        request = pb.BatchShelfRequest(requests=[write_query(query) for query in queries])
        return [
            self._error(result.error)
            if result.HasField("error")
            else read_shelf(result.shelf, with_columns=bool(query.columns))
            for query, result in zip(queries, self._call(method, request).results, strict=True)
        ]

    def _call(self, method: Callable[..., T], request: Message) -> T:
        check_request_size(request.ByteSize())
        try:
            return method(request, timeout=self._timeout, metadata=self._metadata)
        except grpc.RpcError as error:
            code, message = error.code().name, error.details() or ""
            raise error_from_status(code, message, self._address) from None

    def _error(self, error: pb.Error) -> AlsoboughtError:
        return error_from_status(error.code, error.message, self._address)
