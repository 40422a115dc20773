"""Whether a value meets a subschema. Formats are annotations here, as in draft 2020-12."""

from collections.abc import Iterable
from fractions import Fraction
from math import isfinite
from typing import Any

from llmsim.documents.effort import Effort, check_depth
from llmsim.documents.errors import Disputed
from llmsim.documents.patterns.matching import search
from llmsim.documents.patterns.parts import PatternPart
from llmsim.documents.subschemas import Subschema, fingerprint
from llmsim.jsonio import Json

_TYPE_NAMES = {str: "string", int: "integer", bool: "boolean", dict: "object", list: "array"}


class SchemaValidation:
    def __init__(self, effort: Effort) -> None:
        self.effort = effort
        self._searched: dict[tuple[PatternPart, str], bool] = {}

    def matches(self, pattern: PatternPart, text: str) -> bool:
        self.effort.spend(1)
        if (pattern, text) not in self._searched:
            self._searched[pattern, text] = search(pattern, text, self.effort)
        return self._searched[pattern, text]

    def of_property(self, schema: Subschema, name: str) -> list[Subschema]:
        """The subschemas that judge a property of this name."""
        found = [child for pattern, child in schema.patterned if self.matches(pattern, name)]
        if schema.properties and name in schema.properties:
            found.insert(0, schema.properties[name])
        return found or ([schema.additional] if schema.additional else [])

    def meets(self, value: Any, schema: Subschema, depth: int = 0) -> bool:
        """Raises Disputed where validators differ."""
        self.effort.spend(2)
        check_depth(schema.place, depth)
        depth += 1
        kind = _type_of(value)
        if schema.never or kind not in schema.types:
            return False
        if schema.enum is not None or schema.taken:
            key = fingerprint(value, schema.place, self.effort)
            if key in schema.taken or (schema.enum is not None and key not in schema.enum):
                return False
        if kind == "string":
            fits = schema.min_length <= len(value) <= schema.max_length and (
                schema.pattern is None or self.matches(schema.pattern, value)
            )
        elif kind == "object":
            fits = self._object(value, schema, depth)
        elif kind == "array":
            fits = self._array(value, schema, depth)
        else:
            fits = kind in ("null", "boolean") or self._number(value, schema)
        return fits and self._branches(value, schema, depth)

    def meets_all(self, value: Any, schemas: Iterable[Subschema], depth: int = 0) -> bool:
        return all(self.meets(value, schema, depth) for schema in schemas)

    def _branches(self, value: Any, schema: Subschema, depth: int) -> bool:
        if schema.all_of and not self.meets_all(value, schema.all_of, depth):
            return False
        for group in schema.any_of:
            if not any(self.meets(value, branch, depth) for branch in group):
                return False
        if schema.one_of and sum(self.meets(value, branch, depth) for branch in schema.one_of) != 1:
            return False
        return not (schema.negated and self.meets(value, schema.negated, depth))

    def _number(self, value: float, schema: Subschema) -> bool:
        if not (schema.minimum <= value <= schema.maximum and schema.above < value < schema.below):
            return False
        step = schema.multiple_of
        if step is None:
            return True
        self.effort.spend(10)
        as_written = Fraction(str(value)) % Fraction(str(step)) == 0
        if isinstance(step, int):
            as_computed = value % step == 0
        else:
            as_computed = isfinite(value / step) and (value / step).is_integer()
        if as_written != as_computed:
            raise Disputed
        return as_written

    def _array(self, value: list[Any], schema: Subschema, depth: int) -> bool:
        if not schema.min_items <= len(value) <= schema.max_items:
            return False
        self.effort.spend(len(value) // 4)
        for index, item in enumerate(value):
            child = schema.of_item(index)
            if child and not self.meets(item, child, depth):
                return False
        if schema.contains:
            count = sum(self.meets(item, schema.contains, depth) for item in value)
            if not schema.min_contains <= count <= schema.max_contains:
                return False
        return not schema.unique or len(value) == len(
            {fingerprint(item, schema.place, self.effort) for item in value}
        )

    def _object(self, value: Json, schema: Subschema, depth: int) -> bool:
        self.effort.spend(len(schema.required) // 8)
        if not schema.min_properties <= len(value) <= schema.max_properties:
            return False
        if not all(name in value for name in schema.required):
            return False
        for name, item in value.items():
            others = schema.dependent.get(name, ())
            self.effort.spend(1 + len(others) // 8)
            if others and not all(other in value for other in others):
                return False
            if schema.names and not self.meets(name, schema.names, depth):
                return False
            for child in self.of_property(schema, name):
                if not self.meets(item, child, depth):
                    return False
        if schema.unevaluated is None:
            return True
        seen = self._evaluated(value, schema, depth)
        return all(self.meets(value[name], schema.unevaluated, depth) for name in value if name not in seen)

    def _evaluated(self, value: Json, schema: Subschema, depth: int) -> set[str]:
        """The names that this subschema, or a branch that the value meets, has a subschema for."""
        self.effort.spend(len(value))
        names = {name for name in value if self.of_property(schema, name)}
        for branch in schema.branches():
            if self.meets(value, branch, depth):
                names.update(value if branch.unevaluated else self._evaluated(value, branch, depth + 1))
        return names


def _type_of(value: Any) -> str:
    if isinstance(value, float):
        return "integer" if value.is_integer() else "number"
    return _TYPE_NAMES.get(type(value), "null")
