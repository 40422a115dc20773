"""`--as-script`: rules that have what the model said in place of the bytes."""

import re
from collections import defaultdict
from collections.abc import Sequence

from llmsim import jsonio
from llmsim.client.response import Received
from llmsim.jsonio import Json
from llmsim.pipeline.examples import fully_parsed
from llmsim.protocols.building import ExampleRequest
from llmsim.protocols.protocol import Protocol
from llmsim.protocols.registry import PROTOCOLS
from llmsim.recording.capture import Capture
from llmsim.recording.scripts.questions import Question
from llmsim.recording.scripts.replies import NoScript, outputs_of, protocol_of, script_of
from llmsim.recording.unpacking import unpacked
from llmsim.wire.routes import find_route

_ENDINGS = {"close": "its connection was closed", "reset": "its connection was reset"}
_WORD = re.compile(rb"\w{10,}")


class Transcript:
    """One exchange as a script, or the obstacle to that."""

    def __init__(self, capture: Capture, received: Received, when: Json, timed: bool) -> None:
        """`received` and `when` are those of its raw rule, so they have no credentials."""
        self.script: Json = {}
        self.obstacle: str | None = None
        self.question: Question | None = None
        self.lost_ids: set[bytes] = set()  # The server's ids and signatures, which the script does not send.
        self.asked_ids: set[bytes] = set()
        sent = None
        if capture.asked is not None and capture.match == "all":
            self.asked_ids = _ids_in(capture.asked.body)
            body = jsonio.parsed_or_text(capture.asked.body.decode("utf-8", "replace"))
            sent = ExampleRequest(capture.asked.target, body if isinstance(body, dict) else {})
            if (request := fully_parsed(sent)) is not None:
                self.question = Question(sent, request, when.get("body", {}))
        try:
            protocol, plain = _protocol_of_route(capture), _readable(received)
            protocol = protocol or protocol_of(plain.body)
            self.script = script_of(plain, protocol, sent, timed)
        except NoScript as error:
            self.obstacle = jsonio.printable(str(error))
        else:
            events = protocol.guess_framing(plain.body).split(plain.body)
            ids = _ids_in(b" ".join([event.data for event in events]))
            self.lost_ids = ids - _ids_in(jsonio.dumps(self.script)) - self.asked_ids


def _protocol_of_route(capture: Capture) -> Protocol | None:
    """None if the route is not known."""
    if capture.asked is None or capture.match == "nothing":
        return None
    if capture.asked.method != "POST" or (route := find_route(capture.asked.path)) is None:
        raise NoScript("llmsim generates nothing on its route")
    return PROTOCOLS[route.protocol]


def _readable(received: Received) -> Received:
    if received.ended != "clean":
        raise NoScript(_ENDINGS.get(received.ended, "it never ended"))
    if received.status != 200:
        raise NoScript(f"its status is {received.status}")
    if (plain := unpacked(received)) is None:
        raise NoScript("llmsim cannot decompress it")
    return plain


def _ids_in(data: bytes) -> set[bytes]:
    """What may be an id or a stretch of a signature: a long word with a digit in it."""
    return {word for word in _WORD.findall(data) if not word.replace(b"_", b"").isalpha()}


def as_scripts(rules: Sequence[tuple[Transcript, Json]]) -> list[Json | str]:
    """For each exchange, given its raw rule's `name`, `when` and `times`: a rule, or why it stays raw."""
    whens = _whens([(transcript, match.get("when", {})) for transcript, match in rules])
    written: list[Json | str] = []
    needed: set[bytes] = set()  # The ids in the requests that a later rule matches by their bodies.
    for (transcript, match), when in zip(reversed(rules), reversed(whens), strict=True):
        obstacle = transcript.obstacle
        if obstacle is None and not needed.isdisjoint(transcript.lost_ids):
            obstacle = "a later request repeats one of its ids or signatures"
        keys = {"name": match["name"], "when": when, "times": match.get("times")}
        written.append(obstacle or {key: value for key, value in keys.items() if value} | transcript.script)
        if obstacle or "body" in when:
            needed |= transcript.asked_ids
    return written[::-1]


def _whens(rules: list[tuple[Transcript, Json]]) -> list[Json]:
    """Each script's `when`. Where no broader one will do, it is the raw rule's."""
    whens = [exact for _, exact in rules]
    if all(exact == whens[0] and "body" not in exact for exact in whens):  # Only the route is known.
        return [{}] * len(rules)
    by_topic: dict[str, dict[int, Question]] = defaultdict(dict)
    for place, (transcript, _) in enumerate(rules):
        if transcript.question is not None:
            for topic in transcript.question.topics:
                by_topic[topic][place] = transcript.question
    for questions in by_topic.values():
        for place, question in questions.items():
            transcript, exact = rules[place]
            if transcript.obstacle is None:
                rivals = {at: one for at, one in questions.items() if rules[at][1] != exact}
                earlier = [one for at, one in rivals.items() if at < place]
                later = [one for at, one in rivals.items() if at > place]
                calls_tools = any("tool_calls" in one for one in outputs_of(transcript.script))
                whens[place] = question.when(earlier, later, calls_tools=calls_tools) or exact
    return whens
