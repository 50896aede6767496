"""What a large synthetic shop costs to build, serve and rebuild.

    python -m tests.benchmarks.speed_scale --out results/scale.json [--only default first ...]

default  the large shop's build against SVD-128 + hnswlib; always builds anew
first    how long a small shop's first build spends compiling
growth   each command's processor time on the small shop, against a shop a tenth of its size
memory   PSS after load, with one worker and with two
nightly  a rebuild of the large shop with 1% more events, against the build without them

All settings are the defaults. This process stays small, and does the heavy steps in children,
so that it neither adds to their peaks nor shares their pages.
"""

import json
import os
import shutil
import subprocess
import sys
import time
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

from alsobought.bench.processes import memory_mb, serving
from tests.benchmarks.speed_results import Outcome, base_parser, in_child, record

EXPORTS = "similar", "alternatives", "together", "users", "buy-again"


def step(name, *arguments):
    return in_child(_run_step, name, *arguments)


def _run_step(name, *arguments):
    return getattr(import_module("tests.benchmarks.speed_scale_steps"), name)(*arguments)


def shop(options, items):
    folder = options.scratch / f"shop-{items}"
    if not (folder / "complete").exists():
        step("write_shop", folder, items)
        (folder / "complete").touch()
    return folder


def run(*arguments):
    """Seconds, processor seconds and peak memory of a whole command."""
    print("running", *arguments, flush=True)
    command, start = [sys.executable, "-m", "alsobought.cli", *arguments], time.perf_counter()
    _, status, usage = os.wait4(subprocess.Popen(command, stdout=subprocess.DEVNULL).pid, 0)
    assert status == 0, "it failed"
    cpu = {"cpu_seconds": usage.ru_utime + usage.ru_stime}
    return cpu | {"seconds": time.perf_counter() - start, "peak_mb": usage.ru_maxrss * 1024 / 1e6}


def files(orders):
    return orders, f"--catalog={orders.with_name('catalog.parquet')}"


def run_build(orders, store):
    return run("build", *files(orders), f"--store={store}")


def built(options, items, anew=False):
    """A store, and its cost."""
    store = options.scratch / f"store-{items}"
    receipt = store.with_suffix(".json")
    if anew or not receipt.exists():
        receipt.unlink(missing_ok=True)
        shutil.rmtree(store, ignore_errors=True)
        cost = run_build(shop(options, items) / "orders.parquet", store)
        receipt.write_text(json.dumps(cost | step("describe", store)))
    return store, json.loads(receipt.read_text())


def default(options):
    items = options.large
    # Kernels are compiled first, since only a first build pays for that.
    built(options, 5000, anew=True)
    store, ours = built(options, items, anew=True)
    theirs = step("usual_costs", shop(options, items), store)
    outcome = Outcome(details={"ours": ours, "theirs": theirs, "store": store})
    seconds = sum(cost["seconds"] for cost in theirs.values())
    peak = max(cost["peak_mb"] for cost in theirs.values())
    note = f"{items:,} items; {ours['cpu_seconds']:.0f} CPU seconds; {store}"
    outcome.add("build / SVD-128 + hnswlib", ours["seconds"], seconds, "s", at_most=0.75, note=note)
    outcome.add(
        "peak memory", ours["peak_mb"], unit="MB", at_most=5000, note=f"theirs: {peak:,.0f}"
    )
    outcome.add("snapshot", ours["snapshot_mb"], unit="MB", at_most=2000)
    for stage, taken in ours["stages"].items():
        outcome.add(stage, taken, unit="s")
    return outcome


def first(options):
    orders, outcome = shop(options, 1000) / "orders.parquet", Outcome()
    with TemporaryDirectory() as folder, patch.dict(os.environ, NUMBA_CACHE_DIR=folder):
        cold, warm = (run_build(orders, Path(folder) / name) for name in ("cold", "warm"))
    for key in ("seconds", "cpu_seconds"):
        note = f"{cold[key]:.0f} s, and then {warm[key]:.0f} s"
        outcome.add(f"compiling: {key}", cold[key] - warm[key], unit="s", note=note)
    return outcome


def command_seconds(options, items):
    store, cost = built(options, items, anew=True)
    at, out = f"--store={store}", f"--out={options.scratch / 'out.parquet'}"
    orders, item = shop(options, items) / "orders.parquet", step("bestseller", store)
    commands = {f"export {name}": ("export", name, at, out) for name in EXPORTS} | {
        "evaluate": ("evaluate", *files(orders), f"--report={options.scratch / 'out.html'}"),
        "audit": ("audit", at, f"--out={options.scratch / 'audit.parquet'}"),
        "similar": ("similar", at, item),
        "seasonal-twins": ("seasonal-twins", at, item),
    }
    costs = {"build": cost} | {name: run(*command) for name, command in commands.items()}
    return {name: cost["cpu_seconds"] for name, cost in costs.items()}


def growth(options):
    # The first round compiles each command's kernels.
    sizes = options.small // 100, options.small // 10, options.small
    (_, tenth, whole), outcome = (command_seconds(options, items) for items in sizes), Outcome()
    for name, seconds in whole.items():
        outcome.add(name, seconds, tenth[name], "s", at_most=12)
    return outcome


def served_mb(options, store, workers):
    with serving(store, workers) as served:
        step("load_server", store, served.grpc, served.key, workers, options.load_queries)
        return memory_mb(served.pid)


def memory(options):
    store, outcome = built(options, options.large)[0], Outcome()
    one, two = (served_mb(options, store, workers) for workers in (1, 2))
    outcome.add("PSS, one worker", one, unit="MB")
    outcome.add("a second worker adds", two - one, unit="MB")
    return outcome


def nightly(options):
    orders, store = shop(options, options.large) / "orders.parquet", options.scratch / "nightly"
    shutil.rmtree(store, ignore_errors=True)
    first_build = run_build(step("without_last_hundredth", orders), store)
    rebuild = run_build(orders, store) | step("describe", store)
    same = step("have_same_scores", store, built(options, options.large)[0])
    outcome = Outcome(details={"first": first_build, "rebuild": rebuild})
    note = f"exact scores {'are the same' if same else 'DIFFER'}; recall {rebuild['recall']}"
    outcome.add("first build / nightly", first_build["seconds"], rebuild["seconds"], "s", note=note)
    outcome.add("the nightly build's peak memory", rebuild["peak_mb"], unit="MB")
    return outcome


PARTS = {part.__name__: part for part in (default, first, growth, memory, nightly)}


def main():
    parser = base_parser(__doc__, PARTS)
    add = parser.add_argument
    add("--small", type=int, default=100_000, help="items")
    add("--large", type=int, default=1_000_000, help="items")
    add("--load-queries", type=int, default=20_000, help="sent before memory is read")
    options = parser.parse_args()
    options.scratch.mkdir(parents=True, exist_ok=True)
    for part in options.only:
        record(options, part, PARTS[part](options))


if __name__ == "__main__":
    main()
