"""The conversations that OpenAI refuses. A client builds just these after a stream that was cut."""

from itertools import zip_longest

from llmsim.generation.request import ParsedRequest, Turn
from llmsim.jsonio import Json
from llmsim.protocols.parsing import flag
from llmsim.protocols.reading import as_maps, as_text
from llmsim.wire.http import Refusal


def check_history(request: ParsedRequest) -> None:
    if request.protocol == "chat":
        _check_chat(request)
    elif request.protocol == "responses":
        _check_outputs(request)
        _check_reasoning(request)


def _check_chat(request: ParsedRequest) -> None:
    """Each call's result comes right behind the message that makes it."""
    called: list[str] = []
    answered: set[str] = set()
    for index, turn in enumerate([*request.turns, Turn("user", "")]):
        param = f"messages.[{index}].role"
        if turn.role != "tool":
            if missing := [id for id in called if id not in answered]:
                message = (
                    "An assistant message with 'tool_calls' must be followed by tool messages responding to "
                    "each 'tool_call_id'. The following tool_call_ids did not have response messages: "
                    f"{', '.join(missing):.500}"
                )
                raise Refusal(400, message, param=param)
            called, answered = [call.id for call in turn.calls], set()
        elif turn.call_id in called:
            answered.add(turn.call_id)
        elif request.body["messages"][index]["role"] == "tool":  # The old role `function` has no ids.
            problem = (
                "messages with role 'tool' must be a response to a preceeding message with 'tool_calls'."
            )
            raise Refusal(400, f"Invalid parameter: {problem}", param=param)


def _check_outputs(request: ParsedRequest) -> None:
    called = {call.id: None for turn in request.turns for call in turn.calls}
    answered = {turn.call_id for turn in request.turns if turn.role == "tool"}
    for id in called:
        if id not in answered:
            raise Refusal(400, f"No tool output found for function call {id:.200}.", param="input")
    for item in as_maps(request.body.get("input")) if request.sees_all_turns else ():
        if item.get("type") == "function_call_output" and (id := as_text(item.get("call_id"))) not in called:
            message = f"No tool call found for function call output with call_id {id:.200}."
            raise Refusal(400, message, param="input")


def _check_reasoning(request: ParsedRequest) -> None:
    items, stores = as_maps(request.body.get("input")), flag(request.body, "store", default=True)
    for item, following in zip_longest(items, items[1:]):
        if (
            item.get("type") == "reasoning"
            and item.get("id")
            and not _is_of_same_reply(following, stores=stores)
        ):
            problem = "of type 'reasoning' was provided without its required following item."
            raise Refusal(400, f"Item {item['id']!r:.200} {problem}", param="input")


def _is_of_same_reply(item: Json | None, *, stores: bool) -> bool:
    """A server that stores replies knows a message by its id."""
    if item is None or as_text(item.get("type")).endswith("_call_output"):
        return False
    return "role" not in item or (item["role"] == "assistant" and ("id" in item or not stores))
