"""A server with TLS and a token."""

import asyncio
import ssl
from urllib.error import HTTPError
from urllib.request import HTTPSHandler, ProxyHandler, Request, build_opener

import pytest

from gensearch_cli.main import main
from gensearch_client import AsyncClient, Client, TokenError, UnavailableError
from gensearch_core.errors import InputError
from gensearch_server.config import Config
from tests.server.examples import TINY, TOKEN, ring


@pytest.fixture
def folder(guarded):
    return guarded.log.parent


def test_only_tls_and_a_token_together_allow_another_address(folder):
    tls = {"host": "0.0.0.0", "tls_cert": folder / "cert", "tls_key": folder / "key"}
    assert TOKEN not in repr(Config(folder, **tls, token=TOKEN))
    with pytest.raises(InputError, match="and a token"):
        Config(folder, **tls)
    with pytest.raises(InputError, match="not a PEM certificate"):
        Config(folder, **tls | {"tls_key": folder / "token"}, token=TOKEN)


def test_the_token_opens_every_kind_of_call(guarded, folder, tmp_path):
    async def ask():
        async with AsyncClient(guarded.address, tls=folder / "cert", token=TOKEN) as client:
            return await client.jobs.submit([ring()], "mnist", **TINY)

    with Client(guarded.address, tls=folder / "cert", token=TOKEN) as client:
        (stored,) = client.jobs.fetch(asyncio.run(ask()).id, wait=True)
        assert (
            client.solve(ring(), "mnist", **TINY).label
            == next(client.solve_set([ring()], "mnist", **TINY)).label
            == stored.label
        )
    (tmp_path / "dots.csv").write_text("x,y\n80,40\n80,52\n80,64\n")
    flags = [f"--server={guarded.address}", f"--tls-ca={folder}/cert", f"--token-file={folder}/token"]
    assert main(["solve", f"{tmp_path}/dots.csv", "--model=mnist", "--population=16", *flags]) == 0
    assert TOKEN not in guarded.log.read_text()


@pytest.mark.parametrize("token", [None, TOKEN + "x"])
def test_no_call_works_without_it(guarded, folder, token):
    with Client(guarded.address, tls=folder / "cert", token=token) as client:
        calls = [client.list_models, lambda: client.solve(ring()), lambda: next(client.solve_set([ring()]))]
        for call in (*calls, lambda: client.jobs.submit([ring()]), lambda: client.jobs.delete("1")):
            with pytest.raises(TokenError):
                call()


@pytest.mark.parametrize("tls", [False, True])
def test_a_client_that_does_not_trust_the_certificate_is_told_about_tls(guarded, tls):
    with Client(guarded.address, tls=tls, token=TOKEN) as client, pytest.raises(UnavailableError, match="TLS"):
        client.list_models()


def test_the_client_does_not_send_a_token_in_the_clear(monkeypatch):
    monkeypatch.setattr("gensearch_client.connection.is_loopback", lambda _: False)
    with pytest.raises(InputError, match="unencrypted"):
        Client("127.0.0.1:1", token=TOKEN)


def test_metrics_need_the_token_and_health_does_not(guarded, folder):
    opener = build_opener(ProxyHandler({}), HTTPSHandler(context=ssl.create_default_context(cafile=folder / "cert")))
    url = f"https://{guarded.metrics_address()}/metrics"
    with opener.open(Request(url, headers={"Authorization": f"Bearer {TOKEN}"})) as page:
        assert b"gensearch_workers 1.0" in page.read()
    with pytest.raises(HTTPError, match="401"):
        opener.open(url)
    assert main(["health", f"--state={folder}"]) == 0
