"""`record` and `audit` trust what the SDKs trust."""

import asyncio
import ssl

import pytest
import truststore

from llmsim import Simulator
from llmsim.client.connection import Target, UnreachableError, send_request


@pytest.fixture
def server(monkeypatch):
    monkeypatch.delenv("SSL_CERT_FILE", raising=False)
    monkeypatch.delenv("SSL_CERT_DIR", raising=False)
    with Simulator(tls=True) as simulator:
        yield simulator


def status_from(url):
    async def ask():
        async with send_request(Target(url), "GET", "/health", [], b"") as connection:
            return (await connection.finish()).status

    return asyncio.run(ask())


def test_the_systems_store_is_asked(server, monkeypatch):
    """A test cannot add to the real store, so this one stands in for the system."""
    assert isinstance(Target(server.url).tls_context, truststore.SSLContext)
    monkeypatch.setattr(truststore, "SSLContext", lambda _: ssl.create_default_context(cafile=server.ca_file))
    assert status_from(server.url) == 200


def test_an_unknown_authority_is_refused_with_the_way_to_trust_it(server, monkeypatch):
    with pytest.raises(UnreachableError, match="name its certificate in SSL_CERT_FILE"):
        status_from(server.url)
    monkeypatch.setenv("SSL_CERT_FILE", str(server.ca_file))
    assert status_from(server.url) == 200


def test_a_file_of_roots_that_is_missing_is_named(server, monkeypatch, tmp_path):
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "none.pem"))
    with pytest.raises(UnreachableError, match=r"cannot read SSL_CERT_FILE, .*none\.pem: No such file"):
        status_from(server.url)
