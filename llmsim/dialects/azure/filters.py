"""What the content filter says of a prompt and of an answer."""

from llmsim.generation.outcome import Outcome
from llmsim.generation.request import ParsedRequest
from llmsim.jsonio import Json
from llmsim.protocols.encoding.encoder import Encoder

PROMPT_BLOCKED = "prompt_blocked"  # A scenario's `finish_reason`.
_HARMS = ("hate", "self_harm", "sexual", "violence")
_BLOCKING = {"violence": {"filtered": True, "severity": "medium"}}


def _results(detectors: tuple[str, ...], blocked: bool) -> Json:
    results: Json = {name: {"filtered": False, "severity": "safe"} for name in _HARMS}
    results |= {name: {"detected": False, "filtered": False} for name in detectors}
    return dict(sorted((results | _BLOCKING if blocked else results).items()))


def prompt_results(*, blocked: bool = False) -> Json:
    return _results(("jailbreak",), blocked)


def answer_results(*, blocked: bool = False) -> Json:
    return _results(("protected_material_code", "protected_material_text"), blocked)


def results_by_prompt(request: ParsedRequest) -> list[Json]:
    """The `prompt_filter_results` of chat and completions."""
    indexes = range(len(request.prompts))
    return [{"prompt_index": index, "content_filter_results": prompt_results()} for index in indexes]


def is_filtered(choice: Outcome) -> bool:
    return choice.lie == "content_filter" and choice.cause != "abort"


def answer_span(encoder: Encoder, choice: Outcome, upto: int | None = None) -> tuple[int, int]:
    """Where a choice's text lies, in characters from the start of its prompt. `upto` is a part's index."""
    start = len(encoder.request.prompt_of(choice.index).text)
    parts = [part for part in encoder.detokenizer.parts(choice) if upto is None or part.index <= upto]
    return start, start + sum([len(part.text()) for part in parts if part.shown_as == "text"])


def report(source: str, results: Json, span: tuple[int, int]) -> Json:
    """An entry of `content_filters` on Responses."""
    return {
        "blocked": any(result["filtered"] for result in results.values()),
        "source_type": source,
        "content_filter_raw": [],
        "content_filter_results": results,
        "content_filter_offsets": {"start_offset": span[0], "end_offset": span[1], "check_offset": 0},
    }
