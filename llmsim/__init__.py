"""A scriptable fake LLM inference server for tests.

The names in `__all__` are the whole public Python surface. They load on first use, so that a pytest run
which never touches llmsim pays for neither aiohttp nor pydantic.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from llmsim import realtime  # noqa: F401 - Before any test can freeze the clock.

if TYPE_CHECKING:
    from llmsim.journal import Exchange, Request
    from llmsim.partial import Partial
    from llmsim.scenario.mistakes import ScenarioError
    from llmsim.scenario.schema import Scenario
    from llmsim.server.app import create_app
    from llmsim.testing.remote import RemoteSimulator
    from llmsim.testing.simulator import Simulator

__version__ = "0.1.0"
__all__ = [
    "Exchange",
    "Partial",
    "RemoteSimulator",
    "Request",
    "Scenario",
    "ScenarioError",
    "Simulator",
    "create_app",
]

_HOMES = {
    "Exchange": "journal",
    "Partial": "partial",
    "RemoteSimulator": "testing.remote",
    "Request": "journal",
    "Scenario": "scenario.schema",
    "ScenarioError": "scenario.mistakes",
    "Simulator": "testing.simulator",
    "create_app": "server.app",
}

if not TYPE_CHECKING:  # Hidden from type checkers, which would otherwise accept any name.

    def __getattr__(name: str) -> Any:
        if name not in _HOMES:
            raise AttributeError(f"module 'llmsim' has no attribute {name!r}")
        return getattr(import_module(f"llmsim.{_HOMES[name]}"), name)
