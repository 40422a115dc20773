"""SGLang's routes that generate nothing."""

from functools import partial

from llmsim.dialects import routes as plain
from llmsim.dialects import sglang_scheduler as scheduler
from llmsim.dialects.calls import Call, Endpoints
from llmsim.dialects.sglang import info, loads, lora, weights
from llmsim.protocols.parsing import flag, invalid
from llmsim.wire.http import Answer


def pause(call: Call) -> Answer:
    mode = call.json().get("mode", "abort")
    if mode not in scheduler.PAUSE_MODES:
        raise invalid("mode", "Input should be 'abort', 'retract' or 'in_place'", "literal_error")
    done = scheduler.pause(call.engine, mode)
    return Answer({"message": "Generation paused successfully.", "status": "ok"}, ready=done)


def resume(call: Call) -> Answer:
    call.json()
    call.engine.unpause()
    return Answer({"message": "Generation continued successfully.", "status": "ok"})


def abort_request(call: Call) -> Answer:
    body = call.json()
    if flag(body, "abort_all"):
        scheduler.abort_all(call.engine)
    elif isinstance(rid := body.get("rid"), str) and rid:
        scheduler.abort_by_id(call.engine, rid)
    return Answer(content_type=None)


def health(call: Call) -> Answer:
    """The real check generates a token."""
    engine = call.engine
    return Answer(status=503 if engine.dead or engine.paused or engine.offloaded else 200, content_type=None)


def ready(call: Call) -> Answer:
    return Answer(status=503 if call.engine.dead or call.engine.paused else 200, content_type=None)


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
    ("GET", "/ready"): ready,
    ("GET", "/ping"): plain.health,
    ("GET", "/metrics"): partial(plain.metrics, content_type=loads.METRICS_TYPE),
    ("POST", "/tokenize"): tokenize,
    ("POST", "/detokenize"): lambda call: Answer({"text": plain.decoded(call, call.json().get("tokens"))}),
    **info.ENDPOINTS,
    **loads.ENDPOINTS,
}
STEERING: Endpoints = {
    ("POST", "/pause_generation"): pause,
    ("POST", "/continue_generation"): resume,
    ("POST", "/abort_request"): abort_request,
    **weights.STEERING,
    **lora.STEERING,
}
