"""A schema as the rest of the package sees it: well formed, in one spelling, with references followed."""

import sys
from collections.abc import Mapping, Sequence, Set
from math import inf
from typing import Any

from llmsim.documents.effort import Effort, check_depth
from llmsim.documents.errors import SchemaPlace, malformed, unsupported
from llmsim.documents.patterns.parts import PatternPart

TYPES = ("string", "integer", "number", "boolean", "object", "array", "null")


class Subschema:
    """The defaults demand nothing."""

    blank = False  # It has no keyword that validates.
    never = False
    types: Sequence[str] = TYPES  # With "number" comes "integer".
    hint: str | None = None  # The type that its keywords are about.
    enum: Mapping[str, Any] | None = None  # By fingerprint.
    taken: Set[str] = frozenset()  # Fingerprints that are ruled out.
    size = inf  # About how many values its least document has. Infinite only if none is finite.

    all_of: Sequence["Subschema"] = ()
    any_of: Sequence[Sequence["Subschema"]] = ()  # One of each group.
    one_of: Sequence["Subschema"] = ()
    negated: "Subschema | None" = None

    minimum: float = -inf
    maximum: float = inf
    above: float = -inf
    below: float = inf
    multiple_of: float | None = None

    min_length = 0
    max_length: float = inf
    pattern: PatternPart | None = None
    format: str | None = None
    is_name = False  # Of a property.
    content: "Subschema | None" = None  # Of the JSON in a string.

    min_items = 0
    max_items: float = inf
    prefix: Sequence["Subschema"] = ()
    items: "Subschema | None" = None
    unique = False
    contains: "Subschema | None" = None
    min_contains = 1
    max_contains: float = inf

    min_properties = 0
    max_properties: float = inf
    properties: Mapping[str, "Subschema"] | None = None
    patterned: Sequence[tuple[PatternPart, "Subschema"]] = ()
    additional: "Subschema | None" = None
    unevaluated: "Subschema | None" = None
    names: "Subschema | None" = None
    required: Sequence[str] = ()
    dependent: Mapping[str, Sequence[str]] = {}
    discriminator: str | None = None

    def __init__(self, place: SchemaPlace, **demands: Any) -> None:
        self.place = place
        for name, value in demands.items():
            setattr(self, name, value)

    def branches(self) -> list["Subschema"]:
        """Those that judge the same value as this one, and that the value may meet."""
        return [*self.all_of, *self.one_of, *(branch for group in self.any_of for branch in group)]

    def of_item(self, index: int) -> "Subschema | None":
        return self.prefix[index] if index < len(self.prefix) else self.items


def is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def check_range(place: SchemaPlace, number: float) -> None:
    if not abs(number) <= sys.float_info.max:
        raise unsupported(place, "numbers beyond the range of a double")


def fingerprint(value: Any, place: SchemaPlace, effort: Effort, depth: int = 0) -> str:
    """A text that is the same for values that JSON Schema calls equal."""
    effort.spend(1 + depth // 8)
    check_depth(place, depth)
    if isinstance(value, str):
        effort.spend(len(value) // 8)
        return f"{len(value)}'{value}"
    if value is None or isinstance(value, bool):
        return str(value)
    if is_number(value):
        check_range(place, value)
        text = str(int(value) if value == int(value) else value)
        effort.spend(len(text) // 8)
        return text
    if isinstance(value, list):
        return f"[{','.join([fingerprint(item, place, effort, depth + 1) for item in value])}]"
    if isinstance(value, dict):
        pairs = [fingerprint([key, item], place, effort, depth) for key, item in value.items()]
        return f"{{{','.join(sorted(pairs))}}}"
    raise malformed(place, "expected JSON")
