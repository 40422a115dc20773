"""Where credentials are sent: which names hold one, and which part of the value is secret."""

import re
from base64 import b64decode
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from typing import Any
from urllib.parse import parse_qsl, unquote

from llmsim import jsonio
from llmsim.pipeline.masks import MASK
from llmsim.wire.http import HeaderList, is_credential

# These three read a name in snake case.
_CREDENTIAL = re.compile(
    r"(api|access|auth|secret|private|master|license|subscription)_?keys?(_|$)"
    r"|(api|access|auth|authorization|bearer|refresh|session|security)_?tokens?(_|$)"
    r"|(secret|pass_?(word|wd|phrase)|credential)s?(_|$)"
    r"|(^|_)(authorization|authentication|bearer|jwt|connection_string|client_assertion)$"
)
_LIKELY_CREDENTIAL = re.compile(r"(token|(^|_)(key|auth|cookies?|pwd|pass|pat|creds))(_value|_\d+)?$")
_ORDINARY = re.compile(
    r"(^|_)(eos|bos|eot|pad|unk|sep|mask|stop|start|end|first|last|max|min|num|per|special|decoded|image"
    r"|page|next|continuation|cache|idempotency|public|primary|foreign|partition|sort|routing)_?(token|key)$"
    r"|(^|_)(type|kind|method|mode|scheme|name|user|username|email|description|region|scope|version"
    r"|url|uri|endpoint|host|domain|path|file|env|length|count|at)$"
)
_WORD_EDGE = re.compile(r"[\W_]+|(?<=[a-z\d])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])|(?<=[a-zA-Z])(?=\d)")
_SCHEMA_MAPS = ("properties", "pattern_properties", "defs", "definitions")  # Their keys only name things.
# In what a user or a tool says, a `key` or a `token` is mostly no credential.
_CONVERSATION = ("input", "args", "arguments", "content", "text", "prompt", "output", "response")
_FIGURE = re.compile(r"\d{1,7}(\.\d+)?")
_LOOKS_RANDOM = re.compile(r"(?=.*\d)[\w.+=~-]{16,}")
# The keys of well-known providers, and JSON Web Tokens, are known by their look wherever they stand.
_WELL_KNOWN = re.compile(
    r"(?:(?<![\w+/-])|(?<=\\n))(?:(?:sk|xai|nvapi|pplx)-(?=[\w-]*\d)[\w-]{24,}|(?:hf|gsk|ghp)_[A-Za-z\d]{30,}"
    r"|AIza[\w-]{35}|A[KS]IA[A-Z\d]{16}\b|eyJ[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]+)",
    re.ASCII,
)
# It never ends inside such a key. One search of a whole long text would let no other thread run.
_STRETCH = re.compile(r".{1,32768}[\w.-]*", re.ASCII | re.DOTALL)

_URL = re.compile(r"://[^\s\"'<>`\\]+")
_LOGIN = re.compile(r"(?<=\A://)([^/?#:]*):?([^/?#]*)(?=@)")
_PARAMETER = re.compile(r"(?<=[?&#;])([\w.%-]+)=([^&#;)]*[^&#;).,])")
# The fields of a multipart form, and of JSON that does not parse.
_FIELD = re.compile(
    r'name="([^"\r\n]+)"\r\n(?:[^\r\n]+\r\n){0,4}\r\n([^\r\n]+)|"([\w-]+)"\s*:\s*"([^"\r\n]+)'
)
# Shorter ones, such as `none` and `EMPTY`, are placeholders, and masking them would damage the text.
SHORTEST = 8
_PLACEHOLDERS = re.compile(
    r"anything|whatever|something|placeholder|password|required|undefined|lm-?studio"
    r"|(sk-)?(not|no.key).(needed|used|required)",
    re.IGNORECASE,
)


def is_worth_hiding(credential: str) -> bool:
    return len(credential.strip("*")) >= SHORTEST and not _PLACEHOLDERS.fullmatch(credential)


@lru_cache(1024)
def _snake(name: str) -> str:
    return _WORD_EDGE.sub("_", name).strip("_").lower()


def _names_credential(name: str) -> bool:
    return bool(_CREDENTIAL.search(name) or _LIKELY_CREDENTIAL.search(name)) and not _ORDINARY.search(name)


def is_credential_parameter(name: str) -> bool:
    """Of a query or a form, in which a signature is as good as a key."""
    name = _snake(name)
    return _names_credential(name) or name == "code" or name.rpartition("_")[2] in ("sig", "signature")


def is_credential_header(name: str, value: str) -> bool:
    """Not a figure such as `x-prompt-tokens: 12`, a challenge, or HTTP/2's `:authority`, the host."""
    if _FIGURE.fullmatch(value) or name.startswith(":") or name.lower().endswith("-authenticate"):
        return False
    words = _snake(name)
    is_named = _names_credential(words) or (is_credential(name) and not _ORDINARY.search(words))
    return is_named or value.lower().startswith("bearer ")


