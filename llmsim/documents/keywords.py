"""The keywords of JSON Schema, and how to read those that hold a plain value."""

from collections.abc import Callable
from typing import Any

from llmsim.documents.errors import SchemaPlace, malformed
from llmsim.documents.subschemas import TYPES, Subschema, check_range, is_number
from llmsim.jsonio import Json


def text(value: Any, place: SchemaPlace) -> str:
    if not isinstance(value, str):
        raise malformed(place, "expected a string")
    return value


def _flag(value: Any, place: SchemaPlace) -> bool:
    if not isinstance(value, bool):
        raise malformed(place, "expected a boolean")
    return value


def _number(value: Any, place: SchemaPlace) -> Any:
    if not is_number(value):
        raise malformed(place, "expected a number")
    check_range(place, value)
    return value


def _positive(value: Any, place: SchemaPlace) -> Any:
    if _number(value, place) <= 0:
        raise malformed(place, "expected a number above 0")
    return value


def _count(value: Any, place: SchemaPlace) -> int:
    if _number(value, place) < 0 or value != int(value):
        raise malformed(place, "expected a whole number, 0 or more")
    return int(value)


def _types(value: Any, place: SchemaPlace) -> list[str]:
    names = value if isinstance(value, list) else [value]
    if not 0 < len(names) <= 2 * len(TYPES) or not all(name in TYPES for name in names):
        raise malformed(place, "expected the name of a JSON type, or an array of them")
    return [*names, "integer"] if "number" in names else names


PLAIN: dict[str, tuple[str, Callable[[Any, SchemaPlace], Any]]] = {
    "type": ("types", _types),
    "minimum": ("minimum", _number),
    "maximum": ("maximum", _number),
    "multipleOf": ("multiple_of", _positive),
    "minLength": ("min_length", _count),
    "maxLength": ("max_length", _count),
    "minItems": ("min_items", _count),
    "maxItems": ("max_items", _count),
    "uniqueItems": ("unique", _flag),
    "minContains": ("min_contains", _count),
    "maxContains": ("max_contains", _count),
    "minProperties": ("min_properties", _count),
    "maxProperties": ("max_properties", _count),
}
ONE_SCHEMA = {
    "not": "negated",
    "items": "items",
    "contains": "contains",
    "additionalProperties": "additional",
    "unevaluatedProperties": "unevaluated",
    "propertyNames": "names",
}
_BY_TYPE = {
    "number": "minimum maximum exclusiveMinimum exclusiveMaximum multipleOf",
    "string": "minLength maxLength pattern",
    "array": "items prefixItems minItems maxItems uniqueItems contains",
    "object": "properties required additionalProperties patternProperties propertyNames minProperties "
    "maxProperties dependentRequired",
}
HINTS = {key: name for name, keys in _BY_TYPE.items() for key in keys.split()}
_REFUSED = ("unevaluatedItems", "dependentSchemas", "dependencies", "$dynamicRef", "$recursiveRef")
VALIDATING = {
    *PLAIN,
    *ONE_SCHEMA,
    *HINTS,
    *_REFUSED,
    "enum",
    "const",
    "$ref",
    "allOf",
    "anyOf",
    "oneOf",
    "if",
}


def read_exclusive(schema: Subschema, key: str, raw: Json) -> None:
    """An exclusive bound is a number, or in draft 4 a boolean that says so of the plain bound."""
    name, plain = ("above", "minimum") if key == "exclusiveMinimum" else ("below", "maximum")
    if raw[key] is True and plain in raw:
        setattr(schema, name, _number(raw[plain], (schema.place, plain)))
    elif not isinstance(raw[key], bool):
        setattr(schema, name, _number(raw[key], (schema.place, key)))


def read_annotations(schema: Subschema, raw: Json) -> None:
    """Those that validate nothing, but say what the application's own parser will want."""
    name = raw.get("format", raw.get("contentEncoding"))
    if isinstance(name, str):
        schema.format = name
    discriminator = raw.get("discriminator")
    if isinstance(discriminator, dict) and isinstance(discriminator.get("propertyName"), str):
        schema.discriminator = discriminator["propertyName"]
