"""Requests to SGLang's native route."""

from typing import Any

from llmsim.generation.request import ParsedRequest
from llmsim.jsonio import Json
from llmsim.protocols.building import DEFAULT_PROMPT, Changes, ExampleRequest, amended
from llmsim.protocols.parsing import Body, Int, invalid, prompts_of, strings, validated
from llmsim.protocols.reading import as_map, as_text
from llmsim.wire.routes import ROUTES


class SamplingParams(Body):
    max_new_tokens: Int | None = 128
    min_new_tokens: Int | None = None
    ignore_eos: bool | None = None
    stop: str | list[str] | None = None
    n: Int | None = None


class GenerateBody(Body):
    text: str | list[str] | None = None
    input_ids: list[Any] | None = None
    stream: bool | None = None
    rid: str | list[str] | None = None
    return_logprob: bool | None = None
    top_logprobs_num: Int | None = None
    logprob_start_len: Int | None = None


def parse_body(body: Json) -> ParsedRequest:
    fields = validated(GenerateBody, body)
    given = body.get("sampling_params") or {}
    if isinstance(given, list):
        if any(params != given[0] for params in given):
            raise invalid(
                "sampling_params", "llmsim needs the same sampling parameters for every prompt of a batch"
            )
        given = given[0]
    params = validated(SamplingParams, given, "sampling_params.")
    if (fields.text is None) == (fields.input_ids is None):
        raise invalid("text", "Exactly one of text and input_ids should be provided", "missing")
    param = "input_ids" if fields.text is None else "text"
    return ParsedRequest(
        protocol="generate",
        body=body,
        prompts=prompts_of(body[param], param),
        model=as_text(body.get("model")) or None,
        stream=bool(fields.stream),
        max_tokens=params.max_new_tokens,
        max_tokens_is_default="max_new_tokens" not in params.model_fields_set,
        min_tokens=params.min_new_tokens or 0,
        ignore_eos=bool(params.ignore_eos),
        stop=strings(params.stop),
        n=1 if params.n is None else params.n,
        logprobs=(fields.top_logprobs_num or 0) if fields.return_logprob else None,
    )


def build() -> ExampleRequest:
    return ExampleRequest(ROUTES["generate"][0], {"text": DEFAULT_PROMPT, "sampling_params": {}})


def amend(request: ExampleRequest, changes: Changes) -> ExampleRequest:
    sampling = Changes(max_tokens=changes.max_tokens, ignore_eos=changes.ignore_eos)
    params = amended(as_map(request.body.get("sampling_params")), sampling, budget_key="max_new_tokens")
    body = amended(request.body, Changes(model=changes.model, stream=changes.stream)) | {
        "sampling_params": params
    }
    if changes.prompt is not None:
        body.pop("input_ids", None)
        body["text"] = changes.prompt
    return ExampleRequest(request.path, body)


def recognises(body: Json) -> bool:
    return "text" in body or "input_ids" in body
