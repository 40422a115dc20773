"""A server elsewhere, such as a sidecar, driven over its control routes."""

import json
from http.client import HTTPConnection, HTTPException, HTTPSConnection
from os import PathLike
from typing import Any
from urllib.parse import quote, urlencode, urlsplit

from llmsim import limits
from llmsim.scenario.library import ScenarioSource, on_disk
from llmsim.scenario.mistakes import Mistake, ScenarioError
from llmsim.scenario.nodes import Unreadable, from_python
from llmsim.testing.controls import Controls, Responding, error_for
from llmsim.testing.keys import Rule

_PATIENCE = 30.0  # Seconds, beyond the timeout of a wait.


class RemoteSimulator(Controls):
    """`url` is the server's root, or a space's: `http://localhost:8000/s/mine`."""

    def __init__(self, url: str, token: str | None = None) -> None:
        self._url = url.rstrip("/")
        self._parts = urlsplit(self._url)
        self._headers = {"x-llmsim-token": token.encode()} if token else {}
        if self._parts.scheme not in ("http", "https") or not self._parts.hostname:
            raise ValueError(f"llmsim: {url!r} is not a URL: write it as http://localhost:8000")
        if self._parts.path.endswith("/v1") and not self._parts.path.endswith("/s/v1"):
            raise ValueError(f"llmsim: give the server's root, {self._url.removesuffix('/v1')}, without /v1")

    @property
    def url(self) -> str:
        return self._url

    def __enter__(self) -> "RemoteSimulator":
        return self

    def __exit__(self, *_: object) -> None:
        pass

    def _load(self, scenario: ScenarioSource, *, shared: bool) -> None:
        """A file is read here and sent. Any other name is looked up by the server."""
        __tracebackhide__ = True
        if not isinstance(scenario, str | PathLike):
            self._call("PUT", "/_llmsim/scenario", {} if scenario is None else scenario, shared=shared)
        elif (path := on_disk(scenario)) is None:
            self._call("PUT", "/_llmsim/scenario", name=scenario)
        else:
            try:
                self._call("PUT", "/_llmsim/scenario", path.read_bytes(), shared=shared)
            except ScenarioError as error:
                error.lines = [f"{path}{line.removeprefix('scenario')}" for line in error.lines]
                raise

    def _add_callback(self, callback: Responding, keys: Rule) -> None:
        __tracebackhide__ = True
        raise ValueError(
            f"llmsim: a callback is code in this process, and the server at {self._url} cannot call it. "
            "Use reply(when=...) or replies(...), or run the server in this process: a Simulator, or the "
            "fixture without --llmsim-url."
        )

    def _call(self, method: str, path: str, body: Any = b"", **query: object) -> Any:
        __tracebackhide__ = True
        parts, wait = self._parts, query.get("timeout")
        patience = _PATIENCE + (min(max(0, wait), limits.SECONDS) if isinstance(wait, int | float) else 0)
        connection = (HTTPSConnection if parts.scheme == "https" else HTTPConnection)(
            parts.netloc, timeout=patience
        )
        target = quote(parts.path, safe="/%") + quote(path) + (f"?{urlencode(query)}" if query else "")
        try:
            connection.request(method, target, _encoded(body), self._headers)
            response = connection.getresponse()
            status, data = response.status, response.read()
        except (OSError, HTTPException) as error:
            raise ConnectionError(f"llmsim: cannot reach {self._url}: {error}") from None
        finally:
            connection.close()
        try:
            answer = json.loads(data)
        except ValueError:
            answer = None
        if not isinstance(answer, dict) or not (status == 200 or isinstance(answer.get("error"), str)):
            raise ConnectionError(f"llmsim: {self._url} is no llmsim server: {method} {path} gave {status}")
        if "mistakes" in answer:
            raise ScenarioError.of_lines(answer["mistakes"])
        if status != 200:
            raise error_for(status, answer["error"])
        return answer


def _encoded(body: Any) -> bytes:
    if isinstance(body, bytes):
        return body
    try:
        return json.dumps(from_python(body).data()).encode()
    except Unreadable as error:
        raise ScenarioError("scenario", [Mistake(0, error.mistake.message)]) from None
