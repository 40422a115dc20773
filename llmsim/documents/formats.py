"""Strings in the formats that pydantic and zod name. Hosts and addresses are those kept for documentation."""

import re
from base64 import b64encode
from collections.abc import Callable
from datetime import date
from ipaddress import IPv4Address, IPv6Address

from llmsim.documents.effort import Effort
from llmsim.tokens.tokenizer import WORDS

_UUID = "{hex:.8}-{hex:.4}-%s{hex:.3}-a{hex:.3}-{hex:.12}"
_CLOCKS = ("{clock}:{sixty}", "{clock}:{sixty}.000", "{clock}:{sixty}.000000", "{clock}")
_IPV4, _IPV6 = "192.0.2.{byte}", "2001:db8::{byte}"
_NETWORK4, _NETWORK6 = "192.0.2.{eighth}/29", "2001:db8:{byte}::/48"
_URL = ("https://example.com/{name}", "http://example.com/{name}", "https://{name}.example.com")

# The first template is the usual one. The others are for a pattern or a length that rules it out.
TEMPLATES = {
    name: templates
    for names, templates in {
        "date-time": tuple(f"{{date}}T{clock}{zone}" for zone in ("Z", "", "+00:00") for clock in _CLOCKS),
        "date": ("{date}",),
        # zod refuses a time with an offset.
        "time": tuple(clock + zone for zone in ("", "Z") for clock in _CLOCKS),
        "duration time-delta": ("P{byte}D", "PT{byte}M", "PT{byte}S"),
        "email idn-email": ("{name}@example.com", "{name}@a.test"),
        "name-email": ("{name} <user@example.com>",),
        "uri url iri uri-reference iri-reference uri-template": _URL,
        "multi-host-uri": ("postgres://user@example.com/{name}",),
        "hostname idn-hostname": ("{name}.example.com", "{name}.test"),
        "uuid guid": tuple(_UUID % version for version in "47612358"),
        **{f"uuid{version}": (_UUID % version,) for version in "1345678"},
        "ipv4": (_IPV4,),
        "ipv6": (_IPV6, "2001:db8:0:0:0:0:0:{byte}"),
        "ipvanyaddress": (_IPV4, _IPV6),
        "ipv4network cidrv4": (_NETWORK4,),
        "ipv6network cidrv6": (_NETWORK6,),
        "ipvanynetwork": (_NETWORK4, _NETWORK6),
        "ipv4interface": (f"{_IPV4}/24",),
        "ipv6interface": (f"{_IPV6}/64",),
        "ipvanyinterface": (f"{_IPV4}/24", f"{_IPV6}/64"),
        "base64 base64url byte": ("{base64}",),
        "path file-path directory-path json-pointer": ("/{name}",),
        "relative-json-pointer": ("0/{name}",),
        "regex": ("{name}",),
        "json-string": ('"{name}"',),
        "fraction": ("{byte}/7",),
        "decimal": ("{byte}",),
        "zoneinfo": ("UTC",),
        "color": ("#{hex:.6}",),
        "e164 phone": ("+120255501{sixty}",),
        "jwt": ("eyJhbGciOiJIUzI1NiIsInR5cCI6IkpXVCJ9.e30.{hex}",),
        "emoji": ("{emoji}",),
    }.items()
    for name in names.split()
}
_FIELDS: dict[str, Callable[[Effort], object]] = {
    "date": lambda effort: date.fromordinal(date(2024, 1, 1).toordinal() + effort.between(0, 730)),
    "clock": lambda effort: f"{effort.between(0, 23):02}:{effort.between(0, 59):02}",
    "sixty": lambda effort: f"{effort.between(0, 59):02}",
    "byte": lambda effort: effort.between(1, 254),
    "eighth": lambda effort: 8 * effort.between(0, 31),
    "hex": lambda effort: f"{effort.between(0, 16**12 - 1):012x}",
    "emoji": lambda effort: chr(effort.between(0x1F600, 0x1F60F)),
}


class _Fields:
    def __init__(self, effort: Effort, name: str) -> None:
        self.effort = effort
        self.name = name

    def __getitem__(self, field: str) -> object:
        return self.name if field == "name" else _FIELDS[field](self.effort)


def formatted(template: str, least: int, most: float, effort: Effort) -> str:
    """The template filled in. Its word is stretched or cut to bring the length within the bounds."""
    word = effort.pick(WORDS)
    if template == "{base64}":
        size = int(min(max(len(word), (least + 3) // 4 * 3), min(most, 4 * least + 99) // 4 * 3))
        return b64encode((word * size)[:size].encode()).decode()
    rest = len(template) - len("{name}")
    size = int(max(min(len(word), most - rest), least - rest, 1))
    return template.format_map(_Fields(effort, (word * size)[:size]))


_DATE = r"(?P<date>\d{4}-\d\d-\d\d)"
_TIME = r"([01]\d|2[0-3]):[0-5]\d(:[0-5]\d(\.\d+)?)?(Z|[+-]([01]\d|2[0-3]):[0-5]\d)?"
_HOST = r"([a-zA-Z0-9]++(-++[a-zA-Z0-9]++)*+\.)++[a-zA-Z]{2,}"
_SHAPES = {
    "date": _DATE,
    "time": _TIME,
    "date-time": f"{_DATE}T{_TIME}",
    "duration": r"P(\d+W|(?=.)(\d+Y)?(\d+M)?(\d+D)?(T(?=.)(\d+H)?(\d+M)?(\d+S)?)?)",
    "email": rf"[\w+-]++(\.[\w+-]++)*+@{_HOST}",
    "hostname": _HOST,
    "uri": rf"[a-z][a-z0-9+.-]*+://{_HOST}(:\d{{1,4}})?([/?][\w./?=&~+-]*+)?",
    "uuid": r"(?i)[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}",
    "ipv4": r"(?P<ipv4>.+)",
    "ipv6": r"(?P<ipv6>[^%]+)",
}
_PARSERS: dict[str, Callable[[str], object]] = {
    "date": date.fromisoformat,
    "ipv4": IPv4Address,
    "ipv6": IPv6Address,
}


def may_be(name: str, text: str) -> bool:
    """Whether a text that a pattern gave is in the format. Only the standard's common formats are checked."""
    match = re.fullmatch(_SHAPES.get(name, r"(?s).*"), text, re.ASCII)
    try:
        return match is not None and all(_PARSERS[key](part) for key, part in match.groupdict().items())
    except ValueError:
        return False
