"""What llama.cpp does alike on its protocols."""

from llmsim.dialects.llamacpp.detokenizer import LlamaDetokenizer
from llmsim.generation.sampler import SamplerProfile
from llmsim.protocols.encoding.chunks import ChunkProfile
from llmsim.protocols.encoding.profile import Id, Profile

LLAMA = Profile(
    reply_id=Id("chatcmpl-", alnum=32),
    call_id=Id(alnum=32),
    sampling=SamplerProfile(
        stops_in=("text", "reasoning"),
        samples_ignored_eos=False,
        ignores=("min_tokens",),
        budget=lambda asked: None if asked < 0 else max(1, asked),
    ),
    detokenizer=LlamaDetokenizer,
    reasoning_as="reasoning_content",
    stream_type="text/event-stream",
    late_headers=True,
    start_waits=True,
    shows_blanks=False,
    dies_with_engine=True,  # The engine and the server are one process.
)
LLAMA_CHUNKS = ChunkProfile(
    on_last_token=(),
    continuous_usage=False,
    usage_per_choice=True,
    done_after_error=False,
    echoes=False,
    names_call_with_arguments=True,
)
