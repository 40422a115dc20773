"""Keywords that stand at the end of a description, as in `{minimum: 1, maximum: 9}`.

Anthropic's SDKs move there what that API does not enforce, and then hold the answer to it all the same.
"""

import re
from contextlib import suppress

from llmsim import jsonio
from llmsim.jsonio import Json

_KEY = re.compile(r"(?:^|, )([A-Za-z]{1,20}): ")
_NUMBERS = (
    "minimum maximum exclusiveMinimum exclusiveMaximum multipleOf minLength maxLength minItems maxItems"
)
_TEXTS = ("pattern", "format")
_LONGEST = 1000  # Characters.


def described_keywords(raw: Json) -> Json:
    description = raw.get("description")
    last = description[-_LONGEST:].rpartition("\n\n")[2] if isinstance(description, str) else ""
    if not (last.startswith("{") and last.endswith("}")):
        return {}
    pieces = _KEY.split(last[1:-1])
    found: Json = {}
    for key, text in zip(pieces[1::2], pieces[2::2], strict=True):
        if key in _TEXTS and raw.get("type") == "string":  # Python's SDK leaves the quotes out.
            found[key] = jsonio.parsed_or_text(text) if text.startswith('"') else text
        elif key in ("uniqueItems", *_NUMBERS.split()):
            with suppress(ValueError):
                found[key] = jsonio.loads(text.lower().encode("utf-8", "replace"))
    return found
