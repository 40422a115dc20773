"""vLLM's routes that load and unload LoRA adapters. A request names one as its model."""

from llmsim.dialects.calls import Call, Endpoints
from llmsim.dialects.fastapi import bare_text
from llmsim.dialects.routes import on_live_engine
from llmsim.dialects.vllm.checks import check_content_type
from llmsim.protocols.parsing import Body, validated
from llmsim.wire.http import Answer, Refusal


class _Load(Body):
    lora_name: str
    lora_path: str
    load_inplace: bool = False
    is_3d_lora_weight: bool = False


class _Unload(Body):
    lora_name: str
    lora_int_id: int | None = None


def _bad_input(message: str) -> Refusal:
    return Refusal(400, message, type="InvalidUserInput")


def load(call: Call) -> Answer:
    check_content_type(call)
    fields = validated(_Load, call.json())
    if not (name := fields.lora_name) or not fields.lora_path:
        raise _bad_input("Both 'lora_name' and 'lora_path' must be provided.")
    if name in call.models:
        raise _bad_input(f"The lora adapter '{name}' conflicts with a served base model.")
    if name in call.engine.adapters and not fields.load_inplace:
        advice = "If you want to load the adapter in place, set 'load_inplace' to True."
        raise _bad_input(f"The lora adapter '{name}' has already been loaded. {advice}")
    call.engine.load_adapter(name, fields.lora_path)
    return bare_text(f"Success: LoRA adapter '{name}' added successfully.")


def unload(call: Call) -> Answer:
    check_content_type(call)
    if not (name := validated(_Unload, call.json()).lora_name):
        raise _bad_input("'lora_name' needs to be provided to unload a LoRA adapter.")
    if name not in call.engine.adapters:
        raise Refusal(404, f"The lora adapter '{name:.200}' cannot be found.")
    call.engine.unload_adapter(name)
    return bare_text(f"Success: LoRA adapter '{name}' removed successfully.")


STEERING: Endpoints = on_live_engine(
    {("POST", "/v1/load_lora_adapter"): load, ("POST", "/v1/unload_lora_adapter"): unload}
)
