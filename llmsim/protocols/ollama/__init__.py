"""Ollama's POST /api/chat."""

from llmsim.protocols.chat.request import tools
from llmsim.protocols.ollama import request
from llmsim.protocols.ollama.encode import NativeChatEncoder, error_body
from llmsim.protocols.ollama.fields import FIELDS
from llmsim.protocols.ollama.options import OPTIONS
from llmsim.protocols.ollama.read import read
from llmsim.protocols.parsing import from_body
from llmsim.protocols.protocol import Protocol
from llmsim.scenario.delivery import Wire
from llmsim.wire.framing import LINE_ENDS, Framing
from llmsim.wire.json_lines import JsonLines, lines_or_body


def _json_lines(wire: Wire) -> Framing:
    return JsonLines(eol=LINE_ENDS[wire.eol], ascii=bool(wire.ascii))


OLLAMA = Protocol(
    name="ollama",
    edition=4,
    parse=from_body(request.parse_body),
    build=request.build,
    amend=request.amend,
    recognises=request.recognises,
    options=OPTIONS,
    fields=FIELDS,
    tools=tools,
    framing=_json_lines,
    tells_framing=lines_or_body,
    encoder=NativeChatEncoder,
    error_body=error_body,
    read=read,
)
