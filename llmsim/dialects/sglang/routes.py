"""SGLang's routes that generate nothing."""

from functools import partial

from llmsim.dialects import routes as plain
from llmsim.dialects.calls import Call, Endpoints
from llmsim.protocols.parsing import flag, invalid
from llmsim.wire.http import CREATED, Answer

PAUSE_MODES = ("abort", "retract", "in_place")


def pause(call: Call) -> Answer:
    mode = call.json().get("mode", "abort")
    if mode not in PAUSE_MODES:
        raise invalid("mode", "Input should be 'abort', 'retract' or 'in_place'", "literal_error")
    call.engine.pause("abort" if mode == "abort" else "keep", mode)
    return Answer({"message": "Generation paused successfully.", "status": "ok"})


def resume(call: Call) -> Answer:
    call.json()
    call.engine.resume()
    return Answer({"message": "Generation continued successfully.", "status": "ok"})


def abort_request(call: Call) -> Answer:
    body = call.json()
    if flag(body, "abort_all"):
        call.engine.abort()
    elif isinstance(rid := body.get("rid"), str) and rid:
        call.engine.abort(lambda id: id.startswith(rid))
    return Answer(content_type=None)


def update_weight_version(call: Call) -> Answer:
    """Not recorded, so the reply's wording is a guess. It aborts even the requests that a pause has kept."""
    body = call.json()
    if not isinstance(version := body.get("new_version"), str):
        raise invalid("new_version", "Field required", "missing")
    if flag(body, "abort_all_requests", default=True):
        call.engine.abort()
    return Answer(
        {"success": True, "message": f"Weight version updated to {version}", "new_version": version}
    )


def health(call: Call) -> Answer:
    return Answer(status=503 if call.engine.dead or call.engine.paused else 200, content_type=None)


def models(call: Call) -> Answer:
    about = {"object": "model", "created": CREATED, "owned_by": "sglang"}
    context = {"parent": None, "max_model_len": call.scenario.context}
    data = [{"id": name, **about, "root": name, **context} for name in call.models]
    return Answer({"object": "list", "data": data})


def tokenize(call: Call) -> Answer:
    ids = plain.encoded(call, call.json().get("prompt"), "prompt")
    return Answer({"tokens": ids, "count": len(ids), "max_model_len": call.scenario.context})


def root(call: Call) -> Answer:
    return Answer("SGLang is running")


ENDPOINTS: Endpoints = {key: route for key, route in plain.ENDPOINTS.items() if key[0] != "HEAD"} | {
    ("GET", "/"): root,
    ("HEAD", "/"): root,
    ("GET", "/health"): health,
    ("GET", "/health_generate"): health,
    ("GET", "/ready"): health,
    ("GET", "/server_info"): lambda call: Answer(
        {"version": "0.5.23", "context_length": call.scenario.context}
    ),
    ("GET", "/metrics"): partial(plain.metrics, content_type="text/plain; version=0.0.4; charset=utf-8"),
    ("GET", "/v1/models"): models,
    ("POST", "/tokenize"): tokenize,
    ("POST", "/detokenize"): lambda call: Answer({"text": plain.decoded(call, call.json().get("tokens"))}),
}
STEERING: Endpoints = {
    ("POST", "/pause_generation"): pause,
    ("POST", "/continue_generation"): resume,
    ("POST", "/abort_request"): abort_request,
    ("POST", "/update_weight_version"): update_weight_version,
}
