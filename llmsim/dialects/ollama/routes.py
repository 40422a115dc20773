"""Ollama's routes that generate nothing. Each model has the figures of a small one, SmolLM2-135M."""

from llmsim.dialects.calls import Call, Endpoints
from llmsim.dialects.ollama.context import served_context
from llmsim.dialects.ollama.embeddings import embed, embed_one, v1_embeddings
from llmsim.dialects.ollama.models import installed_model, note_use, tagged
from llmsim.jsonio import Json
from llmsim.protocols.ollama.encode import CREATED_AT
from llmsim.wire.http import CREATED, Answer
from llmsim.wire.routes import EMBEDDINGS_ROUTE, ROUTES

_DIGEST = "9b1c970bc4863e0ecf32548e984e3397504fd447ffba4df38a3e56da2f451bbe"
_DETAILS = {
    "parent_model": "",
    "format": "gguf",
    "family": "llama",
    "families": ["llama"],
    "parameter_size": "134.52M",
    "quantization_level": "F16",
}
_TEMPLATE = "{{ .Prompt }}"


def load(call: Call) -> Answer:
    """A request with no prompt loads its model, or unloads it."""
    body = call.json()
    name = installed_model(call, body.get("model"))
    nothing = {"message": {"role": "assistant", "content": ""}} if call.speaks("ollama") else {"response": ""}
    ending = {"done": True, "done_reason": "load" if note_use(call, name, body) else "unload"}
    return Answer({"model": name, "created_at": CREATED_AT, **nothing, **ending})


def tags(call: Call) -> Answer:
    about = {"modified_at": CREATED_AT, "size": 271083753, "digest": _DIGEST, "details": _DETAILS}
    return Answer({"models": [{"name": name, "model": name, **about} for name in map(tagged, call.models)]})


def running(call: Call) -> Answer:
    """Only the dialect sees the requests that load a model again, so without it all stay listed."""
    about = {"size": 274998528, "digest": _DIGEST, "details": _DETAILS, "expires_at": "2026-01-01T00:05:00Z"}
    about |= {"size_vram": 0, "context_length": served_context(call, {})}
    gone = call.storage.unloaded if call.scenario.dialect else ()
    names = [name for name in map(tagged, call.models) if name not in gone]
    return Answer({"models": [{"name": name, "model": name, **about} for name in names]})


def show(call: Call) -> Answer:
    body = call.json()
    name = installed_model(call, body.get("model") or body.get("name"))
    figures = {
        "general.architecture": "llama",
        "general.file_type": 1,
        "general.parameter_count": 134515008,
        "llama.context_length": call.scenario.context,
        "llama.embedding_length": 384,
    }
    about = {
        "modelfile": f'FROM {tagged(name)}\nTEMPLATE """{_TEMPLATE}"""\n',
        "parameters": "",
        "template": _TEMPLATE,
        "details": _DETAILS,
        "model_info": figures,
        "tensors": [],
        "capabilities": ["completion", "tools", "thinking"],
        "modified_at": CREATED_AT,
    }
    return Answer(about, chunked=True)


def _v1_model(name: str) -> Json:
    owner = name.rpartition("/")[0].rpartition("/")[2] or "library"
    return {"id": name, "object": "model", "created": CREATED, "owned_by": owner}


def v1_models(call: Call) -> Answer:
    return Answer({"object": "list", "data": [_v1_model(tagged(name)) for name in call.models]})


def v1_model(call: Call) -> Answer:
    return Answer(_v1_model(installed_model(call, call.http.path.rpartition("/")[2])))


def root(call: Call) -> Answer:
    return Answer(b"Ollama is running", content_type="text/plain; charset=utf-8")


def version(call: Call) -> Answer:
    return Answer({"version": "0.24.0"})


ENDPOINTS: Endpoints = {
    ("POST", ROUTES["ollama"][0]): load,
    ("POST", ROUTES["ollama_generate"][0]): load,
    ("GET", "/api/version"): version,
    ("HEAD", "/api/version"): version,
    ("GET", "/api/tags"): tags,
    ("HEAD", "/api/tags"): tags,
    ("GET", "/api/ps"): running,
    ("POST", "/api/show"): show,
    ("POST", "/api/embed"): embed,
    ("POST", "/api/embeddings"): embed_one,
}
# These take the place of the plain dialect's.
OTHER_ENDPOINTS: Endpoints = {
    ("GET", "/"): root,
    ("HEAD", "/"): root,
    ("GET", "/v1/models"): v1_models,
    ("GET", "/v1/models/*"): v1_model,
    ("POST", EMBEDDINGS_ROUTE): v1_embeddings,
}
