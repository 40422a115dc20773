"""SGLang's /generate. The protocol is its own, so the shapes need no change."""

from dataclasses import replace

from llmsim.dialects.sglang.profile import SGLANG
from llmsim.protocols.generate.encode import GenerateEncoder, rid_of


class SglangGenerate(GenerateEncoder):
    profile = replace(
        SGLANG,
        chosen_id=rid_of,
        reasons=GenerateEncoder.profile.reasons,
        late_headers=False,
        shows_blanks=True,
    )
    chunk_profile = replace(
        GenerateEncoder.chunk_profile,
        error_frame=lambda failure, body: {"error": {"message": failure.message}},
    )
