"""The environment variables that keep a test's clients away from the real APIs."""

import os
from urllib.parse import urlsplit

from llmsim.protocols.registry import client_env

_DUMMY_KEY = "llmsim-dummy-key"


def environment_for(url: str) -> dict[str, str | None]:
    """Those that are None must be unset."""
    variables = client_env(url, _DUMMY_KEY)
    # Also with no proxy variable: on macOS and Windows, clients would otherwise use the system's proxy.
    direct = (os.environ.get("no_proxy") or os.environ.get("NO_PROXY") or "").split(",")
    if direct != ["*"]:
        hosts = dict.fromkeys(filter(None, [*direct, urlsplit(url).hostname]))
        variables["no_proxy"] = variables["NO_PROXY"] = ",".join(hosts)
    return variables


class Pointing:
    """The variables, set in this process until `undo`."""

    def __init__(self, url: str) -> None:
        self._ours = environment_for(url)
        found = {name: os.environ.get(name) for name in self._ours}
        self._before = {name: value for name, value in found.items() if value != self._ours[name]}
        for name in self._before:
            _put(name, self._ours[name])

    def undo(self) -> None:
        """One that someone else has changed meanwhile, such as a fixture of a wider scope, stays theirs."""
        for name, value in self._before.items():
            if os.environ.get(name) == self._ours[name]:
                _put(name, value)


def _put(name: str, value: str | None) -> None:
    if value is None:
        os.environ.pop(name, None)
    else:
        os.environ[name] = value
