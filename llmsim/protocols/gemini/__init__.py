"""Gemini's generateContent, on the Developer API's paths and on Vertex's."""

from llmsim.protocols.gemini import framing, request
from llmsim.protocols.gemini.encode import GeminiEncoder
from llmsim.protocols.gemini.errors import google_error
from llmsim.protocols.gemini.fields import FIELDS
from llmsim.protocols.gemini.options import OPTIONS
from llmsim.protocols.gemini.read import read
from llmsim.protocols.protocol import Protocol

GEMINI = Protocol(
    name="gemini",
    edition=4,
    parse=request.parse,
    options=OPTIONS,
    tools=request.tools,
    build=request.build,
    amend=request.amend,
    recognises=request.recognises,
    headers=request.headers,
    fields=FIELDS,
    framing=framing.events,
    asked_framing=framing.asked_framing,
    framing_parameters=("alt", "$alt"),
    tells_framing=framing.tells_framing,
    encoder=GeminiEncoder,
    error_body=google_error,
    read=read,
)
