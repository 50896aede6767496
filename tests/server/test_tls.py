import ssl

import httpx
import pytest
import trustme

from alsobought.client import AdminClient, Client, UnavailableError
from alsobought.errors import ConfigError
from alsobought.server.settings import Tls
from tests.server.harness import ADMIN_KEY, ITEM, KEY, PATIENCE, USER, serving


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder, authority = tmp_path_factory.mktemp("tls"), trustme.CA()
    issued = authority.issue_cert("127.0.0.1")
    authority.cert_pem.write_to_path(folder / "authority")
    trustme.CA().cert_pem.write_to_path(folder / "stranger")
    issued.cert_chain_pems[0].write_to_path(folder / "certificate")
    issued.private_key_pem.write_to_path(folder / "key")
    return folder


@pytest.fixture(scope="module")
def secure(engine, files):
    tls = Tls(files / "certificate", files / "key")
    with serving(engine, tls=tls, key=KEY, admin_key=ADMIN_KEY) as server:
        yield server


def test_both_ports_speak_tls(secure, files):
    authority = files / "authority"
    with Client(secure.grpc_address, KEY, PATIENCE, tls=authority) as client:
        assert client.for_user(USER).items
    with AdminClient(secure.grpc_address, ADMIN_KEY, tls=str(authority)) as admin:
        assert admin.status().database_reachable
    url = f"https://{secure.http_address}/v1/similar?item_id={ITEM}"
    trusting = ssl.create_default_context(cafile=authority)
    assert httpx.get(url, verify=trusting, trust_env=False).json()["items"]


def test_plain_text_and_unknown_authorities_fail(secure, files):
    for tls in (False, True, files / "stranger"):
        with (
            Client(secure.grpc_address, retries=0, tls=tls) as client,
            pytest.raises(UnavailableError),
        ):
            client.similar(ITEM)
    with pytest.raises(httpx.TransportError):
        httpx.get(f"http://{secure.http_address}/healthz", trust_env=False)


@pytest.mark.parametrize("names", [("absent", "key"), ("stranger", "key"), ("key", "certificate")])
def test_unusable_files_are_refused(files, names):
    with pytest.raises(ConfigError, match="PEM"):
        Tls(*(files / name for name in names))


def test_the_client_refuses_an_unusable_authority(files):
    with pytest.raises(ConfigError, match="PEM"):
        Client("127.0.0.1:0", tls=files / "key")
