"""What the request parsers share. They check types; which values are allowed is for the dialect to say."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError
from pydantic_core import SchemaValidator

from llmsim import jsonio
from llmsim.generation.request import ParsedRequest, Prompt, Turn
from llmsim.jsonio import Json
from llmsim.wire.http import HttpRequest, Refusal

B = TypeVar("B", bound="Body")
Int = Annotated[int, Field(ge=-(2**63), le=2**63)]
_BOOLEAN = SchemaValidator({"type": "bool"})
MessageContent = str | list[Any] | None


class Body(BaseModel):
    """Part of a request. Unknown fields pass, as they do on the real engines."""

    model_config = ConfigDict(defer_build=True, protected_namespaces=())


class SamplingFields(Body):
    """Fields that the open engines take on every route."""

    model: str | None = None
    stream: bool | None = None
    ignore_eos: bool | None = None
    min_tokens: Int | None = None
    temperature: float | None = None
    top_p: float | None = None

    def request(self, protocol: str, body: Json, prompts: list[Prompt]) -> ParsedRequest:
        request = ParsedRequest(protocol, body, prompts, self.model)
        request.stream, request.ignore_eos = self.stream or False, self.ignore_eos or False
        request.min_tokens = self.min_tokens or 0
        if "seed" in body:
            request.seed = seed_of(body["seed"])
        return request


def seed_of(given: object) -> str | None:
    """A seed only tells rollouts apart, so any value will do."""
    return None if given is None else ascii(str(given)[:80])


def read_body(data: bytes) -> Json:
    try:
        body = jsonio.loads(data)
    except ValueError as error:
        details = {"position": getattr(error, "pos", 0)}
        raise Refusal(400, f"The request body is not valid JSON: {error}.", "json", details=details) from None
    if not isinstance(body, dict):
        raise Refusal(400, "The request body must be a JSON object.")
    return body


def from_body(
    parse_body: Callable[[Json], ParsedRequest],
) -> Callable[[HttpRequest, Mapping[str, str]], ParsedRequest]:
    """The `parse` of a protocol that has all in its body. A deployment in the path overrules the model."""

    def parse(http: HttpRequest, parameters: Mapping[str, str]) -> ParsedRequest:
        request = parse_body(read_body(http.body))
        request.headers = http.headers
        if "deployment" in parameters:
            request.model = parameters["deployment"]
        return request

    return parse


def validated(model: type[B], body: Any, prefix: str = "") -> B:
    try:
        found: B = model.__pydantic_validator__.validate_python(body)
    except ValidationError as failure:
        error = failure.errors(include_url=False, include_input=False, include_context=False)[0]
        # Leave out the names that pydantic gives to the members of a union.
        steps = [str(step) for step in error["loc"] if step not in ("str", "int") and "[" not in str(step)]
        raise invalid((prefix + ".".join(steps)).removesuffix("."), error["msg"], error["type"]) from None
    return found


def invalid(param: str, problem: str, kind: str = "value_error") -> Refusal:
    """A field that is missing or of the wrong type."""
    return Refusal(400, f"{param}: {problem}", param=param, details={"kind": kind, "problem": problem})


def flag(body: Json, key: str, default: bool = False) -> bool:
    """A boolean that no model declares, read as the servers read one: "false" is false."""
    if body.get(key) is None:
        return default
    try:
        return bool(_BOOLEAN.validate_python(body[key]))
    except ValidationError:
        return default


def model_and_stream(body: Any) -> tuple[Any, bool]:
    """What can be told of a request that no protocol has parsed, by the usual keys."""
    return (body.get("model"), flag(body, "stream")) if isinstance(body, dict) else (None, False)


def text_of(content: Any) -> str:
    """The text of a message's content. Images, audio and files have none."""
    if isinstance(content, str):
        return content
    if not isinstance(content, list):
        return ""
    texts = [part.get("text") if isinstance(part, dict) else part for part in content]
    return "\n".join([text for text in texts if isinstance(text, str)])


def strings(value: str | list[str] | None) -> list[str]:
    return [value] if isinstance(value, str) else value or []


def prompts_of(value: Any, param: str) -> list[Prompt]:
    """A string, a list of token ids, or a list of either."""
    items = value if isinstance(value, list) and value and type(value[0]) is not int else [value]
    prompts = []
    for item in items:
        if isinstance(item, str):
            prompts.append(Prompt(item))
        else:
            prompts.append(
                Prompt("", token_ids(item, param, "a string, a list of token ids, or a list of either"))
            )
    return prompts


def token_ids(value: Any, param: str, expected: str = "a list of token ids") -> list[int]:
    if not (
        isinstance(value, list) and set(map(type, value)) == {int} and min(value) >= 0 and max(value) < 2**32
    ):
        raise invalid(param, f"Input should be {expected}")
    return value


def role_of(given: str) -> str:
    return "system" if given == "developer" else given


def converse(request: ParsedRequest, turns: Iterable[Turn]) -> ParsedRequest:
    """Fill in the prompt, and what rules can match on, from a conversation."""
    previous, question, number = "", "", 1
    results: list[Turn] = []
    called: dict[str, str] = {}
    request.turns = turns = [*turns]
    for index, turn in enumerate(turns):
        role = turn.role
        if turn.calls:
            called |= {call.id: call.name for call in turn.calls}
        if role == "user":
            question, results = turn.text, []
        elif role == "assistant":
            number, results = number + (previous != "assistant"), []
        elif role == "tool":
            name = turn.tool if turn.tool and not turn.call_id else called.get(turn.call_id, turn.tool)
            turns[index] = result = replace(turn, tool=name)
            results.append(result)
        previous = role
    request.question, request.turn = question, number
    request.tool_results = results
    # Joined by a space, the messages have as many tokens as they have apart.
    request.prompts = [prompt := Prompt(" ".join([turn.text for turn in turns if turn.text]))]
    if previous == "assistant" and (answer := request.turns[-1].text):
        prompt.answer_at = len(prompt.text) - len(answer)
    return request


def with_earlier_turns(request: ParsedRequest, earlier: Sequence[Turn]) -> ParsedRequest:
    """They go behind the request's instructions, which are its first turn."""
    request.earlier_turns = earlier
    return converse(request, [*request.turns[:1], *earlier, *request.turns[1:]])
