"""`alsobought serve` as a real process."""

import os
import re
import signal
import subprocess
import sys
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
import pytest

from alsobought.client import Client, UnavailableError
from tests.server.harness import BEARER, ITEM, KEY, PATIENCE, USER, wait_until

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="finds workers through /proc")


@contextmanager
def serve(store, *options):
    command = [Path(sys.executable).with_name("alsobought"), "serve", "--store", store, *options]
    with subprocess.Popen(
        [*command, "--grpc", "127.0.0.1:0", "--http", "127.0.0.1:0"],
        env=os.environ | {"ALSOBOUGHT_API_KEY": KEY},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
    ) as process:
        try:
            yield process
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def announced_addresses(process):
    lines = "".join(process.stdout.readline() for _ in range(3))
    assert lines, process.stderr.read()
    return re.findall(r"127\.0\.0\.1:\d+", lines)


def worker_ids(process):
    children = Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split()
    return [
        int(id_) for id_ in children if "spawn_main" in Path(f"/proc/{id_}/cmdline").read_text()
    ]


def answers(address):
    with Client(address, retries=0) as client:
        try:
            return bool(client.similar(ITEM).items)
        except UnavailableError:
            return False


@pytest.mark.parametrize(
    ("workers", "stop"), [("1", signal.SIGTERM), ("2", signal.SIGINT)], ids=["alone", "workers"]
)
def test_it_serves_on_the_printed_addresses_and_stops_quietly(shop_store, workers, stop):
    with serve(shop_store, "--workers", workers) as process:
        grpc_address, http_address = announced_addresses(process)
        assert answers(grpc_address)
        history = f"http://{http_address}/v1/user?user_id={USER}"
        assert httpx.get(history, trust_env=False).status_code == 403
        assert httpx.get(history, headers=BEARER, trust_env=False).status_code == 200

        os.killpg(process.pid, stop)

        assert process.communicate(timeout=PATIENCE) == ("", "")
        assert process.returncode == 0


def test_dead_workers_are_replaced_and_none_outlives_its_supervisor(shop_store):
    with serve(shop_store, "--workers", "2") as process:
        grpc_address, _ = announced_addresses(process)
        first_workers = worker_ids(process)
        assert len(first_workers) == 2

        for worker in first_workers:
            os.kill(worker, signal.SIGKILL)
            assert "exited with code -9" in process.stderr.readline()
        wait_until(lambda: answers(grpc_address))
        assert len(set(worker_ids(process)) - set(first_workers)) == 2

        process.kill()
        # The pipes stay open for as long as any worker lives.
        assert process.communicate(timeout=PATIENCE) == ("", "")


def test_workers_report_a_missing_store_once_and_plainly(tmp_path):
    with serve(tmp_path / "absent", "--workers", "2") as process:
        output, errors = process.communicate(timeout=PATIENCE)
    assert process.returncode != 0
    assert output == ""
    assert "absent" in errors
    assert "Traceback" not in errors
