"""Lay a rule over the scenario's top level: maps merge, lists replace, the output keys replace as a group."""

from typing import Any, TypeVar

from llmsim.scenario.output import OUTPUT_KEYS
from llmsim.scenario.schema import Choice, Reply
from llmsim.values import Model

M = TypeVar("M", bound=Model)


def with_defaults(rule: Reply, defaults: Reply) -> Reply:
    inherited = defaults.model_fields_set.intersection(Reply.model_fields)
    if rule.scripts_output:
        inherited -= OUTPUT_KEYS
    return _merge(rule, defaults, inherited)


def choice_of(reply: Reply, index: int) -> Choice:
    """What choice `index` writes. Faults stay where they were written: the reply's act on all choices."""
    if not reply.choices:
        return reply
    choice = reply.choices[index % len(reply.choices)]
    inherited = reply.model_fields_set.intersection(Choice.model_fields) - {"faults"}
    return _merge(choice, reply, inherited - OUTPUT_KEYS if choice.scripts_output else inherited)


def laid_over(own: Reply, case: Reply) -> Reply:
    """A case's keys over a test's own, with the output and the faults of neither."""
    keys = Reply.model_fields.keys() - OUTPUT_KEYS - {"faults"}
    over = Reply.model_construct(**{key: getattr(case, key) for key in keys & case.model_fields_set})
    if own.ignore and case.ignore:
        over = over.model_copy(update={"ignore": [*own.ignore, *case.ignore]})
    return _merge(over, own, keys & own.model_fields_set)


def _merge(over: M, under: Model, keys: set[str]) -> M:
    update: dict[str, Any] = {}
    for key in keys:
        theirs = getattr(under, key)
        if key not in over.model_fields_set:
            update[key] = theirs
        elif isinstance(ours := getattr(over, key), Model) and isinstance(theirs, Model):
            update[key] = _merge(ours, theirs, theirs.model_fields_set)
        elif key == "headers":
            replaced = {name.lower() for name in ours}
            update[key] = {
                name: value for name, value in theirs.items() if name.lower() not in replaced
            } | ours
    return over.model_copy(update=update) if update else over
