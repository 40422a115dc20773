"""What llmsim refuses in any dialect, so that no request can exhaust it."""

from llmsim import limits
from llmsim.generation.request import ParsedRequest
from llmsim.wire.http import Refusal


def check_limits(request: ParsedRequest) -> None:
    if not 1 <= request.n <= limits.CHOICES:
        raise Refusal(400, f"n must be between 1 and {limits.CHOICES}, got {request.n}.", "limit", "n")
    if request.n * len(request.prompts) > limits.OUTPUTS:
        raise Refusal(
            400, f"llmsim takes at most {limits.OUTPUTS:,} prompts times n: send fewer.", "limit", "prompt"
        )
    if not 0 <= (request.logprobs or 0) <= limits.TOP_LOGPROBS:
        message = (
            f"The number of top logprobs must be between 0 and {limits.TOP_LOGPROBS}, got {request.logprobs}."
        )
        raise Refusal(400, message, "limit", "logprobs")
    if len(request.stop) > limits.STOP_STRINGS:
        raise Refusal(
            400, f"llmsim takes at most {limits.STOP_STRINGS} stop strings: send fewer.", "limit", "stop"
        )
