"""What SGLang does alike on its protocols."""

from llmsim.dialects.sglang.detokenizer import SglangDetokenizer
from llmsim.generation.sampler import SamplerProfile
from llmsim.protocols.encoding.chunks import ChunkProfile
from llmsim.protocols.encoding.profile import Id, Profile

SGLANG = Profile(
    reply_id=Id(hex=32),
    call_id=Id("call_", hex=24),
    sampling=SamplerProfile(reserved_context=2, stops_in=("text", "reasoning")),
    detokenizer=SglangDetokenizer,
    reasoning_as="reasoning_content",
    late_headers=True,
    start_waits=True,
    shows_blanks=False,
    counts_unread_prompt=False,
    dies_with_engine=True,  # The HTTP server exits with its scheduler.
)
SGLANG_CHUNKS = ChunkProfile(error_frame=lambda failure, body: {"error": body})
