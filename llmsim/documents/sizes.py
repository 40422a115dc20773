"""What makes recursion end: no subschema is its own branch, and each knows the size of its least document."""

from collections import defaultdict, deque
from graphlib import CycleError, TopologicalSorter
from math import inf

from llmsim.documents.effort import Effort
from llmsim.documents.errors import malformed
from llmsim.documents.subschemas import Subschema

_HUGE = 1e9


def refuse_loops(schemas: list[Subschema], effort: Effort) -> None:
    """A validator would follow such a loop for ever, without moving on to a part of the value."""
    edges = {
        schema: [*schema.branches(), *filter(None, [schema.negated])]
        for schema in schemas
        if schema.all_of or schema.any_of or schema.one_of or schema.negated
    }
    effort.spend(3 * len(edges))
    try:
        TopologicalSorter(edges).prepare()
    except CycleError as error:
        raise malformed(error.args[1][0].place, "its references go round in a circle") from None


def measure(schemas: list[Subschema], effort: Effort) -> None:
    """Sizes start out infinite. Each one that shrinks has those that depend on it measured again."""
    users = defaultdict(list)
    waiting = deque(reversed(schemas))
    queued = set(schemas)
    while waiting:
        schema = waiting.popleft()
        queued.remove(schema)
        groups = _needs(schema)
        effort.spend(1 + len(schema.required) // 4)
        size = 1.0
        for group in groups:
            effort.spend(len(group))
            size += min([part.size for part in group])
            for part in group:
                users[part].append(schema)
        size = size if size == inf else min(size, _HUGE)
        if size < schema.size:
            schema.size = size
            for user in users.pop(schema, ()):
                if user not in queued:
                    queued.add(user)
                    waiting.append(user)


def _needs(schema: Subschema) -> list[list[Subschema]]:
    """Groups of subschemas. Every document holds a value for one of each group."""
    needed = [*schema.all_of]
    if schema.types == ["object"] and schema.properties:
        needed += [schema.properties[name] for name in schema.required if name in schema.properties]
    elif schema.types == ["array"]:
        needed += schema.prefix[: schema.min_items]
        if schema.items and schema.min_items > len(schema.prefix):
            needed.append(schema.items)
    return [[part] for part in needed] + [[*group] for group in (*schema.any_of, schema.one_of) if group]
