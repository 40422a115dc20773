"""The plain dialect's routes that generate nothing. The shapes are vLLM's."""

from collections.abc import Iterable
from functools import partial

from llmsim import __version__, limits
from llmsim.dialects.calls import Call, Endpoint, Endpoints
from llmsim.generation.request import Prompt
from llmsim.jsonio import Json
from llmsim.protocols.chat import request as chat
from llmsim.protocols.embeddings import embedding_entries, parse_embeddings
from llmsim.protocols.encoding.payloads import some
from llmsim.protocols.messages import request as messages
from llmsim.protocols.parsing import flag, invalid, token_ids
from llmsim.seeds import Seed
from llmsim.wire.http import CREATED, ENGINE_FAILURE, Answer, Refusal
from llmsim.wire.routes import EMBEDDINGS_ROUTE


def on_live_engine(endpoints: Endpoints) -> Endpoints:
    """The same routes, which fail once the engine has died."""
    return {key: partial(_if_alive, endpoint) for key, endpoint in endpoints.items()}


def _if_alive(endpoint: Endpoint, call: Call) -> Answer:
    if call.engine.dead:
        raise Refusal(500, ENGINE_FAILURE, "engine")
    return endpoint(call)


def root(call: Call) -> Answer:
    about = {"name": "llmsim", "version": __version__, "description": call.scenario.description}
    return Answer(about | {"api": "/v1", "journal": "/_llmsim/"})


def health(call: Call) -> Answer:
    return Answer(status=503 if call.engine.dead else 200, content_type=None)


def metrics(call: Call, content_type: str = "text/plain; version=1.0.0; charset=utf-8") -> Answer:
    return Answer(call.engine.metrics_page(), content_type=content_type)


def models(call: Call) -> Answer:
    data = [_model(call, name) for name in call.models]
    for name, path in call.engine.adapters.items():
        data.append(_model(call, name) | {"root": path, "parent": call.models[0], "max_model_len": None})
    return Answer({"object": "list", "data": data})


def _model(call: Call, name: str) -> Json:
    permission = {
        "id": f"modelperm-{call.ids.hex('permission', 16)}",
        "object": "model_permission",
        "created": CREATED,
        "allow_create_engine": False,
        "allow_sampling": True,
        "allow_logprobs": True,
        "allow_search_indices": False,
        "allow_view": True,
        "allow_fine_tuning": False,
        "organization": "*",
        "group": None,
        "is_blocking": False,
    }
    return {
        "id": name,
        "object": "model",
        "created": CREATED,
        "owned_by": "vllm",
        "root": call.scenario.tokenizer or name,  # Benchmarks load their tokenizer by this name.
        "parent": None,
        "max_model_len": call.scenario.context,
        "permission": [permission],
    }


def serves_model(call: Call, name: str | None) -> bool:
    """Without `models` any name is served, but that of an adapter which was unloaded."""
    if name in call.engine.adapters:
        return True
    return name in call.scenario.models if call.scenario.models else name not in call.engine.unloaded


def check_model(call: Call, name: str | None) -> None:
    if name is not None and not serves_model(call, name):
        message = f"The model `{name}` does not exist. Valid aliases: {', '.join(call.models)}."
        raise Refusal(404, message, "model", "model", details={"model": name})


def encoded(call: Call, text: object, param: str, answer_at: int | None = None) -> list[int]:
    """The ids of a text that a request wants tokenised. `answer_at` is a conversation's, as in `Prompt`."""
    if not isinstance(text, str):
        raise invalid(param, "Input should be a valid string")
    if len(text) > limits.TOKENIZE_CHARACTERS:
        most = f"{limits.TOKENIZE_CHARACTERS:,}"
        raise Refusal(400, f"llmsim tokenises at most {most} characters at once: send less.", "limit", param)
    return Prompt(text, answer_at=answer_at).token_ids(call.tokenizer)


def decoded(call: Call, ids: object) -> str:
    return "" if ids == [] else call.tokenizer.decode(token_ids(ids, "tokens"))


def tokenize(call: Call) -> Answer:
    body = call.json()
    if "messages" in body:
        (prompt,) = chat.parse_body(body).prompts
        ids = encoded(call, prompt.text, "prompt", prompt.answer_at)
    else:
        ids = encoded(call, body.get("prompt"), "prompt")
    names = [*map(call.tokenizer.piece, ids)] if flag(body, "return_token_strs") else None
    return Answer(
        {"count": len(ids), "max_model_len": call.scenario.context, "tokens": ids, "token_strs": names}
    )


def detokenize(call: Call) -> Answer:
    return Answer({"prompt": decoded(call, call.json().get("tokens"))})


def input_tokens(call: Call) -> int:
    request = messages.parse_body(call.json() | {"max_tokens": 1})
    check_model(call, request.model)
    call.measure(request.prompts)
    return request.prompt_tokens


def count_tokens(call: Call) -> Answer:
    return Answer({"input_tokens": input_tokens(call)})


def embed(call: Call, model: str | None = None) -> tuple[str, Iterable[Json], list[Prompt]]:
    """The model's name, the entries of `data`, and the inputs, counted. `model` overrules the body's."""
    fields, prompts = parse_embeddings(call.json() | some(model=model))
    check_model(call, fields.model)
    call.measure(prompts)
    if (longest := max(prompt.tokens for prompt in prompts)) > call.scenario.context:
        message = f"The maximum context length is {call.scenario.context} tokens, and an input has {longest}."
        raise Refusal(400, message, "context", "input")
    return (
        fields.model or call.models[0],
        embedding_entries(fields, prompts, Seed(str(call.scenario.seed))),
        prompts,
    )


def embeddings(call: Call, model: str | None = None) -> Answer:
    model, data, prompts = embed(call, model)
    tokens = sum(prompt.tokens for prompt in prompts)
    usage = {"prompt_tokens": tokens, "total_tokens": tokens}
    return Answer({"object": "list", "data": data, "model": model, "usage": usage})


def stored_response(call: Call) -> Answer:
    id = call.http.path.rpartition("/")[2]
    if (reply := call.storage.find(id)) is None:
        raise Refusal(404, f"Response with id '{id:.200}' not found.")
    return Answer(reply.body())


STORED_RESPONSE = ("GET", "/v1/responses/*")
ENDPOINTS: Endpoints = {
    ("GET", "/"): root,
    ("HEAD", "/"): root,
    ("GET", "/health"): health,
    ("HEAD", "/health"): health,
    ("GET", "/metrics"): metrics,
    ("GET", "/v1/models"): models,
    STORED_RESPONSE: stored_response,
    ("POST", "/tokenize"): tokenize,
    ("POST", "/detokenize"): detokenize,
    ("POST", EMBEDDINGS_ROUTE): embeddings,
    ("POST", "/v1/messages/count_tokens"): count_tokens,
}
