import logging
import os
import uuid

import fsspec
import pytest
from moto.server import ThreadedMotoServer

from alsobought.store.folder import Store


@pytest.fixture(scope="session")
def s3_endpoint():
    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    server = ThreadedMotoServer("127.0.0.1", port=0, verbose=False)
    server.start()
    yield f"http://127.0.0.1:{server.get_host_and_port()[1]}"
    server.stop()


@pytest.fixture
def s3(s3_endpoint, monkeypatch, tmp_path):
    """A file system on the loopback server. Child processes are pinned to it too."""
    for name in list(os.environ):
        if name.startswith(("AWS_", "FSSPEC_")) or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    for name, value in {
        "AWS_ENDPOINT_URL": s3_endpoint,
        "AWS_ACCESS_KEY_ID": "dummy",
        "AWS_SECRET_ACCESS_KEY": "dummy",
        "AWS_DEFAULT_REGION": "eu-west-1",
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_CONFIG_FILE": os.devnull,
        "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
        "FSSPEC_CONFIG_DIR": str(tmp_path / "no-settings"),
        "ALSOBOUGHT_CACHE": str(tmp_path / "cache"),
    }.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setitem(fsspec.config.conf, "s3", {})
    files = fsspec.filesystem("s3", use_listings_cache=False, skip_instance_cache=True)
    assert files.s3.meta.endpoint_url == s3_endpoint
    return files


@pytest.fixture
def bucket(s3):
    name = uuid.uuid4().hex
    s3.mkdir(name, region_name="eu-west-1")
    return f"s3://{name}"


@pytest.fixture(params=["folder", "s3"])
def store(request, tmp_path):
    remote = request.param == "s3"
    return Store(f"{request.getfixturevalue('bucket')}/shop" if remote else tmp_path / "shop")


@pytest.fixture
def folder_store(tmp_path):
    return Store(tmp_path / "shop")
