"""Fixtures for the four pairings of an HTTP version with TLS or none."""

import pytest

from llmsim import Simulator


@pytest.fixture(scope="module", params=[False, True], ids=["plain", "tls"])
def _plain_or_tls(request):
    with Simulator(tls=request.param) as simulator:
        yield simulator


@pytest.fixture
def simulator(_plain_or_tls, caplog):
    """A Simulator, plain and with TLS, that must log no error."""
    _plain_or_tls.load({})
    _plain_or_tls.reset()
    yield _plain_or_tls
    assert [one.getMessage() for one in caplog.get_records("call") if one.levelname == "ERROR"] == []


@pytest.fixture(params=["1.1", "2"])
def http_version(request):
    return request.param
