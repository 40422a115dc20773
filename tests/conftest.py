import pytest
from hypothesis import HealthCheck, settings

pytest.register_assert_rewrite("tests.support")

from tests.support.fox import ask  # noqa: E402, F401
from tests.support.pairings import _plain_or_tls, http_version, simulator  # noqa: E402, F401

# Seeded and quick. For a long search: pytest --hypothesis-profile=long
_COMMON = {"deadline": None, "database": None, "suppress_health_check": list(HealthCheck)}
settings.register_profile("long", max_examples=5000, **_COMMON)
settings.register_profile("quick", max_examples=100, derandomize=True, **_COMMON)
settings.load_profile("quick")
