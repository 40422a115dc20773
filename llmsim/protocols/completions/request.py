"""Completions requests."""

from typing import Any

from llmsim.generation.request import ParsedRequest
from llmsim.jsonio import Json
from llmsim.protocols.building import DEFAULT_MODEL, DEFAULT_PROMPT, Changes, ExampleRequest
from llmsim.protocols.choices import ChunkFields, amended_with_usage
from llmsim.protocols.encoding.payloads import some
from llmsim.protocols.parsing import Int, prompts_of, validated
from llmsim.wire.routes import ROUTES


class CompletionsBody(ChunkFields):
    prompt: Any
    logprobs: Int | None = None


def parse_body(body: Json) -> ParsedRequest:
    fields = validated(CompletionsBody, body)
    request = fields.request("completions", body, prompts_of(fields.prompt, "prompt"))
    request.logprobs = fields.logprobs
    return request


def build() -> ExampleRequest:
    return ExampleRequest(ROUTES["completions"][0], {"model": DEFAULT_MODEL, "prompt": DEFAULT_PROMPT})


def amend(request: ExampleRequest, changes: Changes) -> ExampleRequest:
    body = amended_with_usage(request.body, changes) | some(prompt=changes.prompt)
    return ExampleRequest(request.path, body)


def recognises(body: Json) -> bool:
    return "prompt" in body
