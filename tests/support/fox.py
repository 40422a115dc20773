"""A scenario of ten known tokens, for tests of what is laid over a reply."""

import pytest

from tests.support.client import asking, fetch

FOX = "The quick brown fox jumps over the lazy dog."
FIVE = "The quick brown fox jumps"


@pytest.fixture
def ask(llmsim):
    """Load the scenario with these faults and keys, and fetch its reply."""

    def ask(*faults, protocol="chat", stream=True, request=None, **keys):
        llmsim.load({"text": FOX, "faults": list(faults), **keys})
        return fetch(llmsim.url, *asking(protocol, stream, 64, **(request or {})))

    return ask
