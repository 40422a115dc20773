"""Refuse a reply that no memory could hold, before any of it is built."""

from llmsim import limits
from llmsim.generation.outcome import Outcome
from llmsim.protocols.encoding.plan import ReplyPlan
from llmsim.scenario.output import Range
from llmsim.wire.http import Refusal


def check_logprobs(plan: ReplyPlan, *, cumulative: bool) -> None:
    """With `cumulative`, a stream's last frames list all the tokens, and they are built together."""
    request = plan.request
    at_once = cumulative or not request.stream
    entries = [
        (choice.tokens if at_once else min(choice.tokens, _tokens_in_a_frame(plan, choice))) * max(1, top)
        for choice in plan.choices
        if (top := request.of_choice(choice.index).logprobs) is not None
    ]
    if (sum(entries) if at_once else max(entries, default=0)) > limits.LOGPROBS:
        most = f"{limits.LOGPROBS:,} logprobs (tokens times candidates) in one body or frame"
        raise Refusal(400, f"llmsim sends at most {most}: lower max_tokens, n or top_logprobs.", "limit")


def check_prompt_logprobs(entries: int) -> None:
    if entries > limits.LOGPROBS:
        most = f"{limits.LOGPROBS:,} logprobs of prompts (tokens times candidates times choices)"
        message = f"llmsim sends at most {most}: shorten the prompt, or lower n or the number of logprobs."
        raise Refusal(400, message, "limit")


def check_whole_frames(plan: ReplyPlan, *, cumulative: bool) -> None:
    """For a framing that must hold each frame whole."""
    for choice in plan.choices:
        if sum([part.pieces.length * part.pieces.widest for part in choice.parts]) <= limits.WHOLE_TEXT:
            continue
        lengths = [len(part.pieces.text()) for part in choice.parts]
        widest = max([part.pieces.widest for part in choice.parts])
        longest = sum(lengths) if cumulative else min(max(lengths), widest * _tokens_in_a_frame(plan, choice))
        if longest > limits.WHOLE_TEXT:
            most = f"{limits.WHOLE_TEXT >> 20} MiB of text in one frame of this protocol"
            message = f"llmsim sends at most {most}: lower max_tokens or `frames.tokens_per_frame`."
            raise Refusal(400, message, "limit")


def _tokens_in_a_frame(plan: ReplyPlan, choice: Outcome) -> int:
    size = plan.reply.frames.tokens_per_frame
    return size.max if isinstance(size, Range) else size if isinstance(size, int) else choice.tokens
