"""Rows measured over the wire: servers on one core, their load from another."""

import gc
import json
import os
import re
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from dataclasses import asdict, replace
from functools import partial
from itertools import zip_longest
from statistics import fmean, median
from urllib.parse import quote

import httpx
import numpy as np

from alsobought.api.queries import Query
from alsobought.api.wire.queries import write_query
from alsobought.api.wire.results import read_shelf
from alsobought.bench.processes import serving
from alsobought.bench.shelf_measures import in_mode, path_shares, recalls
from alsobought.bench.timing import summarise
from alsobought.bench.workload import Sampler
from alsobought.engine.recipes import RECIPES
from alsobought.v1 import recommender_pb2 as pb
from tests.benchmarks.speed_http2 import closed_loop, grpc_body, open_loop
from tests.benchmarks.speed_index import RECALL
from tests.benchmarks.speed_peers import built, digest
from tests.benchmarks.speed_results import Outcome, interleaved
from tests.benchmarks.speed_servers import EMPTY_METHOD, fit_implicit
from tests.server.harness import KEY

SERVICE = "/alsobought.v1.RecommenderService/"
ALL_CORES = sorted(os.sched_getaffinity(0))
ON_SERVER_CORE = ["taskset", "-c", str(ALL_CORES[0])]
DISTINCT_QUERIES = 16_384
BATCH = 32
IN_FLIGHT = (2, 8, 32)
CONNECTIONS = 8
CHECKED = 100
PAGE_KINDS = ("item", "filtered", "cart", "cold")
LONG_HISTORIES, LONG_HISTORIES_A_SECOND = 20, 5


@contextmanager
def our_server(options):
    """While it runs, this process and its h2load keep to the other core."""
    os.environ["ALSOBOUGHT_API_KEY"] = KEY
    with serving(options.store, launcher=ON_SERVER_CORE, cache=options.cache) as served:
        os.sched_setaffinity(0, ALL_CORES[-1:])
        try:
            yield served
        finally:
            os.sched_setaffinity(0, ALL_CORES)


@contextmanager
def peer_server(*arguments):
    command = [*ON_SERVER_CORE, sys.executable, "-m", "tests.benchmarks.speed_servers", *arguments]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            addresses = server.stdout.readline().split()
            assert addresses, f"{arguments[0]} did not start"
            yield addresses
        finally:
            server.terminate()


def contents(shelf):
    return [(item.item_id, item.score, item.reason) for item in shelf.items]


