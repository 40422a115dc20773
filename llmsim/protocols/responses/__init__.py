"""POST /v1/responses."""

from llmsim.protocols.building import openai_env
from llmsim.protocols.errors import openai_error
from llmsim.protocols.parsing import from_body
from llmsim.protocols.protocol import Protocol
from llmsim.protocols.responses import request
from llmsim.protocols.responses.encode import ResponsesEncoder
from llmsim.protocols.responses.fields import FIELDS
from llmsim.protocols.responses.options import OPTIONS
from llmsim.protocols.responses.read import read

RESPONSES = Protocol(
    name="responses",
    parse=from_body(request.parse_body),
    build=request.build,
    amend=request.amend,
    recognises=request.recognises,
    encoder=ResponsesEncoder,
    read=read,
    options=OPTIONS,
    fields=FIELDS,
    tools=request.tools,
    error_body=openai_error,
    client_env=openai_env,
)
