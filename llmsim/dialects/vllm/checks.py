"""The fields and values that vLLM refuses."""

from llmsim.dialects.calls import Call
from llmsim.dialects.checks import continues_and_opens_turn, lacks_forced_tool, sampling_value
from llmsim.generation.request import ParsedRequest
from llmsim.protocols.parsing import invalid
from llmsim.protocols.reading import as_map
from llmsim.wire.http import Refusal


def bad_parameter(param: str, message: str, value: object = None) -> Refusal:
    shown = "" if value is None else f", value={value}"
    return Refusal(400, f"{message} (parameter={param}{shown})", param=param)


def check_content_type(call: Call) -> None:
    if not call.http.headers.get("content-type", "").lower().startswith("application/json"):
        problem = "Unsupported Media Type: Only 'application/json' is allowed"
        raise Refusal(400, f"1 validation error:\n  {problem}", type="Bad Request")


def check_fields(request: ParsedRequest) -> None:
    body = request.body
    if body.get("messages") == []:
        raise bad_parameter("messages", "messages must be a non-empty list.")
    if body.get("stream_options") and not request.stream and request.protocol in ("chat", "completions"):
        raise bad_parameter("stream_options", "Stream options can only be defined when `stream=True`.")
    _check_sampling(request)
    _check_thinking(request)
    if lacks_forced_tool(request):
        problem = "When using `tool_choice`, `tools` must be set."
        if body.get("tools"):
            problem = (
                f"The tool `{request.named_tool:.200}` specified in `tool_choice` does not match any of "
            )
            problem += "the specified `tools`"
        raise bad_parameter("tool_choice", problem)
    if request.protocol == "chat" and continues_and_opens_turn(request):
        raise Refusal(400, "Cannot set both `continue_final_message` and `add_generation_prompt` to True.")
    if (asked := request.max_tokens) is not None and asked < (0 if request.echo else 1):
        raise bad_parameter("max_tokens", f"max_tokens must be at least 1, got {asked}.", asked)


def _check_sampling(request: ParsedRequest) -> None:
    if (heat := sampling_value(request, "temperature", 1)) < 0:
        raise bad_parameter("temperature", f"temperature must be non-negative, got {heat}.", heat)
    if not 0 < (top_p := sampling_value(request, "top_p", 1)) <= 1:
        raise bad_parameter("top_p", f"top_p must be in (0, 1], got {top_p}.", top_p)
    if heat == 0 and request.n > 1:
        raise Refusal(400, f"n must be 1 when using greedy sampling, got {request.n}.")


def _check_thinking(request: ParsedRequest) -> None:
    if request.protocol != "messages":
        budget = request.body.get("thinking_token_budget")
        if budget is not None and (type(budget) is not int or budget < -1):
            problem = "`thinking_token_budget` must be a non-negative integer or -1 for unlimited."
            raise bad_parameter("thinking_token_budget", problem, budget)
    elif as_map(request.body.get("thinking")).get("type") == "enabled":
        if (request.thinking_budget or 0) < 1024:
            problem = "Input should be greater than or equal to 1024"
            raise invalid("thinking.enabled.budget_tokens", problem, "greater_than_equal")
        if (request.thinking_budget or 0) >= (request.max_tokens or 0):
            raise invalid("thinking", "Value error, thinking.budget_tokens must be less than max_tokens")
