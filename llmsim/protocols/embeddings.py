"""POST /v1/embeddings: unit vectors that depend on the seed and the input alone."""

import struct
from base64 import b64encode
from collections.abc import Iterable
from itertools import starmap
from math import fsum, sqrt
from typing import Annotated, Any, Literal

from pydantic import Field

from llmsim import limits
from llmsim.generation.request import Prompt
from llmsim.jsonio import Json
from llmsim.protocols.parsing import Body, prompts_of, validated
from llmsim.seeds import Seed
from llmsim.wire.http import Refusal
from llmsim.wire.long_values import listed

DIMENSIONS = 384


class EmbeddingsBody(Body):
    input: Any
    model: str | None = None
    dimensions: Annotated[int, Field(ge=1, le=limits.DIMENSIONS)] | None = None
    encoding_format: Literal["float", "base64"] | None = None


def parse_embeddings(body: Json) -> tuple[EmbeddingsBody, list[Prompt]]:
    fields = validated(EmbeddingsBody, body)
    prompts = prompts_of(fields.input, "input")
    if (
        len(prompts) > limits.OUTPUTS
        or len(prompts) * (fields.dimensions or DIMENSIONS) > limits.EMBEDDED_NUMBERS
    ):
        most = f"{limits.OUTPUTS:,} inputs and {limits.EMBEDDED_NUMBERS:,} numbers"
        raise Refusal(400, f"llmsim embeds at most {most} at once: send fewer inputs.", "limit", "input")
    return fields, prompts


def embedding_entries(fields: EmbeddingsBody, prompts: list[Prompt], seed: Seed) -> Iterable[Json]:
    """It may be a `LongList`."""
    size = fields.dimensions or DIMENSIONS

    def entry(index: int, prompt: Prompt) -> Json:
        draws = struct.unpack(f"<{size}h", seed.bytes(f"embedding {prompt.text!a}", 2 * size))
        norm = sqrt(fsum([(draw + 0.5) ** 2 for draw in draws]))
        packed = struct.pack(f"<{size}f", *[(draw + 0.5) / norm for draw in draws])
        as_base64 = fields.encoding_format == "base64"
        vector = b64encode(packed).decode() if as_base64 else struct.unpack(f"<{size}f", packed)
        return {"object": "embedding", "index": index, "embedding": vector}

    return listed(lambda: starmap(entry, enumerate(prompts)), size * len(prompts))


def is_embeddings_reply(body: Json) -> bool:
    data = body.get("data")
    return isinstance(data, list) and any(isinstance(item, dict) and "embedding" in item for item in data)
