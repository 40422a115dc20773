"""What SGLang tells a router of its model and its settings."""

from llmsim.dialects.calls import Call, Endpoints
from llmsim.dialects.series import Deployment
from llmsim.wire.http import CREATED, Answer

VERSION = "0.5.23"


def served_names(call: Call) -> list[str]:
    """An update from disk renames the model after its path."""
    return call.models if call.engine.model_path is None else [call.engine.model_path]


def models(call: Call) -> Answer:
    names, about = served_names(call), {"object": "model", "created": CREATED, "owned_by": "sglang"}
    context = {"parent": None, "max_model_len": call.scenario.context}
    data = [{"id": name, **about, "root": name, **context} for name in names]
    for name, path in call.engine.adapters.items():
        data.append({"id": name, **about, "root": path, "parent": names[0], "max_model_len": None})
    return Answer({"object": "list", "data": data})


def _launched_path(call: Call) -> str:
    """Routers and benchmarks load their tokenizer by this name."""
    return call.scenario.tokenizer or call.models[0]


def model_info(call: Call) -> Answer:
    engine = call.engine
    return Answer(
        {
            "model_path": _launched_path(call) if engine.model_path is None else engine.model_path,
            "served_model_name": served_names(call)[0],
            "tokenizer_path": _launched_path(call),
            "is_generation": True,
            "preferred_sampling_params": None,
            "weight_version": engine.weight_version,
            "load_format": engine.load_format,
            "reasoning_parser": None,
            "tool_call_parser": None,
            "disaggregation_mode": "null",
            "has_image_understanding": False,
            "has_audio_understanding": False,
            "model_type": "llama",
            "architectures": ["LlamaForCausalLM"],
        }
    )


def server_info(call: Call) -> Answer:
    """The settings at launch, which no update changes. The real server lists some hundreds more."""
    scenario, cache = call.scenario, call.scenario.prefix_cache
    settings = {
        "model_path": _launched_path(call),
        "tokenizer_path": _launched_path(call),
        "served_model_name": call.models[0],
        "context_length": scenario.context,
        "max_running_requests": scenario.max_running,
        "max_queued_requests": scenario.max_waiting,
        "page_size": 1 if cache is None else cache.block,
        "disable_radix_cache": cache is None,
        "tp_size": 1,
        "pp_size": 1,
        "dp_size": 1,
        "load_balance_method": "round_robin",
        "disaggregation_mode": "null",
        "enable_lora": True,
        "enable_memory_saver": True,
        "enable_metrics": True,
    }
    scheduler = {
        "status": "ready",
        "max_total_num_tokens": Deployment.of(scenario).capacity,
        "max_req_input_len": scenario.context - 1,
    }
    state = settings | {"weight_version": call.engine.weight_version, "last_gen_throughput": 0.0}
    return Answer(
        settings | scheduler | {"internal_states": [state], "version": VERSION, "frontend": "python"}
    )


ENDPOINTS: Endpoints = {
    ("GET", "/v1/models"): models,
    ("GET", "/model_info"): model_info,
    ("GET", "/get_model_info"): model_info,
    ("GET", "/server_info"): server_info,
    ("GET", "/get_server_info"): server_info,
}
