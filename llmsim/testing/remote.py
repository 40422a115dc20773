"""A server elsewhere, such as a sidecar, driven over its control routes."""

import json
import ssl
import threading
from copy import copy
from http.client import HTTPConnection, HTTPException, HTTPSConnection
from math import inf
from os import PathLike
from pathlib import Path
from typing import Any, Self
from urllib.parse import quote, urlencode, urlsplit

from llmsim import limits
from llmsim.realtime import monotonic
from llmsim.scenario.library import ScenarioSource, on_disk
from llmsim.scenario.mistakes import Mistake, ScenarioError
from llmsim.scenario.nodes import Unreadable, from_python
from llmsim.server.certificates import read_certificates
from llmsim.testing.controls import Controls, Responding, error_for
from llmsim.testing.keys import Duration, Rule
from llmsim.testing.trust import FilePath, client_context
from llmsim.values import seconds
from llmsim.wire.outage import OutageMode

_PATIENCE = 30.0  # Seconds, beyond the timeout of a wait.
_KNOCK = 0.02  # Seconds between two tries of a port that refuses.
_WRONG_NAME = (62, 64)  # OpenSSL's codes for a host name and for an address.
_NOT_TLS = ("WRONG_VERSION_NUMBER", "RECORD_LAYER_FAILURE")


class RemoteSimulator(Controls):
    """`url` is the server's root, or a space's: `http://localhost:8000/s/mine`."""

    def __init__(self, url: str, token: str | None = None, *, ca_file: FilePath | None = None) -> None:
        """`ca_file` has the certificate to trust, if an https server's is not trusted already."""
        self._url = url.rstrip("/")
        parts = urlsplit(self._url)
        self._headers = {"x-llmsim-token": token.encode()} if token else {}
        if parts.scheme not in ("http", "https") or not parts.hostname:
            raise ValueError(f"llmsim: {url!r} is not a URL: write it as http://localhost:8000")
        if parts.path.endswith("/v1") and not parts.path.endswith("/s/v1"):
            raise ValueError(f"llmsim: give the server's root, {self._url.removesuffix('/v1')}, without /v1")
        if ca_file is not None and parts.scheme != "https":
            raise ValueError(f"llmsim: there is a certificate to trust, but {self._url} is not https")
        self._trusted = None if ca_file is None else read_certificates(Path(ca_file))
        self._context = None if self._trusted is None else client_context(self._trusted)
        self._refuses_until = -inf

    @classmethod
    def _of(cls, server: Controls) -> Self:
        """A server of this process. It is driven even if its certificate is one that clients must refuse."""
        remote = cls(server.url)
        remote._trusted = server._authority()
        if remote._trusted is not None:
            remote._context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
            remote._context.check_hostname, remote._context.verify_mode = False, ssl.CERT_NONE
        return remote

    def _space(self, name: str) -> Self:
        space = copy(self)
        space._url = f"{self._url}/s/{quote(name, safe='')}"
        return space

    def _authority(self) -> str | None:
        return self._trusted

    @property
    def url(self) -> str:
        return self._url

    def __enter__(self) -> "RemoteSimulator":
        return self

    def __exit__(self, *_: object) -> None:
        pass

    def down(self, mode: OutageMode, duration: Duration | None = None) -> None:
        """Begin an outage. `refuse` needs a duration, since no control can reach a port that refuses."""
        __tracebackhide__ = True
        super().down(mode, duration)
        if mode == "refuse":
            self._refuses_until = monotonic() + seconds(duration)

    def up(self) -> None:
        """End an outage, and revive an engine that is dead. It waits out a `refuse` that `down` began."""
        while monotonic() < self._refuses_until + _PATIENCE:
            try:
                super().up()
            except ConnectionError:
                threading.Event().wait(_KNOCK)  # The test may have mocked `time.sleep`.
            else:
                self._refuses_until = -inf
                return
        super().up()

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
        parts, wait = urlsplit(self._url), query.get("timeout")
        patience = _PATIENCE + (min(max(0, wait), limits.SECONDS) if isinstance(wait, int | float) else 0)
        connection = (
            HTTPSConnection(parts.netloc, timeout=patience, context=self._context)
            if parts.scheme == "https"
            else HTTPConnection(parts.netloc, timeout=patience)
        )
        target = quote(parts.path, safe="/%") + quote(path) + (f"?{urlencode(query)}" if query else "")
        try:
            connection.request(method, target, _encoded(body), self._headers)
            response = connection.getresponse()
            status, data = response.status, response.read()
        except (OSError, HTTPException) as error:
            raise ConnectionError(f"llmsim: cannot reach {self._url}: {_explained(error)}") from None
        finally:
            connection.close()
        try:
            answer = json.loads(data)
        except ValueError:
            answer = None
        if status == 400 and answer is None and b"https://" in data:
            raise ConnectionError(f"llmsim: {self._url} speaks TLS: write it with https://")
        if not isinstance(answer, dict) or not (status == 200 or isinstance(answer.get("error"), str)):
            raise ConnectionError(f"llmsim: {self._url} is no llmsim server: {method} {path} gave {status}")
        if "mistakes" in answer:
            raise ScenarioError.of_lines(answer["mistakes"])
        if status != 200:
            raise error_for(status, answer["error"])
        return answer


def _explained(error: Exception) -> str:
    if isinstance(error, ssl.SSLCertVerificationError):
        if error.verify_code in _WRONG_NAME:
            return f"{error.verify_message} Start the server with that name in --tls-name."
        return (
            f"its certificate is not trusted ({error.verify_message}). Give the file that this run of the "
            "server wrote to --tls-ca as ca_file=, or to pytest as --llmsim-ca."
        )
    if isinstance(error, ssl.SSLError) and error.reason in _NOT_TLS:
        return "it does not speak TLS. Write it with http://, or start the server with --tls."
    return str(error)


def _encoded(body: Any) -> bytes:
    if isinstance(body, bytes):
        return body
    try:
        return json.dumps(from_python(body).data()).encode()
    except Unreadable as error:
        raise ScenarioError("scenario", [Mistake(0, error.mistake.message)]) from None
