"""What OpenAI does alike on its protocols. Reasoning is counted, and not shown."""

from llmsim.generation.request import ParsedRequest
from llmsim.protocols.encoding.chunks import ChunkProfile
from llmsim.protocols.encoding.profile import Id, Profile
from llmsim.protocols.parsing import flag
from llmsim.protocols.reading import as_map
from llmsim.wire.framing import JsonBody

PRETTY = JsonBody(indent=2, final=b"\n")
OPENAI = Profile(
    reply_id=Id("chatcmpl-", alnum=29), reasoning_as="hidden", body_framing=PRETTY, shows_blanks=False
)
OPENAI_CHUNKS = ChunkProfile(continuous_usage=False, done_after_error=False)


def obfuscates(request: ParsedRequest) -> bool:
    """Whether frames are padded, so that their lengths do not give their tokens away."""
    return flag(as_map(request.body.get("stream_options")), "include_obfuscation", True)
