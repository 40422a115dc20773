"""Candidates for an array or an object. The first is the usual one. Later ones vary what is optional."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from llmsim import limits
from llmsim.documents.effort import Effort, check_length
from llmsim.documents.errors import DeadEnd, SchemaPlace, short
from llmsim.documents.subschemas import Subschema, fingerprint
from llmsim.documents.validating import SchemaValidation
from llmsim.jsonio import Json


@dataclass
class Filling:
    """One array or object that is being made."""

    schemas: list[Subschema]
    full: bool  # Whether it gets more than the least that it needs.
    level: int
    effort: Effort
    validation: SchemaValidation
    make: Callable[[list[Subschema]], Any]

    @property
    def place(self) -> SchemaPlace:
        return self.schemas[0].place

    def check_count(self, least: int, most: float, kind: str, unit: str) -> None:
        if least > most:
            counts = f"at least {short(str(least))} and at most {short(str(most))}"
            raise DeadEnd(self.place, f"no {kind} has {counts} {unit}")
        check_length(self.place, least, f"{unit} in an {kind}")


def arrays(filling: Filling) -> Iterator[list[Any]]:
    schemas, effort = filling.schemas, filling.effort
    least = max(max(s.min_items, s.min_contains if s.contains else 0) for s in schemas)
    most = min(s.max_items for s in schemas)
    filling.check_count(least, most, "array", "items")
    prefix = max(len(s.prefix) for s in schemas)
    # Then one item limits what the others can be, and a dead end proves nothing.
    entangled = any(s.contains or (s.unique and prefix) for s in schemas)
    for attempt in range(limits.DOCUMENT_TRIES):
        if attempt:
            count = effort.between(least, least + prefix + 3)
        elif filling.full:
            count = prefix or effort.between(1, 3 if filling.level < 2 else 2)
        else:
            count = least
        try:
            yield _array(filling, least, int(min(max(count, least), most)))
        except DeadEnd:
            if not entangled:
                raise


def _array(filling: Filling, least: int, count: int) -> list[Any]:
    schemas, effort = filling.schemas, filling.effort
    taken: set[str] = set()
    unique = [Subschema(filling.place, taken=taken, size=1)] if any(s.unique for s in schemas) else []
    owed = {s: s.min_contains for s in schemas if s.contains}
    items: list[Any] = []
    while len(items) < count or any(owed.values()):
        effort.spend(len(schemas))
        demands = [child for s in schemas if (child := s.of_item(len(items)))] + unique
        for s, left in owed.items():
            if s.contains and left and (left >= count - len(items) or effort.between(0, 1)):
                demands.append(s.contains)
                owed[s] -= 1
            elif s.max_contains < count:
                demands.append(Subschema(s.place, negated=s.contains, size=1))
        try:
            items.append(filling.make(demands or [Subschema(filling.place, size=1)]))
        except DeadEnd as end:
            if len(items) >= least:
                break
            if taken and end.proven:
                raise DeadEnd(filling.place, f"no array has {least} different items of this kind") from None
            raise
        if unique:
            taken.add(fingerprint(items[-1], filling.place, effort))
    return items


def objects(filling: Filling) -> Iterator[Json]:
    schemas, effort = filling.schemas, filling.effort
    effort.spend(sum(len(s.properties or ()) + len(s.required) for s in schemas) // 2)
    declared = {name: child for s in schemas for name, child in (s.properties or {}).items()}
    required = _with_dependents(filling, [name for s in schemas for name in s.required])
    least = max(len(required), *(s.min_properties for s in schemas))
    most = min(s.max_properties for s in schemas)
    filling.check_count(least, most, "object", "properties")
    # A parser needs a union's tag even where it has a default.
    tags = {s.discriminator for s in schemas}
    tags.update(name for name, child in declared.items() if len(child.enum or ()) == 1)
    is_map = not (declared or required) and any(s.patterned or s.names or _has_values(s) for s in schemas)
    is_map |= not required and all(s.properties is None for s in schemas)
    for attempt in range(limits.DOCUMENT_TRIES):
        effort.spend(len(declared) // 2)
        made = {name: _property(filling, name) for name in required}
        for name in declared:
            wanted = effort.between(0, attempt - 1) % 2 if attempt else filling.full or name in tags
            if wanted:
                _add(filling, made, name, most)
        for name in declared:
            if len(made) < least:
                _add(filling, made, name, most)
        extra = effort.between(1, 2) if is_map and filling.full else 0
        _add_undeclared(filling, made, least, min(max(least, len(made) + extra + attempt // 20), most))
        if attempt == 2 and is_map:
            yield {}
        yield {name: made[name] for name in (*declared, *made) if name in made}


def _has_values(schema: Subschema) -> bool:
    return schema.additional is not None and not (schema.additional.blank or schema.additional.never)


def _with_dependents(filling: Filling, names: list[str]) -> dict[str, None]:
    found = dict.fromkeys(names)
    waiting = [*found] if any(s.dependent for s in filling.schemas) else []
    for name in waiting:
        for s in filling.schemas:
            others = s.dependent.get(name, ())
            filling.effort.spend(1 + len(others))
            waiting += [other for other in others if other not in found]
            found.update(dict.fromkeys(others))
    return found


def _property(filling: Filling, name: str) -> Any:
    filling.effort.spend(len(filling.schemas) + len(name) // 8)
    demands = []
    for s in filling.schemas:
        if s.names and not filling.validation.meets(name, s.names):
            raise DeadEnd(s.names.place, f'no object may have the required property "{short(name)}"')
        demands += filling.validation.of_property(s, name)
    demands = demands or [s.unevaluated for s in filling.schemas if s.unevaluated]
    return filling.make(demands or [Subschema(filling.place, size=1)])


def _add(filling: Filling, made: Json, name: str, most: float) -> None:
    """Add an optional property with those that it requires, if there is room and they have values."""
    filling.effort.spend(len(filling.schemas))
    names = [other for other in _with_dependents(filling, [name]) if other not in made]
    if len(made) + len(names) <= most:
        with suppress(DeadEnd):
            made.update({other: _property(filling, other) for other in names})


def _add_undeclared(filling: Filling, made: Json, least: int, count: float) -> None:
    schemas, effort, place = filling.schemas, filling.effort, filling.place
    closed = [s for s in schemas if s.additional and s.additional.never and not s.patterned]
    for s in closed:
        if len(s.properties or ()) < least:
            raise DeadEnd(place, f"no object has {least} properties when only the declared ones are allowed")
    if closed or len(made) >= count:
        return
    taken = {fingerprint(name, place, effort) for name in made}
    demands = [s.names for s in schemas if s.names]
    demands.append(Subschema(place, types=["string"], taken=taken, is_name=True, size=1))
    shapes = [[Subschema(place, pattern=pattern, size=1)] for s in schemas for pattern, _ in s.patterned]
    failures = 0
    while len(made) < count and failures < (limits.DOCUMENT_TRIES if len(made) < least else 3):
        before = len(made)
        shape = effort.pick(shapes) if shapes and failures % 4 < 3 else []
        with suppress(DeadEnd):
            name = filling.make(demands + shape)
            taken.add(fingerprint(name, place, effort))
            _add(filling, made, name, count)
        failures += len(made) == before
