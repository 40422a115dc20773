"""One exchange as the page shows it: with no credentials, and with each long text a page at a time."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict

from llmsim import jsonio
from llmsim.jsonio import Json
from llmsim.judging.texts import AnyText, segments_of, text_of
from llmsim.judging.truth import ChoiceTruth
from llmsim.protocols.reading import ChoiceReading
from llmsim.server.journal.examination import Examination
from llmsim.server.journal.fields import Fields
from llmsim.server.journal.masked import MaskedRequest
from llmsim.server.journal.record import Record
from llmsim.server.journal.slices import slice_of
from llmsim.server.journal.timeline import timeline
from llmsim.server.journal.topic import topic_of
from llmsim.tokens.pieces import LongText, join

_PAGE = 20_000  # Characters.
_SMALLEST_PAGE = 200
_ALL_CHOICES = 200_000  # Characters, that the pages of many choices share.
_TITLES = {"reasoning": "Reasoning", "text": "Text", "refusal": "Refusal"}


def in_detail(found: Examination, pages: Mapping[str, int]) -> Json:
    """`pages` says which page of a text is wanted, by its key, if not the first."""
    record, request = found.record, MaskedRequest(found.record)

    def text(key: str, title: str, whole: AnyText, size: int = _PAGE) -> Json:
        masked = LongText([(request.hide(segment), times) for segment, times in segments_of(whole)])
        return {"key": key, "title": request.hide(title)} | _page(masked, pages.get(key, 1), size)

    size = max(_SMALLEST_PAGE, min(_PAGE, _ALL_CHOICES // (len(found.choices) or 1)))
    choices = [
        {
            "facts": _pairs(request, _facts_of_choice(choice, found.reading.choice(index))),
            "texts": [
                text(f"{index}.{key}", title, whole, size)
                for key, title, whole in _texts_of_choice(found, index)
            ],
        }
        for index, choice in enumerate(found.choices)
    ]
    sent = "Binary frames sent, decoded" if found.decoded else "Bytes sent"
    return {
        "title": f"#{record.ordinal} {record.method} {request.hide(record.path)}",
        "ended": record.ended,
        "problems": request.hide([*map(asdict, found.problems)]),
        "facts": _pairs(request, _facts(found)),
        "timeline": request.hide(timeline(record)),
        "choices": choices,
        "texts": [
            text("request", "Request", _request_text(record, request)),
            text("sent", f"{sent} (the first MiB)" if record.truncated else sent, Fields(found).sent),
        ],
    }


def _pairs(request: MaskedRequest, facts: Mapping[str, str | None]) -> list[list[str]]:
    return [[name, request.hide(fact)] for name, fact in facts.items() if fact]


def _facts(found: Examination) -> dict[str, str | None]:
    record, reading = found.record, found.reading
    usage = {"prompt": reading.prompt_tokens, "completion": reading.completion_tokens}
    usage["reasoning"] = reading.reasoning_tokens or None
    connection = [f"number {record.connection}", f"HTTP/{record.http_version}"]
    return {
        "Model": topic_of(record).model,
        "Protocol": record.protocol,
        "Replica": record.replica,
        "Rule": record.rule or ("none matched" if record.unmatched else None),
        "Status": str(record.status or "none sent"),
        "Usage sent": ", ".join(
            [f"{count} {name} tokens" for name, count in usage.items() if count is not None]
        ),
        "Connection": ", ".join(connection + ["TLS"] * record.tls + ["reused"] * record.reused),
        "Never fired": "; ".join(record.unfired[:20]) + "; and more" * (len(record.unfired) > 20),
    }


def _facts_of_choice(choice: ChoiceTruth, sent: ChoiceReading) -> dict[str, str | None]:
    tokens = [f"{choice.tokens} in all"]
    tokens += [f"{choice.reasoning_tokens} of them reasoning"] * bool(choice.reasoning_tokens)
    tokens += [f"{choice.reached} reached"] * (choice.reached < choice.tokens)
    tokens += [f"limit {choice.max_tokens}"] * (choice.max_tokens is not None)
    return {
        "Tokens": ", ".join(tokens),
        "True reason": choice.reason or "none",
        "Reason sent": (sent.word or "none")[:200],
    }


def _texts_of_choice(found: Examination, index: int) -> Iterator[tuple[str, str, AnyText]]:
    """The key, the title and the text of each."""
    parts = found.choices[index].parts
    for kind, title in _TITLES.items():
        if len(whole := join([text_of(part) for part in parts if part.kind == kind])):
            yield kind, f"{title} generated", whole
    for number, part in enumerate(parts):
        if part.call:
            yield f"call{number}", f"Call of {part.call.name:.200}", text_of(part)
    if any(problem.kind == "altered_answer" and problem.choice == index for problem in found.problems):
        sent = found.reading.choice(index)
        yield (
            "altered",
            "The answer as it was sent",
            "\n".join([sent.text, *map(" ".join, sent.calls)]).strip(),
        )


def _request_text(record: Record, request: MaskedRequest) -> str:
    """It is laid out here, since a browser would round large numbers."""
    try:
        body = jsonio.dumps(jsonio.loads(request.body), indent=2)
    except ValueError:
        body = request.body
    head = [f"{record.method} {request.target}", *map(": ".join, request.headers)]
    return "\n".join([*head, "", body.decode("utf-8", "replace")])


def _page(whole: LongText, number: int, size: int) -> Json:
    pages = max(1, -(-len(whole) // size))
    number = min(max(number, 1), pages)
    return {"text": slice_of(whole, (number - 1) * size, size), "page": number, "pages": pages}
