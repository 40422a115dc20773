"""A toy protocol that shares nothing with the real ones. `python -m tests.protocols.toy` is llmsim with it.

The model is in its path and the choice of a stream in its query. Its frames are netstrings, `2:{},`: each
begins with its length, so they have no fixed prefix.
"""

import re
from urllib.parse import parse_qs, quote

from llmsim.generation.request import ParsedRequest, Prompt
from llmsim.protocols.building import ExampleRequest
from llmsim.protocols.encoding.encoder import Encoder
from llmsim.protocols.encoding.payloads import some
from llmsim.protocols.encoding.profile import Id, Profile
from llmsim.protocols.parsing import read_body
from llmsim.protocols.protocol import Protocol
from llmsim.protocols.reading import Reading
from llmsim.protocols.registry import PROTOCOLS
from llmsim.wire.framing import Event, Framing
from llmsim.wire.routes import ROUTES


class Netstrings(Framing):
    content_type = "application/x-netstrings"

    @property
    def keepalive(self):
        return b"0:,"

    def wrap(self, payload, event=None):
        return b"%d:%b," % (len(payload), payload)

    def split(self, body):
        while (found := re.match(rb"(\d+):", body)) and len(body) > (stop := found.end() + int(found[1])):
            if stop > found.end():
                yield Event(None, body[found.end() : stop])
            body = body[stop + 1 :]


def parse(http, parameters):
    body = read_body(http.body)
    return ParsedRequest(
        protocol="toy",
        body=body,
        prompts=[Prompt(body["ask"])],
        model=parameters["model"],
        stream="live" in parse_qs(http.query),
        max_tokens=body.get("most"),
    )


def amend(request, changes):
    path, _, query = request.path.partition("?")
    if changes.model is not None:
        path = f"/toy/{quote(changes.model, safe='')}:say"
    if changes.stream is not None:
        query = "live=1" if changes.stream else ""
    body = request.body | some(ask=changes.prompt, most=changes.max_tokens)
    return ExampleRequest(f"{path}?{query}" if query else path, body)


class ToyEncoder(Encoder):
    profile = Profile(reply_id=Id("toy-", hex=4), reasons={"stop": "enough", "length": "tired"})
    raw_text = True

    def ending(self):
        return {"why": self.reason(self.choices[0]), "spent": self.counts().completion, "by": self.plan.model}

    def body(self):
        return {"say": self.detokenizer.text(self.choices[0]) or "", **self.ending()}

    def write(self, lane, delta):
        lane.add({"say": delta.text}, delta.part.kind, carrying=delta)

    def finish(self, lane, delta):
        lane.add(self.ending(), "finish", "usage", "done", carrying=delta)

    def error(self, lane, failure):
        lane.add(self.plan.error_body(failure), "error")


def read(events):
    reading = Reading()
    for payload in reading.payloads(events):
        if "say" in payload or "why" in payload:
            reading.choices[0].text += payload.get("say", "")
            reading.choices[0].take_reason(payload.get("why"), {"enough": "stop", "tired": "length"})
        reading.take_usage(None, payload.get("spent"))
        reading.terminated |= "why" in payload
    return reading


TOY = Protocol(
    name="toy",
    parse=parse,
    build=lambda: ExampleRequest("/toy/sim-model:say", {"ask": "Hello"}),
    amend=amend,
    recognises=lambda body: "ask" in body,
    framing=lambda wire: Netstrings(),
    encoder=ToyEncoder,
    error_body=lambda refusal: {"error": refusal.message},
    read=read,
    client_env=lambda url, key: {"TOY_URL": url},
)

# Its registration: a row in each of the two tables.
ROUTES["toy"] = ("/toy/{model}:say",)
PROTOCOLS["toy"] = TOY

if __name__ == "__main__":
    from llmsim.cli import main

    main()