def of_request(target: str, headers: HeaderList, body: bytes) -> list[str]:
    """The credentials of a request. `target` is its path and its query."""
    found: list[str] = []
    path, _, query = target.partition("?")
    for name, value in headers:
        if is_credential_header(name, value):
            found += _secret_parts(name, value)
        _in_text(value, found)
    fields, text = parse_qsl(query), body.decode("utf-8", "replace")
    try:
        without_credentials(jsonio.loads(body), found)
    except ValueError:
        fields += parse_qsl(text) + [(a or c, b or d) for a, b, c, d in _FIELD.findall(text)]
    for name, value in fields:
        if is_credential_parameter(name):
            found += _secret_parts(name, value)
        _in_text(value, found)
    texts = [unquote(path), text, *(value for _, value in [*headers, *fields])]
    return found + _well_known_in(" ".join(texts))


def of_response(headers: HeaderList, body: bytes) -> list[str]:
    """The credentials that a response hands out: in a header, at the top of its JSON, or by their look."""
    found = _well_known_in(f"{headers} {body.decode('utf-8', 'replace')}")
    for name, value in headers:
        if _names_credential(_snake(name)):
            found += _secret_parts(name, value.partition(";")[0])
        _in_text(value, found)
    with suppress(ValueError):
        if isinstance(document := jsonio.loads(body), dict):
            without_credentials({k: v for k, v in document.items() if _names_credential(_snake(k))}, found)
    return found


def _well_known_in(text: str) -> list[str]:
    return [key for stretch in _STRETCH.finditer(text) for key in _WELL_KNOWN.findall(text, *stretch.span())]


def without_credentials(
    value: Any, found: list[str], name: str = "", *, secret: bool = False, is_said: bool = False
) -> Any:
    """A JSON value with a mask for each credential that its place gives away. They are added to `found`."""
    if isinstance(value, list):
        return [without_credentials(item, found, name, secret=secret, is_said=is_said) for item in value]
    if isinstance(value, dict):
        is_said |= name in _CONVERSATION
        return {
            key: without_credentials(
                item,
                found,
                _snake(key),
                secret=_is_secret(value, key, name, secret, is_said),
                is_said=is_said,
            )
            for key, item in value.items()
        }
    if secret and value and type(value) in (str, int):
        found += _secret_parts(name, str(value))
        return MASK
    return _in_text(value, found, name) if isinstance(value, str) else value


def _is_secret(parent: dict[str, Any], key: str, parent_name: str, within: bool, is_said: bool) -> bool:
    """`within`: the parent is itself a credential, as `credentials: {...}` is."""
    name, value = _snake(key), parent[key]
    if parent_name in _SCHEMA_MAPS and isinstance(value, dict):
        return False
    if (name, "logprob" in parent) == ("token", True) or (name, "value" in parent) == ("key", True):
        return False
    if within:
        return not _ORDINARY.search(name)
    if name == "value":  # As in a list of headers.
        name = _snake(str(parent.get("name", parent.get("key", ""))))
    if not _names_credential(name):
        return False
    if _CREDENTIAL.search(name):
        return True
    if is_said:
        return isinstance(value, str) and _LOOKS_RANDOM.fullmatch(value) is not None
    return not isinstance(value, int)


def _in_text(text: str, found: list[str], name: str = "") -> str:
    """A text with a mask for each credential in its URLs, and in itself if it is JSON."""

    def login(match: re.Match[str]) -> str:
        found.extend(_login_parts(unquote(match[1]), unquote(match[2])))
        return MASK

    def parameter(match: re.Match[str]) -> str:
        if not is_credential_parameter(match[1]):
            return match[0]
        found.extend(_secret_parts(match[1], match[2]))
        return f"{match[1]}={MASK}"

    if text.lstrip().startswith(("{", "[")):
        with suppress(ValueError):
            known = len(found)
            without_credentials(jsonio.loads(text.encode("utf-8", "replace")), found, name)
            for value in found[known:]:
                text = text.replace(f'"{value}"', f'"{MASK}"')
    return _URL.sub(lambda url: _PARAMETER.sub(parameter, _LOGIN.sub(login, url[0])), text)


def _secret_parts(name: str, value: str) -> Iterator[str]:
    name, (scheme, _, rest) = _snake(name), value.strip().partition(" ")
    if "cookie" in name:
        parts = [cookie.split("=", 1)[-1].strip(' "') for cookie in value.split(";")]
    elif signed := re.match(r"([^/\s]+)(/|%2F)\d{8}\2.*aws4_request", value):  # The rest is a region's name.
        parts = [signed[1]]
    elif scheme.lower() == "basic":
        parts = [rest.strip()]
        with suppress(ValueError):
            user, _, password = b64decode(rest).decode("utf-8", "replace").partition(":")
            parts += _login_parts(user, password)
    elif "auth" in name and (given := re.findall(r'(?<![\w-])([\w-]+)="?([^\s",=][^\s",]*)', rest)):
        secret = [pair for pair in given if is_credential_parameter(pair[0]) or pair[0] == "response"]
        parts = [part for pair in secret for part in _secret_parts(*pair)] or [rest]
    elif rest and ("auth" in name or scheme.lower() in ("bearer", "token")):
        parts = [rest.strip()]
    elif value.lstrip().startswith("{"):  # Such as a service account's file.
        parts = []
        _in_text(value, parts)
        parts = parts or [value]
    else:
        parts = [value.strip()]
    for part in parts:
        yield from dict.fromkeys([part, unquote(part)])


def _login_parts(user: str, password: str) -> list[str]:
    """Some services take the key as the user, with no password or with a letter."""
    return [password, user] if len(password) < 2 or _LOOKS_RANDOM.fullmatch(user) else [password]
