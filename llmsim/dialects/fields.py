"""The request fields that the hosted APIs define, for the servers that refuse any other."""

from collections.abc import Mapping, Set

_BASIC = "model stream temperature top_p"
_SHARED = f"{_BASIC} stream_options user"
_SAMPLING = f"{_SHARED} frequency_penalty presence_penalty logit_bias logprobs max_tokens n seed stop"
_PLATFORM = (
    "metadata moderation parallel_tool_calls prompt_cache_key prompt_cache_options prompt_cache_retention "
    "safety_identifier service_tier store tool_choice tools top_logprobs"
)

COMPLETIONS = frozenset(f"{_SAMPLING} prompt best_of echo suffix".split())
CHAT = frozenset(
    f"{_SAMPLING} {_PLATFORM} messages audio function_call functions max_completion_tokens modalities "
    "prediction reasoning_effort response_format verbosity web_search_options".split()
)
RESPONSES = frozenset(
    f"{_SHARED} {_PLATFORM} input background context_management conversation include instructions "
    "max_output_tokens max_tool_calls previous_response_id prompt reasoning text truncation "
    "access_programs background_options image storage_routing".split()
)
MESSAGES = frozenset(
    f"{_BASIC} "
    "top_k max_tokens messages cache_control container context_management inference_geo mcp_servers "
    "metadata output_config output_format service_tier speed stop_sequences system thinking tool_choice "
    "tools diagnostics billing_policy compaction fallback_credit_token fallbacks resumption "
    "server_timeout_minutes thread".split()
)


def unknown(body: Mapping[str, object], known: Set[str]) -> list[str]:
    return [name[:100] for name in body if name not in known][:20]
