"""Servers that share nothing but a bucket."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from threading import Event

from alsobought.client import Client
from alsobought.config import parse_config
from alsobought.engine.recommender import Recommender
from alsobought.pipeline import build
from alsobought.store.folder import Store
from tests import shops
from tests.server.harness import ITEM, PATIENCE, serving, wait_until
from tests.server.processes import announced_addresses, serve
from tests.store.stores import SMALL, publish


def test_two_replicas_follow_a_rebuild_and_a_rollback(bucket, tmp_path, monkeypatch):
    store, done, seen = Store(bucket), Event(), {}
    first = publish(store)

    def ask(client):
        shelf = client.similar(ITEM)
        scores = tuple((item.item_id, item.score) for item in shelf.items)
        assert seen.setdefault(shelf.snapshot, scores) == scores
        return shelf.snapshot

    def keep_asking(client):
        while not done.wait(0.05):
            ask(client)

    with ExitStack() as running:
        clients = []
        for host in "ab":
            monkeypatch.setenv("ALSOBOUGHT_CACHE", str(tmp_path / host))
            replica = Recommender(bucket)
            running.enter_context(replica.follow())
            server = running.enter_context(serving(replica))
            clients.append(running.enter_context(Client(server.grpc_address, retries=0)))
        pool = running.enter_context(ThreadPoolExecutor())
        running.callback(done.set)
        traffic = [pool.submit(keep_asking, client) for client in clients]

        orders, config = shops.orders(48, 60, 200)[:-30], parse_config(SMALL)
        second = build(orders, shops.catalog(48), store=bucket, config=config).id
        wait_until(lambda: [ask(client) for client in clients] == [second, second])
        assert store.rollback() == first
        wait_until(lambda: [ask(client) for client in clients] == [first, first])

    assert [asking.result() for asking in traffic] == [None, None]
    assert seen[first] != seen[second]


def test_a_server_that_is_stopped_leaves_no_lease(s3, bucket):
    publish(Store(bucket))
    with serve(bucket, "--workers=2") as process:
        announced_addresses(process)
        assert len(s3.find(f"{bucket}/leases")) == 2
        process.terminate()
        assert process.wait(PATIENCE) == 0
    assert s3.find(f"{bucket}/leases") == []


def test_a_program_that_ends_leaves_no_lease(s3, bucket, s3_endpoint, monkeypatch):
    publish(Store(bucket))
    # A name, whose lookup needs a thread pool that Python closes early in its exit.
    monkeypatch.setenv("AWS_ENDPOINT_URL", s3_endpoint.replace("127.0.0.1", "localhost"))
    program = f"from alsobought.engine.recommender import Recommender as R; kept = R({bucket!r})"
    ended = subprocess.run([sys.executable, "-c", program], capture_output=True, check=True)
    assert (s3.find(f"{bucket}/leases"), ended.stderr) == ([], b"")
