"""llama.cpp's routes that generate nothing."""

from functools import partial

from llmsim.dialects import routes as plain
from llmsim.dialects.calls import Call, Endpoints
from llmsim.jsonio import Json
from llmsim.wire.http import CREATED, Answer


def _listed(name: str) -> Json:
    """The entry for clients of Ollama."""
    details = {"parent_model": "", "format": "gguf", "family": "", "families": [""]}
    return {
        "name": name,
        "model": name,
        **dict.fromkeys(["modified_at", "size", "digest"], ""),
        "type": "model",
        "description": "",
        "tags": [""],
        "capabilities": ["completion"],
        "parameters": "",
        "details": details | {"parameter_size": "", "quantization_level": ""},
    }


def models(call: Call) -> Answer:
    """The figures of `meta` are those of a small model, SmolLM2-135M."""
    meta = {"vocab_type": 2, "n_vocab": 49152, "n_ctx": call.scenario.context, "n_ctx_train": 8192}
    meta |= {"n_embd": 576, "n_params": 134515008, "size": 269100288}
    about = {"tags": [], "object": "model", "created": CREATED, "owned_by": "llamacpp", "meta": meta}
    data = [{"id": name, "aliases": [name], **about} for name in call.models]
    return Answer({"models": [*map(_listed, call.models)], "object": "list", "data": data})


def tokenize(call: Call) -> Answer:
    return Answer({"tokens": plain.encoded(call, call.json().get("content", ""), "content")})


ENDPOINTS: Endpoints = {
    key: route for key, route in plain.ENDPOINTS.items() if key != plain.STORED_RESPONSE
} | {
    ("GET", "/health"): lambda call: Answer({"status": "ok"}, 503 if call.engine.dead else 200),
    ("GET", "/metrics"): partial(plain.metrics, content_type="text/plain; version=0.0.4"),
    ("GET", "/v1/models"): models,
    ("POST", "/tokenize"): tokenize,
    ("POST", "/detokenize"): lambda call: Answer({"content": plain.decoded(call, call.json().get("tokens"))}),
}
