"""Ollama's three routes for embeddings."""

from collections.abc import Iterable

from llmsim.dialects.calls import Call
from llmsim.dialects.ollama.context import served_context, too_long
from llmsim.dialects.ollama.models import installed_model, note_use
from llmsim.jsonio import Json
from llmsim.protocols.embeddings import embedding_entries, parse_embeddings
from llmsim.protocols.encoding.payloads import some
from llmsim.protocols.ollama.encode import LEAST_DURATION
from llmsim.protocols.parsing import flag
from llmsim.seeds import Seed
from llmsim.wire.http import Answer
from llmsim.wire.long_values import mapped


def _embedded(call: Call, body: Json) -> tuple[str, Iterable[Json], int]:
    """The model, an entry for each input, and their tokens. A long input is cut to the context."""
    name = installed_model(call, body.get("model"), 'model "{}" not found, try pulling it first')
    note_use(call, name, body)
    if body.get("input") in (None, "", []):
        return name, [], 0
    fields, prompts = parse_embeddings(body)
    call.measure(prompts)
    context = served_context(call, body)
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
