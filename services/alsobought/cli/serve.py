"""`alsobought serve`."""

import os
from typing import Annotated

import typer

from alsobought.cli.flags import StoreOption
from alsobought.server.settings import KEY_VARIABLE, ServerSettings

_DEFAULTS = ServerSettings()


def serve(
    store: StoreOption,
    grpc: Annotated[
        str, typer.Option(metavar="HOST:PORT", help="Where gRPC listens; port 0 is any free one.")
    ] = _DEFAULTS.grpc,
    http: Annotated[
        str, typer.Option(metavar="HOST:PORT", help="Where HTTP listens; port 0 is any free one.")
    ] = _DEFAULTS.http,
    workers: Annotated[
        int, typer.Option(min=1, metavar="N", help="Processes that share the ports; one a core.")
    ] = 1,
    cors_origin: Annotated[
        list[str] | None,
        typer.Option(metavar="ORIGIN", help="A site whose pages may call HTTP; repeat for more."),
    ] = None,
) -> None:
    """Serve recommendations over gRPC and HTTP.

    Callers who send the key in ALSOBOUGHT_API_KEY see histories and private columns.
    """
    from alsobought.server.process import log_to_stderr

    def announce(grpc_address: str, http_address: str) -> None:
        typer.echo(f"Serving {store}\n  gRPC  {grpc_address}\n  HTTP  http://{http_address}")

    key = os.environ.get(KEY_VARIABLE) or None
    settings = ServerSettings(grpc, http, key, cors_origins=tuple(cors_origin or ()))
    log_to_stderr()
    if workers == 1:
        from alsobought.server.worker import serve_alone

        serve_alone(store, settings, announce)
    else:
        from alsobought.server.supervisor import supervise

        supervise(store, settings, workers, announce)
