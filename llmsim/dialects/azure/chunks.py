"""What the content filter adds to chat and completions."""

from collections.abc import Callable
from typing import Any

from llmsim.dialects.azure.filters import answer_results, answer_span, is_filtered, results_by_prompt
from llmsim.generation.outcome import Outcome, Part
from llmsim.jsonio import Json
from llmsim.protocols.encoding.chunks import DONE, ChunkEncoder
from llmsim.protocols.encoding.deltas import Delta
from llmsim.protocols.encoding.lane import Lane
from llmsim.wire.framing import JsonBody
from llmsim.wire.long_values import LongList, mapped

COMPACT = JsonBody(final=b"\n")


def in_order(payload: Json) -> Json:
    """Azure sorts the keys of what the model wrote."""
    return {
        key: payload[key] if key == "prompt_filter_results" else _sorted(payload[key])
        for key in sorted(payload)
    }


def _sorted(value: Any) -> Any:
    if isinstance(value, dict):
        return in_order(value)
    return mapped(_sorted, value) if isinstance(value, list | LongList) else value


def _of_filter(choices: list[Json]) -> Json:
    """A frame that the filter wrote itself."""
    return {"choices": choices, "created": 0, "id": "", "model": "", "object": ""}


class ChunkFilter:
    """The filter's part in one reply. Each method stands for the encoder's step of the same name."""

    def __init__(self, encoder: ChunkEncoder) -> None:
        self._encoder = encoder
        self._is_async = encoder.style.filter == "async"

    def begin(self, lane: Lane) -> None:
        if lane.choice is self._encoder.choices[0]:
            lane.add(_of_filter([]) | self._prompts(), "start")

    def entry(self, entry: Json, delta: Delta) -> Json:
        if self._is_async:
            return entry
        blocked = delta.final and is_filtered(delta.choice)
        is_judged = blocked or (delta.part is not None and delta.part.shown_as != "tool")
        return entry | {"content_filter_results": answer_results(blocked=blocked) if is_judged else {}}

    def close(self, lane: Lane, part: Part) -> None:
        if self._is_async and part.shown_as == "text" and not lane.finished:
            lane.add(self._annotation(lane.choice, upto=part.index))

    def finishes(self, choice: Outcome) -> bool:
        """Whether the finish reason is in a frame of the filter's."""
        return self._is_async and is_filtered(choice)

    def finish(self, lane: Lane, delta: Delta) -> None:
        lane.add(self._annotation(lane.choice, blocked=True), "finish", carrying=delta)

    def end(self, lane: Lane, usual_end: Callable[[Lane], None]) -> None:
        passed = [choice for choice in self._encoder.choices if not is_filtered(choice)]
        for choice in passed if self._is_async else ():
            lane.add(self._annotation(choice))
        if passed:
            usual_end(lane)
        else:  # A block ends the stream at once, with no usage.
            lane.add(DONE, "done")

    def body_entry(self, entry: Json, choice: Outcome, *, withheld: Json) -> Json:
        blocked = is_filtered(choice)
        entry = entry | withheld | {"logprobs": None} if blocked else entry
        return entry | {"content_filter_results": answer_results(blocked=blocked)}

    def body(self, body: Json) -> Json:
        return in_order(body | self._prompts())

    def _prompts(self) -> Json:
        return {"prompt_filter_results": results_by_prompt(self._encoder.request)}

    def _annotation(self, choice: Outcome, *, upto: int | None = None, blocked: bool = False) -> Json:
        start, end = answer_span(self._encoder, choice, upto)
        entry = {
            "content_filter_offsets": {"check_offset": start, "start_offset": start, "end_offset": end},
            "content_filter_results": answer_results(blocked=blocked),
            "finish_reason": self._encoder.reason(choice) if blocked else None,
            "index": choice.index,
        }
        return _of_filter([entry])
