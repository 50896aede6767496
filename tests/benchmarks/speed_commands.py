"""How long the command line, the client and a server's start take, as a user meets them.

    python -m tests.benchmarks.speed_commands --store DIR --out results/commands.json \\
        [--interactions FILE --catalog FILE] [--only help similar ...]

`evaluate` needs --interactions. Figures are medians, after one run that fills the caches.
"""

import subprocess
import sys
import time
from functools import partial
from pathlib import Path

from alsobought.bench.processes import serving
from alsobought.bench.timing import throughput
from alsobought.bench.workload import Sampler
from alsobought.client import Client
from alsobought.engine.recommender import Recommender
from tests.benchmarks.speed_results import Outcome, base_parser, interleaved, record

BATCH = 32
EXPORTS = "similar", "alternatives", "together", "users"


def seconds_of(*arguments):
    start = time.perf_counter()
    subprocess.run([sys.executable, *arguments], stdout=subprocess.DEVNULL, check=True)
    return time.perf_counter() - start


def command(*arguments):
    return partial(seconds_of, "-m", "alsobought.cli", *arguments)


def timed(trials, repeats, warm=True):
    if warm:
        interleaved(trials, 1)
    outcome = Outcome()
    for name, seconds in interleaved(trials, repeats).items():
        outcome.add(name, seconds, unit="s")
    return outcome


def time_help(options, queries):
    trials = {
        "python, doing nothing": partial(seconds_of, "-c", ""),
        "--help": command("--help"),
        "import alsobought.client": partial(seconds_of, "-c", "import alsobought.client"),
    }
    return timed(trials, options.repeats)


def time_similar(options, queries):
    trial = command("similar", f"--store={options.store}", "--", queries[0].item_id)
    return timed({"similar": trial}, options.repeats)


def time_start(options, queries):
    def until_answered():
        start = time.perf_counter()
        with serving(options.store) as served, Client(served.grpc, served.key) as client:
            assert client.recommend(queries[0]).items
            return time.perf_counter() - start

    return timed({"serve, until the first answer": until_answered}, options.repeats)


def time_client(options, queries):
    batches = [queries[at : at + BATCH] for at in range(0, len(queries), BATCH)]
    with serving(options.store) as served, Client(served.grpc, served.key) as client:
        trials = {
            "client, one query a call": partial(throughput, client.recommend, queries, 0.3),
            "client, a batch of 32": partial(throughput, client.recommend_batch, batches, 0.3),
        }
        rates = interleaved(trials, options.repeats)
    outcome = Outcome()
    for name, rate in rates.items():
        outcome.add(name, 1e6 / rate, unit="µs")
    return outcome


def time_export(options, queries):
    flags = f"--store={options.store}", f"--out={options.scratch / 'export.parquet'}"
    trials = {f"export {name}": command("export", name, *flags) for name in options.export}
    return timed(trials, 1, warm=False)


def time_evaluate(options, queries):
    catalog = [f"--catalog={options.catalog}"] if options.catalog else []
    out = f"--report={options.scratch / 'evaluation.html'}"
    return timed({"evaluate": command("evaluate", options.interactions, *catalog, out)}, 1, False)


PARTS = {
    part.__name__.removeprefix("time_"): part
    for part in (time_help, time_similar, time_start, time_client, time_export, time_evaluate)
}


def main():
    parser = base_parser(__doc__, PARTS)
    parser.add_argument("--store", type=Path, required=True)
    parser.add_argument("--interactions", type=Path)
    parser.add_argument("--catalog", type=Path)
    parser.add_argument("--export", nargs="+", default=EXPORTS, metavar="LISTS")
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    if "evaluate" in options.only and not options.interactions:
        parser.error("`evaluate` needs --interactions; or leave it out with --only")
    options.scratch.mkdir(parents=True, exist_ok=True)
    queries = Sampler(Recommender(options.store).engine, "traffic").queries("item", 16 * BATCH)
    for part in options.only:
        record(options, part, PARTS[part](options, queries))


if __name__ == "__main__":
    main()
