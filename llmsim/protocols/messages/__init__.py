"""POST /v1/messages."""

from llmsim.protocols.errors import anthropic_error
from llmsim.protocols.messages import request
from llmsim.protocols.messages.encode import MessagesEncoder
from llmsim.protocols.messages.fields import FIELDS
from llmsim.protocols.messages.options import OPTIONS
from llmsim.protocols.messages.read import read
from llmsim.protocols.parsing import from_body
from llmsim.protocols.protocol import Protocol

MESSAGES = Protocol(
    name="messages",
    parse=from_body(request.parse_body),
    build=request.build,
    amend=request.amend,
    recognises=request.recognises,
    encoder=MessagesEncoder,
    read=read,
    options=OPTIONS,
    fields=FIELDS,
    tools=request.tools,
    headers=request.headers,
    error_body=anthropic_error,
    client_env=request.client_env,
)
