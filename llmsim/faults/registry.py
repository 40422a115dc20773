"""The faults that a scenario can name, by verb."""

from typing import Annotated, Any

from pydantic import GetJsonSchemaHandler, PlainSerializer, PlainValidator

from llmsim.faults.abort import Abort
from llmsim.faults.base import Fault
from llmsim.faults.cut import Cut
from llmsim.faults.drop import Drop
from llmsim.faults.error import Error
from llmsim.faults.hold import Hold
from llmsim.faults.insert import Insert
from llmsim.faults.repeat import Repeat
from llmsim.faults.set import Set
from llmsim.faults.split import Split
from llmsim.faults.stall import Stall
from llmsim.faults.unset import Unset
from llmsim.values import as_data, suggest

FAULTS: dict[str, type[Fault]] = {
    fault.verb: fault for fault in (Cut, Abort, Error, Stall, Hold, Drop, Repeat, Insert, Set, Unset, Split)
}


def _validate(value: Any) -> Fault:
    if isinstance(value, Fault):
        return value
    if not isinstance(value, dict):
        raise ValueError("a fault is a map of a verb and a place, as in {cut: reset, after: token 5}")
    verbs = [key for key in value if key in FAULTS]
    if len(verbs) > 1:
        raise ValueError(f"a fault has one verb: give `{verbs[0]}` and `{verbs[1]}` a list item each")
    if not verbs:
        stray = next((key for key in value if key not in ("before", "after", "at", "in")), None)
        problem = "this fault has no verb" if stray is None else f"{stray!r:.60} is not a fault"
        raise ValueError(f"{problem}: {suggest(stray, FAULTS)}")
    return FAULTS[verbs[0]].model_validate(value)


class _EveryVerb:
    def __get_pydantic_json_schema__(self, _: Any, handler: GetJsonSchemaHandler) -> Any:
        for known in FAULTS.values():
            known.model_rebuild()
        return {"anyOf": [handler(known.__pydantic_core_schema__) for known in FAULTS.values()]}


AnyFault = Annotated[
    Fault, PlainValidator(_validate), PlainSerializer(as_data, return_type=Any), _EveryVerb()
]
