"""The servers that ours is held against: `python -m tests.benchmarks.speed_servers NAME`.

Each prints its loopback addresses on one line once it listens.
"""

import json
import socket
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

EMPTY_METHOD = "/bench.Empty/Call"
EMPTY_THREADS = (1, 2, 4, 8)


def empty_grpc():
    """grpcio with a handler that parses nothing and returns nothing, at several pool sizes."""
    import grpc

    handler = grpc.unary_unary_rpc_method_handler(lambda request, context: b"")
    service = grpc.method_handlers_generic_handler("bench.Empty", {"Call": handler})
    servers = [grpc.server(ThreadPoolExecutor(threads), [service]) for threads in EMPTY_THREADS]
    ports = [server.add_insecure_port("127.0.0.1:0") for server in servers]
    for server in servers:
        server.start()
    print(*(f"127.0.0.1:{port}" for port in ports), flush=True)
    servers[0].wait_for_termination()


def empty_http():
    async def app(scope, receive, send):
        headers = [(b"content-length", b"2")]
        await send({"type": "http.response.start", "status": 200, "headers": headers})
        await send({"type": "http.response.body", "body": b"{}"})

    _run_uvicorn(app)


def fit_implicit(folder, store):
    from implicit.nearest_neighbours import CosineRecommender

    from alsobought.store.folder import Store
    from tests.benchmarks.speed_peers import item_groups

    contents = Store(store).open_live().contents
    model = CosineRecommender(K=20)
    model.fit(item_groups(contents.relations["similar"].vectors).T.tocsr(), show_progress=False)
    model.save(folder / "model.npz")
    (folder / "ids.json").write_text(json.dumps(contents.catalog.items["item_id"].tolist()))


def implicit_fastapi(folder):
    """The quick way to write it: stored neighbours, a coroutine, and no response model."""
    from fastapi import FastAPI
    from fastapi.responses import JSONResponse
    from implicit.nearest_neighbours import CosineRecommender

    model = CosineRecommender.load(Path(folder) / "model.npz")
    ids = json.loads((Path(folder) / "ids.json").read_text())
    rows = {item_id: row for row, item_id in enumerate(ids)}
    app = FastAPI()

    @app.get("/v1/similar")
    async def similar(item_id: str, k: int = 10):
        row = rows[item_id]
        found, scores = model.similar_items(row, k + 1)
        pairs = zip(found.tolist(), scores.tolist(), strict=True)
        items = [{"item_id": ids[other], "score": score} for other, score in pairs if other != row]
        return JSONResponse({"items": items[:k]})

    _run_uvicorn(app)


def _run_uvicorn(app):
    import uvicorn

    port = socket.create_server(("127.0.0.1", 0))
    port.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    print(f"127.0.0.1:{port.getsockname()[1]}", flush=True)
    quiet = {"access_log": False, "log_level": "warning", "server_header": False}
    config = uvicorn.Config(app, http="httptools", lifespan="off", proxy_headers=False, **quiet)
    uvicorn.Server(config).run([port])


if __name__ == "__main__":
    servers = {server.__name__: server for server in (empty_grpc, empty_http, implicit_fastapi)}
    servers[sys.argv[1]](*sys.argv[2:])
