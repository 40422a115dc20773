"""A record's request with asterisks in place of its credentials, for what people read and pass on."""

import re
from typing import Any
from urllib.parse import quote, unquote_plus

from llmsim import jsonio
from llmsim.caching import cached_property
from llmsim.pipeline.credentials import (
    is_credential_header,
    is_credential_parameter,
    is_worth_hiding,
    of_request,
    without_credentials,
)
from llmsim.pipeline.masks import MASK
from llmsim.server.journal.record import Record
from llmsim.server.journal.request import headers_of
from llmsim.wire.http import HeaderList

_SCHEME = re.compile(r"(bearer|basic) ", re.IGNORECASE)


class MaskedRequest:
    def __init__(self, record: Record, body: bytes | None = None) -> None:
        """`body` stands in for the request's, where only a part of that is shown."""
        self._record, self._headers = record, headers_of(record)
        self._path = quote(record.path) if record.raw_path is None else record.raw_path
        self._body = record.body if body is None else body
        self._found = {*of_request(f"{self._path}?{record.query}", self._headers, self._body)} - {""}
        self._spellings = sorted(
            {one for value in filter(is_worth_hiding, self._found) for one in _spellings(value)},
            key=len,
            reverse=True,
        )

    def hide(self, value: Any) -> Any:
        """A text or a JSON value, without the credentials of the request that it repeats."""
        if isinstance(value, dict):
            return {self.hide(key): self.hide(item) for key, item in value.items()}
        if isinstance(value, list):
            return [*map(self.hide, value)]
        for spelling in self._spellings if isinstance(value, str) else ():
            value = value.replace(spelling, MASK)
        return value

    @property
    def target(self) -> str:
        """The path and the query, as they were spelled."""
        query = "&".join(map(_masked_parameter, self._record.query.split("&")))
        return str(self.hide(f"{self._path}?{query}" if query else self._path))

    @property
    def headers(self) -> HeaderList:
        return [(name, self.hide(masked_header(name, value))) for name, value in self._headers]

    @cached_property
    def body(self) -> bytes:
        """One that holds no credential is the same, byte for byte."""
        try:
            given = jsonio.loads(self._body)
        except ValueError:
            text = self.hide(self._body.decode("utf-8", "surrogateescape"))
            for value in self._found:  # One that is too short to hide anywhere, where it is a field's value.
                text = re.sub(rf'(?<=[="\n]){re.escape(value)}(?![^&"\r])', MASK, text)
            return str(text).encode("utf-8", "surrogateescape")
        masked = self.hide(without_credentials(given, []))
        return self._body if masked == given else jsonio.dumps(masked)


def masked_header(name: str, value: str) -> str:
    if not is_credential_header(name, value):
        return str(without_credentials(value, []))
    scheme = _SCHEME.match(value)
    return f"{scheme[0]}{MASK}" if scheme else MASK


def _masked_parameter(parameter: str) -> str:
    name, _, value = parameter.partition("=")
    return f"{name}={MASK}" if value and is_credential_parameter(unquote_plus(name)) else parameter


def _spellings(credential: str) -> list[str]:
    """As it is, in a JSON string, and in a URL."""
    return [credential, jsonio.dumps(credential)[1:-1].decode(), quote(credential, "", errors="replace")]
