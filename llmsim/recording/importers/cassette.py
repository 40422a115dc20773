"""Cassettes of VCR.py and pytest-recording. Those of Ruby's VCR, Betamax and go-vcr differ in a few names."""

from base64 import b64decode
from typing import Any

import yaml

from llmsim import jsonio
from llmsim.client.response import Received
from llmsim.recording.capture import Asked, Capture
from llmsim.recording.importers.entries import checked_status, is_api_call, read_entries, request_of
from llmsim.recording.importers.saved import Note, NotSaved, as_bytes, saved_response
from llmsim.wire.http import HeaderList


class _Loader(getattr(yaml, "CSafeLoader", yaml.SafeLoader)):  # type: ignore[misc]
    """Reads a Python object as the plain data that it was made from. No code is imported or run."""

    def construct_python(self, kind: str, node: yaml.Node) -> Any:
        if isinstance(node, yaml.ScalarNode):
            return self.construct_scalar(node)
        if isinstance(node, yaml.SequenceNode):
            made_from = self.construct_sequence(node, deep=True)
        else:
            fields = self.construct_mapping(node, deep=True)
            made_from = fields.get("args") or fields.get("state") or fields.get("dictitems") or fields
        if kind == "tuple" or not isinstance(made_from, list) or not made_from:
            return made_from
        if kind.endswith(".bytearray") and isinstance(made_from[0], str):
            return made_from[0].encode("latin-1")
        return made_from[0]  # The content of a BytesIO, an iterator or a subclass of str.


_Loader.add_multi_constructor("tag:yaml.org,2002:python/", _Loader.construct_python)
_Loader.add_constructor("tag:yaml.org,2002:python/bytes", _Loader.construct_yaml_binary)
_Loader.add_constructor("!binary", _Loader.construct_yaml_binary)  # Ruby's.


def load_yaml(text: str) -> Any:
    try:
        return yaml.load(text, _Loader)
    except yaml.MarkedYAMLError as error:  # Its own words would show the line, which may hold a key.
        line = f" in line {error.problem_mark.line + 1}" if error.problem_mark else ""
        cause = f"{line}: {error.problem}"
    except yaml.reader.ReaderError as error:
        cause = f": {error.reason}"
    except UnicodeError:
        cause = ": it is not saved as UTF-8"
    except (ValueError, LookupError, AttributeError, TypeError, RecursionError):
        cause = ": a value does not fit its type"
    raise ValueError(f"this looks like a cassette, and is not YAML{cause}")


def read_cassette(interactions: Any, note: Note) -> list[Capture]:
    numbered = enumerate(interactions if isinstance(interactions, list) else (), 1)
    return read_entries(numbered, _request, _response, "cassette", note)


def _request(interaction: dict[str, Any]) -> Asked:
    request = interaction["request"]
    url = request.get("url") or request["uri"]
    return request_of(_text(request["method"]), _text(url), _headers(request), _body(request) or b"")


def _response(interaction: dict[str, Any], asked: Asked, note: Note) -> Received | None:
    response = interaction["response"]
    headers, measured = _headers(response), asked.method != "HEAD"
    if not is_api_call(asked.method, Received(headers=headers).header("content-type")):
        return None
    # Before version 6, VCR.py saved the responses of httpx with `status_code` and `content`.
    status = checked_status(response.get("status_code") or response.get("code") or response["status"]["code"])
    if (body := _body(response)) is None and measured and status < 300 and status != 204:
        raise NotSaved("its response has no body in the file")
    if "parsed_body" in response:
        note("The body was saved parsed, so its spacing is not the server's.")
        headers = [(name, value) for name, value in headers if name.lower() != "content-length"]
    return saved_response(status, headers, body or b"", note, measured)


def _body(message: dict[str, Any]) -> bytes | None:
    """`parsed_body` is what serialisers write that keep JSON readable."""
    if "parsed_body" in message:
        return jsonio.dumps(message["parsed_body"])
    body = message.get("body", message.get("content"))
    if isinstance(body, dict) and body.keys() <= {"string", "base64_string", "encoding"}:
        body = b64decode(body["base64_string"]) if body.get("base64_string") else body.get("string")
    if isinstance(body, dict):  # What aiohttp was given as `json`.
        return jsonio.dumps(body)
    return None if body is None else b"".join(map(_bytes, body if isinstance(body, list) else [body]))


def _headers(message: dict[str, Any]) -> HeaderList:
    """A header that was filtered may be there with no value."""
    return [
        (_text(name), _text(one))
        for name, values in (message.get("headers") or {}).items()
        for one in (values if isinstance(values, list) else [values])
        if one is not None
    ]


def _bytes(value: Any) -> bytes:
    if not isinstance(value, str | bytes):
        raise TypeError(f"a body is a {type(value).__name__}, not text or bytes")
    return value if isinstance(value, bytes) else as_bytes(value)


def _text(value: Any) -> str:
    return value.decode("utf-8", "replace") if isinstance(value, bytes) else str(value)
