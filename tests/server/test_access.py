import logging

import pytest

from alsobought.client import Client, ServerError
from alsobought.engine.queries import PUBLIC_ACCESS
from alsobought.errors import ConfigError, ForbiddenError
from alsobought.server.access import AccessPolicy
from alsobought.server.addresses import Address
from alsobought.server.settings import ServerSettings
from alsobought.server.status import WrongKeyError
from tests.server.harness import BEARER, ITEM, KEY, USER, BrokenRecommender, http_client, serving

HISTORY = f"/v1/user?user_id={USER}"
ALL_COLUMNS = f"/v1/similar?item_id={ITEM}&columns=*"


@pytest.fixture(scope="module")
def keyless(engine):
    with serving(engine) as server, http_client(server) as http:
        yield server, http


def test_the_key_opens_histories_and_private_columns(http):
    assert http.get(HISTORY).status_code == 403
    assert http.get(HISTORY, headers=BEARER).status_code == 200
    assert "margin" not in http.get(ALL_COLUMNS).json()["items"][0]["columns"]
    assert "margin" in http.get(ALL_COLUMNS, headers=BEARER).json()["items"][0]["columns"]


@pytest.mark.parametrize(
    "header", [b"Bearer wrong", b"Bearer", KEY, f"Basic {KEY}", b"Bearer \xe9"]
)
def test_a_wrong_key_is_refused_even_for_a_public_shelf(http, header):
    response = http.get(ALL_COLUMNS, headers={"authorization": header})
    assert response.status_code == 401
    assert response.headers["www-authenticate"] == "Bearer"


def test_a_key_is_refused_over_grpc_if_wrong_or_if_the_server_has_none(server, keyless):
    for address in (server.grpc_address, keyless[0].grpc_address):
        with Client(address, "wrong") as client, pytest.raises(WrongKeyError):
            client.similar(ITEM)


def test_without_a_key_local_callers_see_histories_but_no_private_columns(keyless):
    server, http = keyless
    with Client(server.grpc_address) as client:
        assert client.for_user(USER).items
        with pytest.raises(ForbiddenError):
            client.similar(ITEM, columns=("margin",))
    assert http.get(HISTORY).status_code == 200
    assert "margin" not in http.get(ALL_COLUMNS).json()["items"][0]["columns"]


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"host": "localhost:8080"}, 200),
        ({"host": "[::1]:8080"}, 200),
        ({"origin": "http://localhost:3000"}, 200),
        ({"host": "shop.example"}, 403),
        ({"host": "127.0.0.1.shop.example"}, 403),
        ({"origin": "https://shop.example"}, 403),
        ({"origin": "http://localhost.shop.example"}, 403),
        ({"origin": "null"}, 403),
        ({"x-forwarded-for": "192.0.2.1"}, 403),
    ],
)
def test_websites_and_proxies_are_not_local(keyless, headers, status):
    _, http = keyless
    assert http.get(HISTORY, headers=headers).status_code == status
    assert http.get(ALL_COLUMNS, headers=headers).status_code == 200


def test_nobody_is_local_once_the_server_listens_beyond_loopback():
    assert Address.resolve("localhost:80").is_loopback
    assert not Address.resolve("0.0.0.0:80").is_loopback
    assert not Address("::", 80).is_loopback
    assert AccessPolicy(None, loopback_only=False).grant(None) == PUBLIC_ACCESS


def test_a_fault_is_logged_without_the_user_or_key_and_kept_from_the_caller(shop_store, caplog):
    caplog.set_level(logging.INFO)
    caplog.set_level(logging.WARNING, "httpx")
    caplog.handler.setLevel(logging.INFO)
    user = "someone@shop.example"
    with (
        serving(BrokenRecommender(shop_store), key=KEY) as server,
        Client(server.grpc_address, KEY) as client,
        http_client(server, headers=BEARER) as http,
    ):
        with pytest.raises(ServerError, match="INTERNAL") as caught:
            client.for_user(user)
        response = http.get("/v1/user", params={"user_id": user})

    assert response.status_code == 500
    assert caplog.text.count("failed with KeyError") == 2
    assert "KeyError" not in response.text + str(caught.value)
    for secret in ("someone", KEY):
        assert secret not in caplog.text + response.text + str(caught.value)


@pytest.mark.parametrize(
    "settings", [{"key": ""}, {"key": "key\n"}, {"cors_origins": ("https://shop.example/",)}]
)
def test_settings_that_could_never_match_are_refused(settings):
    with pytest.raises(ConfigError):
        ServerSettings(**settings)


def test_settings_do_not_print_the_key():
    assert KEY not in repr(ServerSettings(key=KEY))
