"""Scenarios that stand for a case and a test's own scenario together."""

from collections.abc import Sequence
from itertools import groupby

from llmsim.jsonio import Json
from llmsim.scenario.output import OUTPUT_KEYS
from llmsim.scenario.schema import Reply, Scenario
from llmsim.values import as_data, keys_of

_NOTES = {"description", "symptom", "source", "tags", "example", "edition", "needs"}
_SERVER_KEYS = Scenario.model_fields.keys() - Reply.model_fields.keys() - _NOTES - {"rules", "version"}
_MOST_RULES = 20


def joined(own: Scenario, case: Scenario, *, spared: bool) -> Scenario:
    """The case over the test's scenario. The test's server keys stay, though a case may need its dialect.

    For a trial that is `spared` the failure, the case sets only those server keys that decide the answer.
    """
    kept = _SERVER_KEYS - {"seed", "tokenizer"} if spared else set()
    kept |= own.model_fields_set & _SERVER_KEYS - {"dialect"}
    if own.scripts_output:
        kept |= OUTPUT_KEYS
    keys = {key: getattr(case, key) for key in case.model_fields_set - kept}
    if own.faults and case.faults:
        keys["faults"] = [*own.faults, *case.faults]
    return own.model_copy(update=keys)


def recipe(scenario: Scenario, replies: Sequence[Reply], *, pauses: bool = False) -> Json:
    """A scenario that sends these replies in turn, and then goes on with the last. With none, this one."""
    data = as_data(scenario)
    if not replies:
        return {key: value for key, value in data.items() if key not in _NOTES}
    known = keys_of(Reply)
    written = [{key: value for key, value in as_data(reply).items() if key in known} for reply in replies]
    *earlier, last = [{"times": len([*same])} | keys for keys, same in groupby(written)][:_MOST_RULES]
    del last["times"]
    server = {key: value for key, value in data.items() if key in _SERVER_KEYS}
    return (
        server
        | ({"needs": {"pause": True}} if pauses else {})
        | ({"rules": [*earlier, last]} if earlier else last)
    )
