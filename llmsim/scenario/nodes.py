"""A document as a tree that remembers each value's line and spelling."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from llmsim import limits
from llmsim.scenario.mistakes import Mistake
from llmsim.values import as_data


@dataclass(slots=True)
class Node:
    value: Any  # A scalar, a list of nodes, or a dict of nodes.
    line: int
    typed: str | None = None  # How a scalar that is no string was spelled.

    def data(self, made: dict[int, Any] | None = None) -> Any:
        """What aliases repeat is `made` only once."""
        value = self.value
        if not isinstance(value, dict | list):
            return value
        made = {} if made is None else made
        if id(value) not in made:
            made[id(value)] = (
                {key: node.data(made) for key, node in value.items()}
                if isinstance(value, dict)
                else [node.data(made) for node in value]
            )
        return made[id(value)]

    def spell(self) -> bool:
        """Become the string that was typed. False if this is no scalar, or a string already."""
        if self.typed is None:
            return False
        self.value, self.typed = self.typed, None
        return True

    def add(self, key: str, node: "Node", line: int, mistakes: list[Mistake]) -> "Node":
        """Put a node in this map. It is copied: an alias may be a number here and a string elsewhere."""
        if key in self.value:
            first = self.value[key].line
            mistakes.append(
                Mistake(line, f"`{key:.60}` is already set on line {first}: remove one of the two")
            )
        self.value[key] = added = Node(node.value, line, node.typed)
        return added

    def follow(self, path: Sequence[str | int]) -> "Node":
        """The node nearest to a path. Steps that lead nowhere, such as a union's tags, are passed over."""
        node = self
        for step in path:
            if isinstance(node.value, dict):
                node = node.value.get(step, node)
            elif isinstance(node.value, list) and isinstance(step, int) and step < len(node.value):
                node = node.value[step]
        return node


class Unreadable(Exception):
    """A mistake after which the rest of the document cannot be read."""

    def __init__(self, line: int, message: str) -> None:
        self.mistake = Mistake(line, message)


def check_depth(depth: int, line: int) -> None:
    if depth > limits.NESTING:
        raise Unreadable(line, f"nested more than {limits.NESTING} levels deep: flatten it")


def from_python(value: Any, depth: int = 0) -> Node:
    if hasattr(value, "model_dump"):
        value = as_data(value)
    if isinstance(value, dict):
        check_depth(depth + 1, 0)
        return Node({str(key): from_python(item, depth + 1) for key, item in value.items()}, 0)
    if isinstance(value, list | tuple):
        check_depth(depth + 1, 0)
        return Node([from_python(item, depth + 1) for item in value], 0)
    if isinstance(value, str) or value is None:
        return Node(value, 0)
    if isinstance(value, bool | int | float):
        return Node(value, 0, str(value).lower())
    raise Unreadable(0, f"a {type(value).__name__} cannot be part of a scenario: use the values of JSON")
