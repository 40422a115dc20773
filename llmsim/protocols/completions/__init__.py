"""POST /v1/completions."""

from llmsim.protocols.building import openai_env
from llmsim.protocols.completions import request
from llmsim.protocols.completions.encode import CompletionsEncoder
from llmsim.protocols.completions.fields import FIELDS
from llmsim.protocols.completions.options import OPTIONS
from llmsim.protocols.completions.read import read
from llmsim.protocols.parsing import from_body
from llmsim.protocols.protocol import Protocol

COMPLETIONS = Protocol(
    name="completions",
    parse=from_body(request.parse_body),
    build=request.build,
    amend=request.amend,
    recognises=request.recognises,
    encoder=CompletionsEncoder,
    read=read,
    options=OPTIONS,
    fields=FIELDS,
    usage_is_optional=True,
    defines_ignore_eos=True,
    client_env=openai_env,
)
