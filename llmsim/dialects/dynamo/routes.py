"""Dynamo's routes that generate nothing: the frontend's, and the worker's under /engine."""

from functools import partial

from llmsim.dialects import routes as plain
from llmsim.dialects.calls import Call, Endpoints
from llmsim.jsonio import Json
from llmsim.wire.http import CREATED, Answer

_TEXT = "text/plain; charset=utf-8"
_ENDPOINTS = ("clear_kv_blocks", "generate", "list_loras", "load_lora", "unload_lora")


def from_worker(body: Json, status: int = 200) -> Answer:
    return Answer(body, status, _TEXT)


def pause(call: Call) -> Answer:
    mode = call.json().get("mode", "abort") if call.http.body.strip() else "abort"
    if call.engine.paused:
        cause = "Unable to unregister endpoint instance from discovery. Check discovery service status"
        message = f"Python callback failed: Exception: {cause}"
        return from_worker({"error": "Handler error", "message": message}, 500)
    if mode in ("abort", "retract", "in_place"):
        call.engine.pause("abort" if mode == "abort" else "keep", mode)
    else:
        call.engine.die()  # The answer is `ok`, and then the worker crashes.
    return from_worker({"status": "ok"})


def resume(call: Call) -> Answer:
    call.engine.resume()
    return from_worker({"status": "ok"})


def health(call: Call) -> Answer:
    """Always healthy: a paused worker only lacks its `generate` endpoint."""
    names = [
        name for name in _ENDPOINTS if not call.engine.dead and (name != "generate" or not call.engine.paused)
    ]
    instances = [
        {
            "component": "backend",
            "endpoint": name,
            "namespace": "dynamo",
            "instance_id": 1,
            "transport": {"tcp": f"127.0.0.1:0/1/dynamo/backend/{name}"},
            "device_type": "cuda",
            "request_plane_codec": "msgpack",
        }
        for name in names
    ]
    endpoints = [f"dyn://dynamo.backend.{name}" for name in names]
    return Answer({"status": "healthy", "endpoints": endpoints, "instances": instances})


def models(call: Call) -> Answer:
    about = {
        "object": "model",
        "created": CREATED,
        "owned_by": "nvidia",
        "context_window": call.scenario.context,
    }
    names = [] if call.engine.paused or call.engine.dead else call.models
    return Answer({"object": "list", "data": [{"id": name, **about} for name in names]})


ENDPOINTS: Endpoints = {
    ("GET", "/health"): health,
    ("GET", "/metrics"): partial(plain.metrics, content_type=_TEXT),
    ("GET", "/v1/models"): models,
    ("POST", "/v1/embeddings"): plain.embeddings,
    ("POST", "/v1/messages/count_tokens"): plain.count_tokens,
}
STEERING: Endpoints = {
    ("POST", "/engine/pause_generation"): pause,
    ("POST", "/engine/continue_generation"): resume,
}
