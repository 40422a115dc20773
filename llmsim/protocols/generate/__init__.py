"""POST /generate, SGLang's native route: text or token ids in, text, ids and logprobs out."""

from llmsim.protocols.generate import request
from llmsim.protocols.generate.encode import GenerateEncoder
from llmsim.protocols.generate.fields import FIELDS
from llmsim.protocols.generate.options import OPTIONS
from llmsim.protocols.generate.read import read
from llmsim.protocols.parsing import from_body
from llmsim.protocols.protocol import Protocol

GENERATE = Protocol(
    name="generate",
    parse=from_body(request.parse_body),
    build=request.build,
    amend=request.amend,
    recognises=request.recognises,
    encoder=GenerateEncoder,
    read=read,
    options=OPTIONS,
    fields=FIELDS,
    defines_ignore_eos=True,
)
