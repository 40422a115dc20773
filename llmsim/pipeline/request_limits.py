"""What llmsim refuses in any dialect, so that no request can exhaust it."""

from llmsim import limits
from llmsim.generation.request import ParsedRequest
from llmsim.protocols.top_logprobs import bad_top_logprobs
from llmsim.wire.http import Refusal


def check_limits(request: ParsedRequest) -> None:
    if not 1 <= request.n <= limits.CHOICES:
        raise Refusal(400, f"n must be between 1 and {limits.CHOICES}, got {request.n}.", "limit", "n")
    if request.n * len(request.prompts) > limits.OUTPUTS:
        raise Refusal(
            400, f"llmsim takes at most {limits.OUTPUTS:,} prompts times n: send fewer.", "limit", "prompt"
        )
    if request.logprobs and not 0 <= request.logprobs <= limits.TOP_LOGPROBS:
        raise bad_top_logprobs(request.logprobs, "logprobs")
    if request.prompt_logprobs and not 0 <= request.prompt_logprobs <= limits.TOP_LOGPROBS:
        raise bad_top_logprobs(request.prompt_logprobs, "prompt_logprobs")
    if len(request.stop) > limits.STOP_STRINGS:
        raise Refusal(
            400, f"llmsim takes at most {limits.STOP_STRINGS} stop strings: send fewer.", "limit", "stop"
        )


def check_vocabulary(request: ParsedRequest, vocabulary: int) -> None:
    if (highest := max([max(prompt.ids or [0]) for prompt in request.prompts])) >= vocabulary:
        raise Refusal(400, f"Token id {highest} is out of vocabulary, which has {vocabulary} tokens.")


def check_reply_tokens(tokens: int) -> None:
    if tokens > limits.REPLY_TOKENS:
        most = f"{limits.REPLY_TOKENS:,}"
        raise Refusal(
            400, f"llmsim sends at most {most} tokens in one reply: lower max_tokens or n.", "limit"
        )


def check_reply_parts(parts: int) -> None:
    if parts > limits.REPLY_PARTS:
        most = f"{limits.REPLY_PARTS:,} parts for one reply, over all choices"
        raise Refusal(400, f"llmsim makes at most {most}: lower n, or send fewer prompts.", "limit")


def check_recalled_text(characters: int) -> None:
    if characters > limits.WHOLE_TEXT:
        most = f"{limits.WHOLE_TEXT >> 20} MiB of a stored response's text"
        message = f"llmsim goes on from at most {most}: ask for a shorter one."
        raise Refusal(400, message, "limit", "previous_response_id")
