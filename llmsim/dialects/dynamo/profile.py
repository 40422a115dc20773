"""What Dynamo's frontend does alike on its protocols."""

from dataclasses import replace
from typing import Any

from llmsim.dialects.dynamo.detokenizer import DynamoDetokenizer
from llmsim.generation.sampler import SamplerProfile
from llmsim.jsonio import Json
from llmsim.protocols.encoding.chunks import ChunkProfile
from llmsim.protocols.encoding.profile import Id, Profile
from llmsim.wire.http import Refusal, phrase


def as_told(refusal: Refusal) -> Refusal:
    """The frontend outlives its worker, and knows only that it is gone."""
    return (
        replace(refusal, status=503, message="Service temporarily unavailable") if refusal.fatal else refusal
    )


def _error_frame(failure: Refusal, body: Any) -> Json:
    told = as_told(failure)
    kind = told.type or phrase(told.status).lower().replace(" ", "_")
    return {"error": {"message": told.message, "type": kind, "code": told.status}}


DYNAMO = Profile(
    reply_id=Id("chatcmpl-", uuid=True),
    call_id=Id("call-", uuid=True),
    sampling=SamplerProfile(reserved_context=2, stops_in=("text", "reasoning")),
    detokenizer=DynamoDetokenizer,
    reasoning_as="reasoning_content",
    stream_type="text/event-stream",
    shows_blanks=False,
)
DYNAMO_CHUNKS = ChunkProfile(
    ends_without_reason=False, error_frame=_error_frame, echoes=False, names_call_with_arguments=True
)
