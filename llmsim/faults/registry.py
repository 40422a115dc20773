"""The faults that a scenario can name. Each lives in the module of its verb, and loads on first use."""

from importlib import import_module
from typing import Annotated, Any

from pydantic import GetJsonSchemaHandler, PlainSerializer, PlainValidator

from llmsim.faults.base import Fault
from llmsim.values import as_data, suggest

VERBS = ("cut", "abort", "error", "stall", "hold", "drop", "repeat", "insert", "set", "unset", "split")


def fault_class(verb: str) -> type[Fault]:
    found: type[Fault] = getattr(import_module(f"llmsim.faults.{verb}"), verb.title())
    return found


def _validate(value: Any) -> Fault:
    if isinstance(value, Fault):
        return value
    if not isinstance(value, dict):
        raise ValueError("a fault is a map of a verb and a place, as in {cut: reset, after: token 5}")
    verbs = [key for key in value if key in VERBS]
    if len(verbs) > 1:
        raise ValueError(f"a fault has one verb: give `{verbs[0]}` and `{verbs[1]}` a list item each")
    if not verbs:
        stray = next((key for key in value if key not in ("before", "after", "at", "in")), None)
        problem = "this fault has no verb" if stray is None else f"{stray!r:.60} is not a fault"
        raise ValueError(f"{problem}: {suggest(stray, VERBS)}")
    return fault_class(verbs[0]).model_validate(value)


class _EveryVerb:
    def __get_pydantic_json_schema__(self, _: Any, handler: GetJsonSchemaHandler) -> Any:
        classes = [fault_class(verb) for verb in VERBS]
        for known in classes:
            known.model_rebuild()
        return {"anyOf": [handler(known.__pydantic_core_schema__) for known in classes]}


AnyFault = Annotated[
    Fault, PlainValidator(_validate), PlainSerializer(as_data, return_type=Any), _EveryVerb()
]
