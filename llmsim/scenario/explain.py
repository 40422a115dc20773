"""Put pydantic's errors into words that name the likely fix."""

import re
from collections.abc import Sequence

from pydantic import BaseModel
from pydantic_core import ErrorDetails

from llmsim.faults.error import Failure
from llmsim.faults.registry import FAULTS
from llmsim.scenario.delivery import Binary, FrameStyle, Http, Timing, Usage, Wire
from llmsim.scenario.mistakes import SLASH_COMMENT, USE_A_HASH
from llmsim.scenario.nodes import Node
from llmsim.scenario.output import OutputPart, Range, ServerTool, ToolCall
from llmsim.scenario.schema import CacheSize, Choice, Example, Reply, Rule, Scenario, When
from llmsim.values import keys_of, suggest

_SECTIONS: dict[str, type[BaseModel]] = {
    "timing": Timing,
    "http": Http,
    "frames": FrameStyle,
    "wire": Wire,
    "usage": Usage,
    "when": When,
    "rules": Rule,
    "prefix_cache": CacheSize,
}
_MODELS: dict[str, type[BaseModel]] = {
    **_SECTIONS,
    "choices": Choice,
    "parts": OutputPart,
    "tool_calls": ToolCall,
    "server_tools": ServerTool,
    "example": Example,
    "error": Failure,
    "body": Binary,
    **dict.fromkeys(["tokens", "reasoning_tokens", "tokens_per_frame"], Range),
}
# Words from the APIs that people reach for.
_MEANT = {
    "content": "text",
    "response": "text",
    "max_tokens": "cap",
    "thinking": "reasoning",
    "stop_reason": "finish_reason",
    "model": "models",
    "tools": "tool_calls",
    "match": "when",
    "status_code": "status",
    "args": "arguments",
}
_EXPECTED = {
    "string": "text: put it in quotes",
    "int": "a whole number",
    "float": "a number",
    "bool": "true or false",
    "dict": "a map of `key: value` lines",
    "model": "a map of `key: value` lines",
}


def path_text(path: Sequence[str | int]) -> str:
    steps = [step for step in path if not re.fullmatch(r"<\w+>|\[key\]", str(step))]
    return "".join(f"[{step}]" if isinstance(step, int) else f".{step:.60}" for step in steps).removeprefix(
        "."
    )


def explain(error: ErrorDetails, root: Node, model: type[BaseModel]) -> str:
    path, kind = error["loc"], error["type"]
    if kind == "extra_forbidden":
        path, problem = path[:-1], f"unknown key `{path[-1]:.60}`: {_home(path, root, model)}"
    elif kind == "missing":
        path, problem = path[:-1], f"`{path[-1]}` is missing: add it"
    elif kind == "value_error":
        problem = str(error["ctx"]["error"])
    elif kind == "literal_error" and path[-1] == "version":
        problem = f"this llmsim reads version 1, not {_shown(error['input'])}: upgrade llmsim, or write 1"
    elif kind == "literal_error":
        allowed = re.findall(r"'(\w+)'", error["ctx"]["expected"]) or ["true"]
        problem = f"{_shown(error['input'])} is not allowed: {suggest(error['input'], allowed)}"
    elif (expected := _EXPECTED.get(kind.partition("_")[0])) is not None:
        problem = f"got {_shown(error['input'])}, expected {expected}"
    else:
        problem = f"got {_shown(error['input'])}, but it {error['msg'].partition(' ')[2]}"
    if isinstance(error["input"], str) and kind != "extra_forbidden" and SLASH_COMMENT.search(error["input"]):
        problem += f". {USE_A_HASH}" if root.line else ""
    return f"{path_text(path)}: {problem}" if path else problem


def _shown(value: object) -> str:
    if isinstance(value, dict | list):
        return "a map" if isinstance(value, dict) else "a list"
    return "nothing" if value is None else f"{value!r:.60}" if isinstance(value, str) else str(value).lower()


def _home(path: Sequence[str | int], root: Node, model: type[BaseModel]) -> str:
    """Where an unknown key belongs, or which key was meant."""
    key = str(path[-1])
    parent = next((step for step in reversed(path[:-1]) if step in _MODELS or step == "faults"), None)
    if parent == "faults":
        model = next(fault for verb, fault in FAULTS.items() if verb in root.follow(path[:-1]).value)
    elif parent is not None:
        model = _MODELS[str(parent)]
    known = keys_of(model)
    if _MEANT.get(key) in known:
        return f"did you mean `{_MEANT[key]}`?"
    if SLASH_COMMENT.match(key) and root.line:
        return USE_A_HASH
    if model is OutputPart and key == "type":
        return "to pass a protocol's own block through, write `block: {type: ...}`"
    if ":" in key:
        return "put a space after the colon"
    if model is Reply and key in keys_of(Rule):
        return "it belongs beside the callback, as in `reply(callback, times=1)`"
    if model in (Scenario, Rule, Reply):
        if key in FAULTS:
            return f"it is a fault, so write `faults: [{{{key}: ...}}]`"
        if key == "ignore_eos":
            return "that is a field of the request; to disregard it write `ignore: [ignore_eos]`"
        for section, holder in _SECTIONS.items():
            if key in keys_of(holder):
                return f"it belongs under `{section}`"
    if model in (Rule, Choice, OutputPart) and key in keys_of(Scenario):
        return "it belongs at the top level" if model is Rule else "it belongs to the whole reply"
    if model is When and key in keys_of(Rule):
        return "it belongs beside `when`, not under it"
    return suggest(key, known)
