"""A channel on which gRPC itself retries."""

import json
from typing import Any

import grpc

from alsobought.errors import ConfigError

MAX_RETRIES = 4
"""gRPC makes five attempts at most."""


def open_channel(address: str, retries: int) -> grpc.Channel:
    if address.startswith(("http://", "https://")):
        raise ConfigError(f"give the server's gRPC address as HOST:PORT, not {address!r}")
    options = {
        "grpc.service_config": json.dumps(_service_config(retries)),
        # Otherwise every client of a process shares one connection, and so one worker.
        "grpc.use_local_subchannel_pool": 1,
        # A batch's answer can pass the default of 4 MiB; the server's limits bound it.
        "grpc.max_receive_message_length": -1,
        # By default a server that has come back can go unnoticed for two minutes.
        "grpc.initial_reconnect_backoff_ms": 100,
        "grpc.max_reconnect_backoff_ms": 1_000,
    }
    return grpc.insecure_channel(address, list(options.items()))


def _service_config(retries: int) -> dict[str, Any]:
    if not 0 <= retries <= MAX_RETRIES:
        raise ConfigError(f"retries must be from 0 to {MAX_RETRIES}")
    policy = {
        "maxAttempts": retries + 1,
        "initialBackoff": "0.1s",
        "maxBackoff": "1s",
        "backoffMultiplier": 2,
        "retryableStatusCodes": ["UNAVAILABLE"],
    }
    return {"methodConfig": [{"name": [{}], "retryPolicy": policy}]} if retries else {}
