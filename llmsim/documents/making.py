"""Makes a document: takes a branch of each union, draws candidates for what it demands, and checks them."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from copy import deepcopy
from math import inf
from typing import Any

from llmsim import limits
from llmsim.documents.choosing import branches_in_order, types_in_order
from llmsim.documents.containers import Filling, arrays, objects
from llmsim.documents.effort import Effort, OutOfSteps, check_depth
from llmsim.documents.errors import DeadEnd, Disputed, NoDocument, SchemaPlace, over_limit
from llmsim.documents.numbers import numbers
from llmsim.documents.reading import read_schema
from llmsim.documents.strings import strings
from llmsim.documents.subschemas import Subschema
from llmsim.documents.validating import SchemaValidation
from llmsim.jsonio import Json, dumps
from llmsim.seeds import Seed

# Past either of these, a document gets only what its schema requires.
_FULL_LEVELS = 4
_FULL_VALUES = 300

_Unions = list[tuple[Subschema, Sequence[Subschema]]]


def make_document(schema: Any, seed: Seed) -> Any:
    """A document that is valid against the schema. Raises NoDocument, and nothing else."""
    described: list[Json] = []
    try:
        return _make(schema, seed, described)
    except NoDocument:
        if not described:
            raise
    return _make(schema, seed, None)  # What a description asks for is only a wish.


def _make(schema: Any, seed: Seed, described: list[Json] | None) -> Any:
    effort = Effort(seed)
    try:
        root = read_schema(schema, effort, described)
        # Most of the steps are kept for a least document, in case a full one takes too many.
        kept = effort.steps * 7 // 8
        effort.steps -= kept
        try:
            return _Maker(effort, _FULL_VALUES).document(root)
        except (OutOfSteps, DeadEnd) as error:
            if isinstance(error, DeadEnd) and error.proven:
                raise
        effort.steps += kept
        return _Maker(effort, 0).document(root)
    except OutOfSteps:
        raise over_limit((), limits.DOCUMENT_STEPS, "steps") from None
    except RecursionError:
        raise DeadEnd((), "llmsim reached Python's limit of nested calls", proven=False) from None


class _Maker:
    def __init__(self, effort: Effort, room: int) -> None:
        self.effort = effort
        self.room = room
        self.validation = SchemaValidation(effort)

    def document(self, root: Subschema) -> Any:
        for _ in range(limits.DOCUMENT_TRIES):
            value = self.value([root], 0, 0)
            with suppress(Disputed):
                if self.validation.meets(value, root):
                    return value
        raise _not_found(())

    def value(self, schemas: list[Subschema], level: int, depth: int) -> Any:
        """A value that meets them all. `level` counts in the document, and `depth` in the schema."""
        self.room -= 1
        return self.choose({}, schemas, [], level, depth)

    def choose(
        self, known: dict[Subschema, None], added: list[Subschema], unions: _Unions, level: int, depth: int
    ) -> Any:
        """Add subschemas to those known to apply, and try the branches of the first open union."""
        check_depth(added[0].place, depth)
        self.effort.spend(2 + (len(known) + len(unions)) // 8)
        known, added, unions = dict(known), [*added], [*unions]
        for schema in added:
            self.effort.spend(1)
            if schema in known:
                continue
            if schema.never or (schema.negated and schema.negated.blank):
                raise DeadEnd(schema.place, "no value is allowed")
            if schema.size == inf:
                raise DeadEnd(schema.place, "no value ends, since each must hold another")
            known[schema] = None
            added += schema.all_of
            unions += [(schema, group) for group in (*schema.any_of, schema.one_of) if group]
        full = level < _FULL_LEVELS and self.room > 0
        if not unions:
            return self.settle([*known], level, depth, full)
        (owner, group), ends = unions[0], []
        for branch in branches_in_order(group, self.effort, full=full):
            try:
                return self.choose(known, [branch], unions[1:], level, depth + 1)
            except DeadEnd as end:
                ends.append(end.with_traceback(None))
        unproven = [end for end in ends if not end.proven]
        if unproven or len(ends) == 1:
            raise (unproven or ends)[0]
        raise DeadEnd(owner.place, "no value meets any of the alternatives")

    def settle(self, schemas: list[Subschema], level: int, depth: int, full: bool) -> Any:
        """A value for subschemas whose unions are all decided."""
        # Messages name the first, so it is one that says what the value is.
        schemas.sort(key=lambda schema: schema.hint is None and schema.enum is None)
        listed = next((schema.enum for schema in schemas if schema.enum is not None), None)
        kinds = ["enum"] if listed is not None else types_in_order(schemas, level, self.effort, full=full)
        # A container is made of checked parts. Only these keywords can still rule it out.
        doubtful = any(s.negated or s.one_of or s.taken or s.contains or s.unevaluated for s in schemas)
        ends = []
        for kind in kinds:
            self.effort.spend(2 * len(schemas))
            trusted = kind == "array" or (kind == "object" and not any(s.min_properties for s in schemas))
            disputed = False
            try:
                for candidate in self.candidates(kind, schemas, level, depth, full):
                    try:
                        if (trusted and not doubtful) or self.validation.meets_all(candidate, schemas):
                            return deepcopy(candidate) if kind == "enum" else candidate
                    except Disputed:
                        disputed = True
                raise _not_found(schemas[0].place)
            except DeadEnd as end:
                ends.append(_not_found(schemas[0].place) if disputed else end.with_traceback(None))
            except Disputed:
                ends.append(_not_found(schemas[0].place))
        if not ends:
            raise DeadEnd(schemas[0].place, "no value has all the types that are demanded")
        raise next((end for end in ends if not end.proven), ends[0])

    def candidates(
        self, kind: str, schemas: list[Subschema], level: int, depth: int, full: bool
    ) -> Iterable[Any]:
        """Ends with a DeadEnd if there can be no others."""
        effort, place = self.effort, schemas[0].place

        def part(demands: list[Subschema]) -> Any:
            return self.value(demands, level + 1, depth + 1)

        if kind == "string":
            effort.spend(4)
            content = next((schema.content for schema in schemas if schema.content), None)
            if content:
                with suppress(DeadEnd):
                    text = dumps(part([content])).decode()
                    effort.spend(len(text) // 8)
                    yield text
            yield from strings(schemas, effort, most_words=1 if any(s.is_name for s in schemas) else 3)
        elif kind in ("integer", "number"):
            yield from numbers(schemas, effort, whole=kind == "integer")
        elif kind in ("array", "object"):
            effort.spend(16)
            filling = Filling(schemas, full, level, effort, self.validation, part)
            yield from arrays(filling) if kind == "array" else objects(filling)
        elif kind == "enum":
            listed = min((schema.enum for schema in schemas if schema.enum is not None), key=len)
            yield from sorted(effort.rotated([*listed.values()]), key=lambda value: value is None)
            raise DeadEnd(place, "no value of the enum or const meets the rest of the schema")
        else:
            yield from effort.rotated([True, False]) if kind == "boolean" else [None]
            raise DeadEnd(place, f"no {kind} meets the rest of the schema")


def _not_found(place: SchemaPlace) -> DeadEnd:
    return over_limit(place, limits.DOCUMENT_TRIES, "tries without finding a valid value")
