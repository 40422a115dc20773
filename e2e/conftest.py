import os

import pytest

from e2e.installing import NO_TELEMETRY, node_packages


@pytest.fixture(scope="session", autouse=True)
def _no_telemetry():
    os.environ.update(NO_TELEMETRY)


@pytest.fixture(scope="session")
def node_modules():
    return node_packages("node", "openai@7", "playwright-core@1") / "node_modules"
