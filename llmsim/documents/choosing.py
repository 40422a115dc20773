"""The order in which branches and types are tried."""

from collections.abc import Sequence

from llmsim.documents.effort import Effort
from llmsim.documents.subschemas import TYPES, Subschema

_CONTAINERS = ("object", "array")
_GUESSED_LEVELS = 12


def branches_in_order(group: Sequence[Subschema], effort: Effort, *, full: bool) -> list[Subschema]:
    """Null comes last in a full document. In a least one, the smallest comes first."""
    effort.spend(len(group) // 2)
    # pydantic's Decimal is a number or a string, and does not always say which strings.
    is_decimal = [branch.types for branch in group[:2]] == [["number", "integer"], ["string"]]
    branches = [*group] if is_decimal else effort.rotated(group)
    if full:
        return sorted(branches, key=lambda branch: branch.types == ["null"])
    return sorted(branches, key=lambda branch: (branch.size, branch.types != ["null"]))


def types_in_order(schemas: list[Subschema], level: int, effort: Effort, *, full: bool) -> list[str]:
    """The types that all the subschemas allow."""
    stated = [schema.types for schema in schemas if schema.types is not TYPES]
    kinds = [kind for kind in TYPES if all(kind in types for types in stated)]
    if "number" in kinds:
        kinds.remove("integer")
    if len(kinds) < 2:
        return kinds
    if stated and full:
        return sorted(effort.rotated(kinds), key=lambda kind: kind == "null")
    if stated:
        return sorted(effort.rotated(kinds), key=lambda kind: (kind != "null", kind in _CONTAINERS))
    # With no type stated, recursion can end only in a value that the keywords are not about.
    hints = [schema.hint for schema in schemas] if level < _GUESSED_LEVELS else []
    return sorted(kinds, key=lambda kind: kind not in hints)
