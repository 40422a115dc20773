"""`resume: true`: go on from where the prompt leaves off."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import product, takewhile

from llmsim.generation.outcome import Part
from llmsim.generation.request import Prompt
from llmsim.tokens.tokenizer import MARKERS, Tokenizer


def resumed(parts: list[Part], prompt: Prompt, tokenizer: Tokenizer) -> tuple[list[Part], dict[str, int]]:
    """The parts without the start that the prompt ends with, and how many tokens of each kind that was."""

    def spell(token: str) -> str:
        return token if prompt.ids is None else f",{tokenizer.id(token)};"

    spelled_prompt = prompt.text if prompt.ids is None else "".join(f",{id};" for id in prompt.ids)
    # The client may have been shown the markers around reasoning, or not.
    index, count = max(_overlap(spelled_prompt, _spelled(parts, spell, marked)) for marked in (False, True))

    skipped: Counter[str] = Counter()
    for part in parts[:index]:
        skipped[part.kind] += part.pieces.length
        skipped["token"] += part.lead + part.pieces.length + part.trail
    rest = parts[index:]
    if count:
        part = rest.pop(0)
        skipped[part.kind] += count
        skipped["token"] += part.lead + count
        if count < part.pieces.length or part.kind == "reasoning":
            rest.insert(
                0, replace(part, pieces=part.pieces.slice(count, part.pieces.length), lead=0, resumed=True)
            )
    return rest, dict(skipped)


def continued(parts: list[Part], written: str, tokenizer: Tokenizer) -> tuple[list[Part], dict[str, int]]:
    """As `resumed`, for what a client sends back: it may lack the reasoning, or end in white space."""
    thoughts = [*takewhile(lambda part: part.kind == "reasoning", parts)]
    for left_out, text in product(([], thoughts), (written, written.rstrip())):
        rest, skipped = resumed(parts[len(left_out) :], Prompt(text), tokenizer)
        if skipped:
            skipped["reasoning"] = skipped.get("reasoning", 0) + sum(
                [part.pieces.length for part in left_out]
            )
            skipped["token"] += sum([part.lead + part.pieces.length + part.trail for part in left_out])
            return rest, skipped
    return parts, {}


def _spelled(
    parts: list[Part], spell: Callable[[str], str], marked: bool
) -> Iterator[tuple[str, tuple[int, int]]]:
    """The tokens, each with the (part, tokens into it) that follows. A call is never resumed."""
    for index, part in enumerate(parts):
        if part.kind == "tool":
            return
        markers = MARKERS.get(part.kind) if marked else None
        if markers:
            yield spell(markers[0]), (index, 0)
        for count, token in enumerate(part.pieces, 1):
            yield spell(token), (index, count)
        if markers:
            yield spell(markers[1]), (index + 1, 0)


def _overlap(spelled_prompt: str, output: Iterator[tuple[str, tuple[int, int]]]) -> tuple[int, int]:
    """The position after the longest start of the output that `spelled_prompt` ends with."""
    tokens: list[str] = []
    positions, length = {}, 0
    for token, position in output:
        length += len(token)
        if length > len(spelled_prompt) or len(tokens) > 4 * len(spelled_prompt):
            break
        tokens.append(token)
        if token:
            positions[length] = position
    text = "".join(tokens)
    for length in reversed(positions):
        tail = text[max(0, length - 32) : length]
        if spelled_prompt.endswith(tail) and spelled_prompt.endswith(text[:length]):
            return positions[length]
    return 0, 0
