"""Ollama's routes that generate nothing. Each model has the figures of a small one, SmolLM2-135M."""

from collections.abc import Iterable

from llmsim.dialects.calls import Call, Endpoints
from llmsim.dialects.ollama.context import context_of, too_long
from llmsim.dialects.ollama.models import installed_model, note_use, tagged
from llmsim.jsonio import Json
from llmsim.protocols.embeddings import embedding_entries, parse_embeddings
from llmsim.protocols.encoding.payloads import some
from llmsim.protocols.ollama.encode import CREATED_AT, LEAST_DURATION
from llmsim.protocols.parsing import flag
from llmsim.seeds import Seed
from llmsim.wire.http import CREATED, Answer
from llmsim.wire.long_values import mapped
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
    about |= {"size_vram": 0, "context_length": _context(call, {})}
    gone = call.storage.unloaded if call.scenario.dialect else ()
    names = [name for name in map(tagged, call.models) if name not in gone]
    return Answer({"models": [{"name": name, "model": name, **about} for name in names]})


def _context(call: Call, body: Json) -> int:
    return context_of(call, body) if call.scenario.dialect else call.scenario.context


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


def _embedded(call: Call, body: Json) -> tuple[str, Iterable[Json], int]:
    """The model, an entry for each input, and their tokens. A long input is cut to the context."""
    name = installed_model(call, body.get("model"), 'model "{}" not found, try pulling it first')
    note_use(call, name, body)
    if body.get("input") in (None, "", []):
        return name, [], 0
    fields, prompts = parse_embeddings(body)
    call.measure(prompts)
    context = _context(call, body)
    for prompt in prompts:
        if prompt.tokens > context:
            if not flag(body, "truncate", default=True):
                raise too_long()
            prompt.text, prompt.tokens = "".join(call.tokenizer.split(prompt.text)[:context]), context
    entries = embedding_entries(fields, prompts, Seed(str(call.scenario.seed)))
    return name, entries, sum(prompt.tokens for prompt in prompts)


def embed(call: Call) -> Answer:
    name, entries, tokens = _embedded(call, call.json() | {"encoding_format": None})
    metrics = {
        "total_duration": 2 * LEAST_DURATION,
        "load_duration": LEAST_DURATION,
        "prompt_eval_count": tokens,
    }
    return Answer(
        {"model": name, "embeddings": mapped(lambda one: one["embedding"], entries)}
        | (metrics if tokens else {})
    )


def embed_one(call: Call) -> Answer:
    """The older route."""
    body = call.json()
    _, entries, _ = _embedded(call, body | {"input": body.get("prompt"), "encoding_format": None})
    return Answer({"embedding": next((one["embedding"] for one in entries), [])})


def v1_embeddings(call: Call) -> Answer:
    body = call.json()
    parse_embeddings(body)  # Here an input is required.
    name, entries, tokens = _embedded(call, body | {"truncate": None, "options": None, "keep_alive": None})
    data = [{key: entry[key] for key in ("object", "embedding", "index")} for entry in entries]
    usage = {"prompt_tokens": tokens, "total_tokens": tokens}
    return Answer(some(object="list", data=data, model=name, usage=usage))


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
