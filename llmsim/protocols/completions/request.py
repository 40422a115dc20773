"""Completions requests."""

from typing import Any

from llmsim.generation.request import ParsedRequest
from llmsim.jsonio import Json
from llmsim.protocols.choices import ChunkFields
from llmsim.protocols.encoding.payloads import some
from llmsim.protocols.parsing import Int, prompts_of, validated


class CompletionsBody(ChunkFields):
    prompt: Any
    logprobs: Int | None = None


def parse(body: Json) -> ParsedRequest:
    fields = validated(CompletionsBody, body)
    request = fields.request("completions", body, prompts_of(fields.prompt, "prompt"))
    request.logprobs = fields.logprobs
    return request


def example(prompt: str, max_tokens: int | None) -> Json:
    return {"model": "sim-model", "prompt": prompt, **some(max_tokens=max_tokens)}
