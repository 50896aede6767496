"""Speed against the peers, each figure a ratio measured side by side on one store.

    python -m tests.benchmarks.speed --store DIR --out results/NAME.json [--only index grpc ...]

index  `index` mode against SVD + other indexes, and those indexes on our embeddings; plots
auto   `auto` against the faster of `index` and `exact`, for each kind of query
grpc   each kind of call against an empty grpcio handler
http   against `implicit` behind FastAPI, and an empty handler
mix    p99 of a page's queries at half of peak load, also beside long histories
graph  the exact neighbour graph against `implicit` and `sparse_dot_topn`

Needs Linux, two cores, h2load and the `bench` extra.
"""

from itertools import product
from pathlib import Path

from alsobought.bench.plan import DRAWS
from alsobought.engine.recommender import Recommender
from tests.benchmarks.speed_engine import auto_against_modes, graph_against_peers
from tests.benchmarks.speed_index import against_peers
from tests.benchmarks.speed_peers import EMBEDDINGS, LIBRARIES
from tests.benchmarks.speed_results import base_parser, record
from tests.benchmarks.speed_wire import grpc_rows, http_rows, page_mix

PARTS = {
    "index": against_peers,
    "auto": auto_against_modes,
    "grpc": grpc_rows,
    "http": http_rows,
    "mix": page_mix,
    "graph": graph_against_peers,
}
PEERS = [f"{embedding}+{library}" for embedding, library in product(EMBEDDINGS, LIBRARIES)]
# The rest add minutes and little news.
USUAL_PEERS = [
    *(f"svd+{library}" for library in LIBRARIES),
    *(f"svd-dot+{library}" for library in ("hnswlib", "scann", "faiss-fastscan")),
    *(f"ours+{library}" for library in ("hnswlib", "scann", "faiss-ivfpq", "balltree")),
]


def main():
    parser = base_parser(__doc__, PARTS)
    add = parser.add_argument
    add("--store", type=Path, required=True)
    add("--title", help="for the plots; by default the store's name")
    add(
        "--peers",
        nargs="+",
        choices=PEERS,
        default=USUAL_PEERS,
        metavar="EMBEDDING+LIBRARY",
        help=f"of {', '.join(EMBEDDINGS)} + {', '.join(LIBRARIES)}",
    )
    add("--draw", choices=DRAWS, default="traffic")
    add("--queries", type=int, default=500, help="for each recall, and each pass in process")
    add("--time-scale", type=float, default=1, help="multiplies the length of every trial")
    add("--cache", type=int, default=0, help="shelves that our server remembers")
    add("--repeats", type=int, default=3)
    add("--graph-repeats", type=int, default=1)
    add("--depth", type=int, help="of the graph; by default the store's")
    options = parser.parse_args()
    options.title = options.title or options.store.name
    for folder in (options.scratch, options.out.parent):
        folder.mkdir(parents=True, exist_ok=True)
    recommender = Recommender(options.store)
    recommender.warm_up()
    for part in options.only:
        record(options, part, PARTS[part](options, recommender))


if __name__ == "__main__":
    main()
