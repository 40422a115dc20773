"""What vLLM does alike on its protocols."""

from llmsim.dialects.vllm.detokenizer import VllmDetokenizer
from llmsim.generation.request import ParsedRequest
from llmsim.generation.sampler import SamplerProfile
from llmsim.protocols.encoding.chunks import ChunkProfile
from llmsim.protocols.encoding.profile import Id, Profile


def _request_id(request: ParsedRequest) -> str | None:
    return request.headers.get("x-request-id") or None


VLLM = Profile(
    reply_id=Id("chatcmpl-", hex=16),
    call_id=Id("chatcmpl-tool-", hex=16),
    chosen_id=_request_id,
    sampling=SamplerProfile(stops_in=("text", "reasoning"), writes_unwanted_calls=True),
    detokenizer=VllmDetokenizer,
    start_waits=True,
)
VLLM_CHUNKS = ChunkProfile(on_last_token=("limit", "stop_string", "stop_id"), named_call_stops=True)
