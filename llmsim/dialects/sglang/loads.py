"""What SGLang tells a router of its load."""

from datetime import UTC, datetime

from llmsim.dialects.calls import Call, Endpoints
from llmsim.dialects.fastapi import query_fields
from llmsim.dialects.series import Deployment
from llmsim.dialects.sglang.info import VERSION
from llmsim.jsonio import Json
from llmsim.protocols.parsing import Body
from llmsim.wire.http import CREATED, Answer, Refusal

METRICS_TYPE = "text/plain; version=0.0.4; charset=utf-8"
_USUAL_MAX_RUNNING = 256
_SECTIONS = ["all", "core", "disagg", "lora", "memory", "queues", "spec"]


class _LoadsQuery(Body):
    dp_rank: int | None = None
    include: str = ""
    format: str = ""


def _snapshot(call: Call) -> Json:
    """The scheduler's load. It knows nothing of late requests, and has the retracted ones in its queue."""
    seen = [one for one in call.engine.requests() if not one.late]
    count = call.engine.load[0] if call.engine.holds_cache else 0
    used = sum(one.context_tokens for one in seen[:count])
    queued = sum(one.request.prompt_tokens for one in seen[count:] if one.request is not None)
    capacity = Deployment.of(call.scenario).capacity
    return {
        "timestamp": float(CREATED),
        "dp_rank": 0,
        "num_running_reqs": count,
        "num_waiting_reqs": len(seen) - count,
        "num_waiting_uncached_tokens": queued,
        "num_used_tokens": used,
        "num_total_tokens": used + queued,
        "num_active_tokens": used + queued,
        "num_prealloc_ready_tokens": 0,
        "max_total_num_tokens": capacity,
        "max_running_requests": call.scenario.max_running or _USUAL_MAX_RUNNING,
        "token_usage": round(min(1.0, used / capacity), 4),
        "gen_throughput": 0.0,
        "cache_hit_rate": 0.0,
        "utilization": 0.0,
        "total_prefill_uncached_tokens": 0,
        "total_prefill_busy_us": 0,
        "decode_moments": None,
    }


def loads(call: Call) -> Answer:
    query, load = query_fields(_LoadsQuery, call), _snapshot(call)
    sections = {name.strip() for name in (query.include or "all").split(",")}
    if "all" not in sections and (unknown := sections - {*_SECTIONS}):
        raise Refusal(400, f"Invalid include sections: {sorted(unknown)!s:.200}. Valid options: {_SECTIONS}")
    if sections & {"all", "queues"}:
        retracted = call.engine.load[0] if call.engine.retracted else 0
        queues = {"grammar": 0, "paused": 0, "retracted": retracted, "prealloc_ready": 0}
        load["queues"] = {"waiting": load["num_waiting_reqs"], **queues}
    ranks = [] if query.dp_rank else [load]
    if query.format == "prometheus":
        return Answer(("".join(map(_as_gauges, ranks)) or "\n").encode(), content_type=METRICS_TYPE)
    about = {"timestamp": datetime.fromtimestamp(CREATED, UTC).isoformat(), "version": VERSION}
    return Answer(about | {"accelerator": None, "num_accelerators": 1, "loads": ranks})


def _as_gauges(load: Json) -> str:
    values = load | {f"queues_{name}": value for name, value in load.get("queues", {}).items()}
    return "".join(
        f'# TYPE sglang_{name} gauge\nsglang_{name}{{dp_rank="0"}} {value}\n'
        for name, value in values.items()
        if name != "dp_rank" and isinstance(value, int | float)
    )


def older_load(call: Call) -> Answer:
    """SGLang has dropped this route, but sglang-router 0.3.2 reads no other."""
    load = _snapshot(call)
    waiting = load["num_waiting_reqs"]
    counts = {"num_reqs": load["num_running_reqs"] + waiting, "num_waiting_reqs": waiting}
    return Answer([{"dp_rank": 0, **counts, "num_tokens": load["num_total_tokens"]}])


ENDPOINTS: Endpoints = {
    ("GET", "/v1/loads"): loads,
    ("GET", "/get_load"): older_load,
}
