"""POST /v1/chat/completions."""

from llmsim.protocols.building import openai_env
from llmsim.protocols.chat import request
from llmsim.protocols.chat.encode import ChatEncoder
from llmsim.protocols.chat.fields import FIELDS
from llmsim.protocols.chat.options import OPTIONS
from llmsim.protocols.chat.read import read
from llmsim.protocols.parsing import from_body
from llmsim.protocols.protocol import Protocol

CHAT = Protocol(
    name="chat",
    parse=from_body(request.parse_body),
    build=request.build,
    amend=request.amend,
    recognises=request.recognises,
    encoder=ChatEncoder,
    read=read,
    options=OPTIONS,
    fields=FIELDS,
    tools=request.tools,
    usage_is_optional=True,
    defines_ignore_eos=True,
    client_env=openai_env,
)
