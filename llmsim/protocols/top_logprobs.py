"""The limit on top logprobs, which also holds on protocols whose replies have none."""

from llmsim import limits
from llmsim.wire.http import Refusal


def bad_top_logprobs(top: float, param: str) -> Refusal:
    message = f"The number of top logprobs must be between 0 and {limits.TOP_LOGPROBS}, got {top}."
    return Refusal(400, message, "limit", param)


def check_top_logprobs(top: object, param: str) -> None:
    """For a field that llmsim has no other use for, and so takes in any type."""
    if isinstance(top, int | float) and top > limits.TOP_LOGPROBS:
        raise bad_top_logprobs(top, param)