class Load:
    """Queries as gRPC bodies. Every reply must hold its shelves, and some the engine's answer."""

    def __init__(self, address, recommender, queries, batch=1):
        self.address, self.recommender, self.batch = address, recommender, batch
        self.path = SERVICE + ("GetShelf" if batch == 1 else "BatchGetShelves")
        self.calls = [queries[at : at + batch] for at in range(0, len(queries), batch)]
        requests = [[write_query(query) for query in call] for call in self.calls]
        self.bodies = [
            grpc_body(own[0] if batch == 1 else pb.BatchShelfRequest(requests=own))
            for own in requests
        ]
        self.sent = 0

    def qps(self, in_flight, seconds):
        rate, replies = closed_loop(
            self.address, self.path, self.bodies, in_flight, seconds, self.sent
        )
        self.sent += len(replies)
        self.verify(replies)
        return rate * self.batch

    def verify(self, replies):
        every = max(len(replies) * self.batch // CHECKED, 1)
        for place, (number, reply, *_) in enumerate(replies):
            assert reply, f"the server refused {self.calls[number][0]}"
            if self.batch == 1:
                shelves = [pb.Shelf.FromString(reply[5:])]
            else:
                shelves = [
                    each.shelf for each in pb.BatchShelfResponse.FromString(reply[5:]).results
                ]
            for query, shelf in zip(self.calls[number], shelves, strict=True):
                assert shelf.snapshot == self.recommender.snapshot_id, f"no shelf for {query}"
                if place % every == 0:
                    answer = contents(read_shelf(shelf, with_columns=False))
                    assert answer == contents(self.recommender.recommend(query)), query

    def quality(self, count):
        queries = [query for call in self.calls for query in call][:count]
        found = [self.recommender.recommend(query) for query in queries]
        exact = [self.recommender.recommend(query) for query in in_mode(queries, "exact")]
        each = recalls(queries, found, exact)
        return fmean(each) if each else None, path_shares(found)


def empty_calls(address, bodies, in_flight, seconds):
    rate, replies = closed_loop(address, EMPTY_METHOD, bodies, in_flight, seconds)
    assert all(reply == bytes(5) for _, reply in replies)
    return rate


def best_of(trials, seconds):
    """The trial that does best in a short run, after one to warm up."""
    trials[0](seconds / 4)
    return max(trials, key=lambda trial: trial(seconds / 4))


def h2load(commands, seconds):
    """Requests a second, summed over h2load processes that run side by side."""
    duration = f"--duration={max(round(seconds * 1000), 100)}ms"
    runs = [
        subprocess.Popen(["h2load", duration, *command], stdout=subprocess.PIPE, text=True)
        for command in commands
    ]
    total = 0
    for said in [run.communicate()[0] for run in runs]:
        assert " 0 failed, 0 errored" in said, said
        assert " 0 3xx, 0 4xx, 0 5xx" in said, said
        total += float(re.search(r"finished in .*?, ([\d.]+) req/s", said)[1])
    return total


def draw(options, recommender, kind, count=DISTINCT_QUERIES):
    return Sampler(recommender.engine, options.draw).queries(kind, count)


def grpc_rows(options, recommender):
    seconds, items = options.time_scale, draw(options, recommender, "item")
    with our_server(options) as served, peer_server("empty_grpc") as empties:
        load = partial(Load, served.grpc, recommender)
        loads = {
            "index, batches of 32": (load(in_mode(items, "index"), BATCH), 1),
            "index, one a call": (load(in_mode(items, "index")), None),
            "auto, one a call": (load(items), 0.75),
            "auto, batches of 32": (load(items, BATCH), 5),
        }
        for shelf in sorted(
            {"together", "alternatives"}.intersection(recommender.engine.shelves())
        ):
            loads[shelf] = load([replace(query, shelf=shelf) for query in items[:4096]]), None
        for kind in ("filtered", "cart", "session", "for_you", "cold"):
            if queries := draw(options, recommender, kind, DISTINCT_QUERIES // 4):
                loads[kind] = load(queries), None if kind == "cold" else 0.35
        bodies = loads["auto, one a call"][0].bodies
        empty = best_of(
            [partial(empty_calls, at, bodies, n) for at in empties for n in IN_FLIGHT[1:]], seconds
        )
        trials = {"empty": empty, "h2load": partial(h2load, [_grpc_options(options, empty)])}
        for name, (own, _) in loads.items():
            # Thirty-two batches at once would queue for so long that the server sheds them.
            depths = IN_FLIGHT if own.batch == 1 else IN_FLIGHT[:2]
            trials[name] = best_of([partial(own.qps, n) for n in depths], seconds)
        qps = interleaved({n: partial(t, seconds) for n, t in trials.items()}, options.repeats)
    ceiling, outcome = max(qps["empty"], qps["h2load"]), Outcome(details={"qps": qps})
    note = "the higher is the ceiling"
    outcome.add(
        "empty gRPC: our driver / h2load", qps["empty"], qps["h2load"], "calls/s", note=note
    )
    for name, (own, target) in loads.items():
        recall, paths = own.quality(options.queries if "index" in name else CHECKED)
        in_flight = trials[name].args[0]
        outcome.details[name] = {"recall": recall, "paths": paths, "in_flight": in_flight}
        verdict = {"at_least": target}
        if recall is not None:
            verdict |= {"valid": recall >= RECALL, "note": f"recall {recall:.3f}"}
        outcome.add(f"gRPC {name} / empty", qps[name], ceiling, "QPS", **verdict)
    return outcome


def _grpc_options(options, empty):
    address, bodies, in_flight = empty.args
    (body := options.scratch / "body.bin").write_bytes(bodies[0])
    headers = ["-H", "content-type: application/grpc", "-H", "te: trailers"]
    return [f"-m{in_flight}", "-d", body, *headers, f"http://{address}{EMPTY_METHOD}"]


def http_rows(options, recommender):
    queries = draw(options, recommender, "item")
    paths = [f"/v1/similar?item_id={quote(query.item_id, safe='')}" for query in queries]
    vectors = recommender.engine.searches["similar"].relation.vectors
    folder = options.scratch / f"implicit-{digest(vectors.item_groups, vectors.item_values)}"
    built(folder, fit_implicit, options.store)
    with ExitStack() as stack:
        addresses = {
            "ours": stack.enter_context(our_server(options)).http,
            "implicit": stack.enter_context(peer_server("implicit_fastapi", folder))[0],
            "empty": stack.enter_context(peer_server("empty_http"))[0],
        }
        _verify_http(addresses, recommender, queries[:CHECKED], paths)
        trials = {
            name: partial(h2load, _url_options(options, name, address, paths), options.time_scale)
            for name, address in addresses.items()
        }
        page = _page_options(options, addresses["ours"], recommender, queries)
        trials["page"] = partial(h2load, page, options.time_scale)
        interleaved(trials, 1)
        qps = interleaved(trials, options.repeats)
    outcome = Outcome(details={"qps": qps})
    outcome.add("HTTP auto / implicit behind FastAPI", qps["ours"], qps["implicit"], "QPS", 4)
    outcome.add("HTTP auto / empty", qps["ours"], qps["empty"], "QPS")
    outcome.add("HTTP pages of two shelves with columns", qps["page"], unit="pages/s")
    return outcome


def _page_options(options, address, recommender, queries):
    """As the script asks. h2load sends one body, so each connection has a product of its own."""
    shelves = [name for name in recommender.engine.shelves() if RECIPES[name].subject == "item_id"]
    files = [options.scratch / f"page-{number}.json" for number in range(CONNECTIONS)]
    for file, query in zip(files, queries, strict=False):
        about = {"item_id": query.item_id, "columns": ["*"]}
        page = [about | {"shelf": shelf} for shelf in (shelves[0], shelves[-1])]
        file.write_text(json.dumps({"queries": page}))
    return [["--h1", "-d", file, f"http://{address}/v1/page"] for file in files]


def _url_options(options, name, address, paths):
    """One h2load a connection, since the connections of one would all ask the same at once."""
    files = [options.scratch / f"urls-{name}-{number}" for number in range(CONNECTIONS)]
    for number, file in enumerate(files):
        file.write_text("".join(f"http://{address}{path}\n" for path in paths[number::CONNECTIONS]))
    return [["--h1", "-i", file] for file in files]


def _verify_http(addresses, recommender, queries, paths):
    with httpx.Client(trust_env=False, timeout=60) as client:

        def items(name, path):
            return client.get(f"http://{addresses[name]}{path}").raise_for_status().json()["items"]

        for query, path in zip(queries, paths, strict=False):
            expected = [item.item_id for item in recommender.recommend(query).items]
            assert [item["item_id"] for item in items("ours", path)] == expected
        assert median(len(items("implicit", path)) for path in paths[: len(queries)]) == 10


def page_mix(options, recommender):
    """Equal parts of each kind, arriving evenly at half of the most that the server takes.

    An empty handler gets the same arrivals, to show how much of the tail is the machine's.
    """
    kinds = [draw(options, recommender, kind, DISTINCT_QUERIES // 8) for kind in PAGE_KINDS]
    mix = [query for turn in zip_longest(*kinds) for query in turn if query]
    long, lengths = _long_histories(recommender)
    seconds, outcome = 4 * options.time_scale, Outcome()
    with our_server(options) as served, peer_server("empty_grpc") as empties:
        pages = Load(served.grpc, recommender, mix)
        trial = best_of([partial(pages.qps, n) for n in IN_FLIGHT], seconds / 2)
        rate = median(trial(seconds / 4) for _ in range(options.repeats)) / 2
        load = Load(served.grpc, recommender, mix + long)
        calm = [(at / rate, at % len(mix)) for at in range(max(int(rate * seconds), 20))]
        every = 1 / LONG_HISTORIES_A_SECOND
        extra = enumerate(np.arange(0, seconds, every).tolist() if long else ())
        busy = sorted(calm + [(due, len(mix) + at % len(long)) for at, due in extra])
        schedules = {"page mix": calm} | ({"with long histories": busy} if long else {})
        runs = {name: [] for name in (*schedules, "empty handler")}
        # A pause of this process would count as the server's latency.
        gc.freeze()
        for _ in range(options.repeats):
            replies = open_loop(empties[0], EMPTY_METHOD, load.bodies, calm)
            runs["empty handler"].append(summarise([wait for *_, wait in replies], rate))
            for name, arrivals in schedules.items():
                replies = open_loop(load.address, load.path, load.bodies, arrivals)
                load.verify(replies)
                waits = [wait for number, _, wait in replies if number < len(mix)]
                runs[name].append(summarise(waits, rate))
    for name, own in runs.items():
        p99, p50 = median(run.p99_ms for run in own), median(run.p50_ms for run in own)
        note = f"at {rate:,.0f} queries/s"
        if name == "with long histories":
            note = f"{LONG_HISTORIES_A_SECOND} a second, of {median(lengths):,.0f} items"
        outcome.add(f"{name}: p99 / median", p99, p50, "ms", note=note)
        outcome.details[name] = [asdict(run) for run in own]
    ours, empty = (median(run.p99_ms for run in runs[n]) for n in ("page mix", "empty handler"))
    outcome.add("page mix's p99 / empty handler's", ours, empty, "ms", at_most=2)
    return outcome


def _long_histories(recommender):
    if (histories := recommender.engine.snapshot.contents.histories) is None:
        return [], []
    lengths = np.diff(histories.offsets)[: len(histories.user_ids)]
    users = np.argsort(-lengths)[:LONG_HISTORIES].tolist()
    queries = [Query("user", user_id=histories.user_ids[user].as_py()) for user in users]
    return queries, lengths[users].tolist()
