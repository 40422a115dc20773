"""The environment variables that keep a test's clients away from the real APIs."""

import os
from collections.abc import Collection, Mapping
from urllib.parse import urlsplit

from llmsim.dialects.clients import CLIENTS
from llmsim.protocols.registry import client_env
from llmsim.testing.trust import trust_variables

_DUMMY_KEY = "llmsim-dummy-key"


def variables_of(clients: Collection[str | None], url: str) -> dict[str, str | None]:
    """Those of some families of clients. A dialect that has no family of its own adds nothing."""
    families = [CLIENTS[name] for name in CLIENTS if name in clients]
    return {name: value for one in families for name, value in one(url, _DUMMY_KEY, os.environ).items()}


def environment_for(
    url: str, clients: Collection[str | None] = (), authority: str | None = None
) -> dict[str, str | None]:
    """OpenAI's, Anthropic's, those of `clients`, and those that trust `authority`. None means unset."""
    variables = client_env(url, _DUMMY_KEY) | variables_of(clients, url)
    if authority is not None:
        variables |= trust_variables(authority)
    # Also with no proxy variable: on macOS and Windows, clients would otherwise use the system's proxy.
    direct = (os.environ.get("no_proxy") or os.environ.get("NO_PROXY") or "").split(",")
    if direct != ["*"]:
        hosts = dict.fromkeys(filter(None, [*direct, urlsplit(url).hostname]))
        variables["no_proxy"] = variables["NO_PROXY"] = ",".join(hosts)
    return variables


def subprocess_environment(
    url: str, clients: Collection[str | None], authority: str | None
) -> dict[str, str]:
    changed = {**os.environ, **environment_for(url, clients, authority)}
    return {name: value for name, value in changed.items() if value is not None}


class Pointing:
    """Variables, set in this process until `undo`."""

    def __init__(self, variables: Mapping[str, str | None]) -> None:
        self._ours = variables
        found = {name: os.environ.get(name) for name in self._ours}
        self._before = {name: value for name, value in found.items() if value != self._ours[name]}
        for name in self._before:
            _put(name, self._ours[name])

    def undo(self) -> None:
        """One that someone else has changed meanwhile, such as a fixture of a wider scope, stays theirs."""
        for name, value in self._before.items():
            if os.environ.get(name) == self._ours[name]:
                _put(name, value)

    def release(self) -> None:
        """Undo, and leave to a later `undo` only the variables that someone else still has."""
        theirs = {name for name in self._before if os.environ.get(name) != self._ours[name]}
        self.undo()
        self._before = {name: self._before[name] for name in theirs}


def _put(name: str, value: str | None) -> None:
    if value is None:
        os.environ.pop(name, None)
    else:
        os.environ[name] = value
