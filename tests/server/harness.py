"""Real servers on loopback, and engines that a test can hold up or break."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace

import grpc
import httpx
from grpc_health.v1 import health_pb2, health_pb2_grpc

from alsobought.engine.queries import FULL_ACCESS
from alsobought.engine.recommender import Recommender
from alsobought.engine.results import Shelf
from alsobought.errors import AlsoboughtError
from alsobought.server.server import Server
from alsobought.server.settings import ServerSettings
from tests import shops

ITEM = shops.item_id(0)
USER = shops.user_id(0)
KEY = "a-key-for-tests"
BEARER = {"authorization": f"Bearer {KEY}"}
ANY_PORTS = ServerSettings(grpc="127.0.0.1:0", http="127.0.0.1:0")
PATIENCE = 60
"""Seconds after which a wait is a failure. Passing tests never come near it."""


def serving(recommender: Recommender, **settings) -> Server:
    return Server(recommender, replace(ANY_PORTS, **settings))


def http_client(server: Server, **options) -> httpx.Client:
    return httpx.Client(
        base_url=f"http://{server.http_address}", timeout=PATIENCE, trust_env=False, **options
    )


def health(channel: grpc.Channel, service: str = "") -> str:
    request = health_pb2.HealthCheckRequest(service=service)
    status = health_pb2_grpc.HealthStub(channel).Check(request, timeout=PATIENCE).status
    return health_pb2.HealthCheckResponse.ServingStatus.Name(status)


def wait_until(condition: Callable[[], object]) -> None:
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.02)


def comparable(outcome: object) -> object:
    """An answer without the parts that differ from call to call."""
    if isinstance(outcome, list):
        return [comparable(each) for each in outcome]
    if isinstance(outcome, AlsoboughtError):
        return type(outcome), str(outcome)
    if isinstance(outcome, Shelf):
        return replace(outcome, response_id="", micros=0)
    return outcome


def attempt(call: Callable[..., object], *arguments: object) -> object:
    try:
        return comparable(call(*arguments))
    except AlsoboughtError as error:
        return comparable(error)


class GatedRecommender(Recommender):
    """Once it is warm, its `exact` queries wait for the gate to open."""

    def __init__(self, store) -> None:
        super().__init__(store)
        self.gate = threading.Event()
        self.held = []

    def warm_up(self):
        self.gate.set()
        super().warm_up()
        self.gate.clear()
        self.held.clear()

    def recommend(self, query, access=FULL_ACCESS):
        if query.mode == "exact":
            self.held.append(query)
            self.gate.wait(PATIENCE)
        return super().recommend(query, access)


@contextmanager
def gated_server(store) -> Iterator[tuple[Server, GatedRecommender]]:
    recommender = GatedRecommender(store)
    with serving(recommender) as server:
        try:
            yield server, recommender
        finally:
            recommender.gate.set()


class BrokenRecommender(Recommender):
    def recommend(self, query, access=FULL_ACCESS):
        if query.shelf == "user":
            raise KeyError(query.user_id)
        return super().recommend(query, access)
