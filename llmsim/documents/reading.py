"""Reads every subschema that the root can reach, and refuses what is malformed or not supported."""

from collections.abc import Callable
from typing import Any
from urllib.parse import unquote

from llmsim.documents import keywords
from llmsim.documents.described import described_keywords
from llmsim.documents.effort import Effort, check_length
from llmsim.documents.errors import SchemaPlace, malformed, short, unsupported
from llmsim.documents.patterns.parsing import parse_pattern
from llmsim.documents.patterns.parts import PatternPart
from llmsim.documents.sizes import measure, refuse_loops
from llmsim.documents.subschemas import Subschema, fingerprint
from llmsim.jsonio import MISSING, Json, find, pointer_to


def read_schema(schema: Any, effort: Effort, described: list[Json] | None = None) -> Subschema:
    """With `described`, the keywords in descriptions count too, and are added to that list."""
    reader = _Reader(schema, effort, described)
    root = reader.child(schema, ())
    while reader.unread:
        reader.read(*reader.unread.pop())
    if reader.references and reader.inner_id:
        raise unsupported(reader.inner_id, "$id below the root of a schema that has references")
    if reader.references:
        refuse_loops(reader.found, effort)
    measure(reader.found, effort)
    return root


class _Reader:
    def __init__(self, root: Any, effort: Effort, described: list[Json] | None) -> None:
        self.root = root
        self.described = described
        self.effort = effort
        self.found: list[Subschema] = []
        self.unread: list[tuple[Subschema, Json]] = []
        self.references: dict[str, Subschema] = {}
        self.patterns: dict[str, PatternPart] = {}
        self.inner_id: SchemaPlace = ()

    def new(self, place: SchemaPlace, **demands: Any) -> Subschema:
        self.effort.spend(1)
        self.found.append(Subschema(place, **demands))
        return self.found[-1]

    def child(self, raw: Any, place: SchemaPlace) -> Subschema:
        if isinstance(raw, bool):
            return self.new(place, blank=raw, never=not raw)
        if not isinstance(raw, dict):
            raise malformed(place, "expected an object or a boolean")
        schema = self.new(place)
        self.unread.append((schema, raw))
        return schema

    def children(self, raw: Any, place: SchemaPlace, *, least: int = 1) -> list[Subschema]:
        if not isinstance(raw, list) or len(raw) < least:
            raise malformed(place, "expected an array of schemas")
        return [self.child(item, (place, index)) for index, item in enumerate(raw)]

    def named(self, raw: Any, place: SchemaPlace, read: Callable[[Any, SchemaPlace], Any]) -> Json:
        if not isinstance(raw, dict):
            raise malformed(place, "expected an object")
        self.effort.spend(len(raw))
        return {keywords.text(key, place): read(item, (place, key)) for key, item in raw.items()}

    def strings(self, raw: Any, place: SchemaPlace) -> list[str]:
        if not isinstance(raw, list):
            raise malformed(place, "expected an array of strings")
        self.effort.spend(len(raw) // 4)
        return [keywords.text(item, place) for item in raw]

    def pattern(self, raw: Any, place: SchemaPlace) -> PatternPart:
        if keywords.text(raw, place) not in self.patterns:
            check_length(place, len(raw), "characters in a pattern")
            self.effort.spend(5 + 4 * len(raw))
            self.patterns[raw] = parse_pattern(raw, place)
        return self.patterns[raw]

    def reference(self, raw: Any, place: SchemaPlace) -> Subschema:
        self.effort.spend(len(keywords.text(raw, place)) // 16)
        if raw in self.references:
            return self.references[raw]
        if raw not in ("", "#") and not raw.startswith("#/"):
            raise unsupported(place, f'the reference "{short(raw)}", which is no pointer into this schema')
        self.effort.spend(len(raw) // 2)
        target = self.root
        there: SchemaPlace = ()
        for name in unquote(raw).split("/")[1:]:
            self.note_id(target, there)
            key = name.replace("~1", "/").replace("~0", "~")
            target, there = find(target, pointer_to(key)), (there, key)
        if target is MISSING:
            raise malformed(place, f'nothing is at "{short(raw)}"')
        self.references[raw] = self.child(target, there) if there else self.found[0]
        return self.references[raw]

    def note_id(self, raw: Any, place: SchemaPlace) -> None:
        name = raw.get("$id") if place and isinstance(raw, dict) else None
        if isinstance(name, str) and not name.startswith("#"):
            self.inner_id = (place, "$id")

    def read(self, schema: Subschema, raw: Json) -> None:
        self.effort.spend(1 + len(raw) // 2)
        place = schema.place
        self.note_id(raw, place)
        if raw.get("nullable") is True:
            null = self.new(place, types=["null"])
            # zod-to-json-schema's OpenAPI spelling of z.null().
            if raw.get("enum") == ["null"] and "type" not in raw:
                schema.all_of = [null]
            else:
                schema.any_of = [[self.child(raw | {"nullable": False}, place), null]]
            return
        if self.described is not None and (wishes := described_keywords(raw)):
            self.effort.spend(10)
            self.described.append(wishes)
            raw = wishes | raw
        schema.blank = keywords.VALIDATING.isdisjoint(raw)
        for key, value in raw.items():
            if key in keywords.VALIDATING:
                schema.hint = schema.hint or keywords.HINTS.get(key)
                self.keyword(schema, key, value, raw)
        keywords.read_annotations(schema, raw)
        if raw.get("contentMediaType") == "application/json" and "contentEncoding" not in raw:
            schema.content = self.child(raw.get("contentSchema", True), (place, "contentSchema"))

    def keyword(self, schema: Subschema, key: str, value: Any, raw: Json) -> None:
        place = (schema.place, key)
        if key in keywords.PLAIN:
            name, read = keywords.PLAIN[key]
            setattr(schema, name, read(value, place))
        elif key == "properties":
            schema.properties = self.named(value, place, self.child)
        elif key == "required":
            schema.required = self.strings(value, place)
        elif key == "prefixItems" or (key == "items" and isinstance(value, list)):
            if key == "items" and "prefixItems" in raw:
                raise malformed(place, "expected one schema beside prefixItems")
            schema.prefix = self.children(value, place, least=0)
            if key == "items" and "additionalItems" in raw:
                schema.items = self.child(raw["additionalItems"], (schema.place, "additionalItems"))
        elif key in keywords.ONE_SCHEMA:
            setattr(schema, keywords.ONE_SCHEMA[key], self.child(value, place))
        elif key in ("enum", "const"):
            self.enum(schema, value if key == "enum" else [value], place)
        elif key == "$ref":
            schema.all_of = [*schema.all_of, self.reference(value, place)]
        elif key == "allOf":
            schema.all_of = [*schema.all_of, *self.children(value, place)]
        elif key == "anyOf":
            schema.any_of = [*schema.any_of, self.children(value, place)]
        elif key == "oneOf":
            schema.one_of = self.children(value, place)
        elif key == "if":
            schema.any_of = [*schema.any_of, self.outcomes(raw, schema.place)]
        elif key in ("exclusiveMinimum", "exclusiveMaximum"):
            keywords.read_exclusive(schema, key, raw)
        elif key == "pattern":
            schema.pattern = self.pattern(value, place)
        elif key == "patternProperties":
            named = self.named(value, place, self.child)
            schema.patterned = [(self.pattern(text, child.place), child) for text, child in named.items()]
        elif key == "dependentRequired":
            schema.dependent = self.named(value, place, self.strings)
        else:
            raise unsupported(place, f"the keyword {key}")

    def enum(self, schema: Subschema, values: Any, place: SchemaPlace) -> None:
        if not isinstance(values, list):
            raise malformed(place, "expected an array")
        enum = {fingerprint(value, place, self.effort): value for value in values}
        schema.enum = {key: value for key, value in enum.items() if schema.enum is None or key in schema.enum}

    def outcomes(self, raw: Json, place: SchemaPlace) -> list[Subschema]:
        """`if`, `then` and `else` as the two branches of an anyOf."""
        test, then, otherwise = (
            self.child(raw.get(key, True), (place, key)) for key in ("if", "then", "else")
        )
        return [self.new(place, all_of=[test, then]), self.new(place, negated=test, all_of=[otherwise])]
