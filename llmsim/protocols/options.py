"""Options: the request fields that one server honours and another ignores.

A protocol lists them all by their dotted paths, and a dialect names those that it honours.
"""

from collections.abc import Callable, Mapping
from functools import cache
from typing import Annotated, Any

from pydantic import Field, TypeAdapter, ValidationError

from llmsim import jsonio, limits
from llmsim.generation.request import ParsedRequest
from llmsim.jsonio import Json
from llmsim.protocols.parsing import Int, invalid, strings
from llmsim.protocols.reading import as_map, as_maps, as_text
from llmsim.scenario.patterns import read_pattern
from llmsim.wire.http import Refusal

Option = Callable[[ParsedRequest, Any], None]  # Takes the field's value, which is never null.

ANY_OBJECT = {"type": "object"}


class Options:
    """Those that one server honours on one protocol."""

    def __init__(self, options: Mapping[str, Option]) -> None:
        self._options = options
        self._first_keys = {path.partition(".")[0] for path in options}

    def apply(self, request: ParsedRequest) -> None:
        if self._first_keys.isdisjoint(request.body):
            return
        for path, option in self._options.items():
            if (value := value_at(request.body, path)) is None:
                continue
            try:
                option(request, value)
            except ValidationError as failure:
                error = failure.errors()[0]
                raise invalid(path, error["msg"], error["type"]) from None
            except ValueError as error:
                raise invalid(path, str(error)) from None


def value_at(body: Json, path: str) -> Any:
    """The path is dotted. A batch on /generate has a list of maps: this reads the first."""
    outer, _, inner = path.partition(".")
    value = body.get(outer)
    if value is None or not inner:
        return value
    return value_at(as_map(value[0] if isinstance(value, list) and value else value), inner)


@cache
def _adapter(kind: Any) -> TypeAdapter[Any]:
    return TypeAdapter(kind)


def checked(kind: Any, value: Any) -> Any:
    return _adapter(kind).validate_python(value)


def sets(attribute: str, kind: Any) -> Option:
    """An option whose value is that of one of the request's attributes."""
    return lambda request, value: setattr(request, attribute, checked(kind, value))


def thinking_budget(request: ParsedRequest, value: Any) -> None:
    """A negative one is no limit."""
    budget = checked(Int, value)
    request.thinking_budget = None if budget < 0 else budget


def thinking_type(request: ParsedRequest, value: Any) -> None:
    request.thinks = value != "disabled"


def reasoning_effort(request: ParsedRequest, value: Any) -> None:
    request.thinks = value != "none"


def stop_strings(request: ParsedRequest, value: Any) -> None:
    request.stop = strings(checked(str | list[str], value))


def stop_patterns(request: ParsedRequest, value: Any) -> None:
    request.stop_patterns = strings(checked(str | list[str], value))
    if len(request.stop_patterns) > limits.STOP_PATTERNS:
        raise ValueError(f"llmsim takes at most {limits.STOP_PATTERNS} stop patterns")
    for pattern in request.stop_patterns:
        try:
            read_pattern(pattern)
        except ValueError:
            raise ValueError("llmsim takes a valid pattern, with no look-around or back-reference") from None


def budget_in_place_of_max_tokens(request: ParsedRequest, value: Any) -> None:
    """A negative one is no limit."""
    budget = checked(Int, value)
    request.max_tokens = None if budget < 0 else budget


def prompt_logprobs(request: ParsedRequest, value: Any) -> None:
    request.prompt_logprobs = top = checked(Int, value)
    if request.stream and (top > 0 or top == -1):
        raise Refusal(400, "`prompt_logprobs` are not available when `stream=True`.", param="prompt_logprobs")


def cache_salt(request: ParsedRequest, value: Any) -> None:
    request.cache_salt = ascii(checked(str | list[str], value))


def schema(request: ParsedRequest, value: Any) -> None:
    """A JSON Schema, which may come as a string."""
    request.schema = jsonio.loads(value.encode("utf-8", "replace")) if isinstance(value, str) else value


def output_format(request: ParsedRequest, value: Any) -> None:
    """The schema stands in the format itself, or under its `json_schema`."""
    given = as_map(value)
    if given.get("type") in ("json_schema", "json_object"):
        found = (as_map(given.get("json_schema")) or given).get("schema")
        request.schema = ANY_OBJECT if found is None else found


def tool_choice(request: ParsedRequest, value: Any) -> None:
    """OpenAI's. Chat has the same keys as Responses, one level deeper."""
    given = as_map(value)
    if given.get("type") == "function":
        request.tool_choice, request.named_tool = "required", _name_in(given)
    elif given.get("type") == "allowed_tools":
        allowed = as_map(given.get("allowed_tools")) or given
        request.allowed_tools = [*map(_name_in, as_maps(allowed.get("tools")))]
        value = allowed.get("mode")
    if value in ("none", "required"):
        request.tool_choice = value


def _name_in(tool: Json) -> str:
    return as_text((as_map(tool.get("function")) or tool).get("name"))


# Groups that several protocols have.
TEMPLATE_SWITCHES = {
    f"{holder}.{key}": sets("thinks", bool)
    for holder in ("chat_template_args", "chat_template_kwargs")
    for key in ("thinking", "enable_thinking")
}
BUDGETS = dict.fromkeys(
    [
        "nvext.max_thinking_tokens",
        "thinking_token_budget",
        "thinking_budget_tokens",
        "reasoning_budget_tokens",
    ],
    thinking_budget,
)
TOOL_CHOICES = {"tool_choice": tool_choice, "parallel_tool_calls": sets("parallel_calls", bool)}
STOPS = {
    "stop_token_ids": sets("stop_ids", list[Int]),
    "include_stop_str_in_output": sets("keeps_stop", bool),
    "no_stop_trim": sets("keeps_stop", bool),
    "stop_regex": stop_patterns,
}
SCHEMAS = {
    "response_format": output_format,
    **dict.fromkeys(["structured_outputs.json", "guided_json", "json_schema"], schema),
}
LOGPROBS = {
    "prompt_logprobs": prompt_logprobs,
    "return_tokens_as_token_ids": sets("names_tokens_by_id", bool),
}
CACHING = {"cache_salt": cache_salt}
LENGTHS = {
    "n_predict": budget_in_place_of_max_tokens,
    "truncate_prompt_tokens": sets("most_prompt_tokens", Annotated[int, Field(ge=-1)]),
}
