"""Each dialect refuses the requests that its server refuses, and accepts their valid neighbours."""

from typing import get_args, get_type_hints

import pytest
from anthropic.types import MessageParam, message_create_params
from anthropic.types.beta import message_create_params as beta_params
from openai.types import ReasoningEffort, completion_create_params
from openai.types.chat import completion_create_params as chat_params
from openai.types.responses import response_create_params

from llmsim.dialects import fields
from llmsim.dialects.anthropic.history import ROLES
from llmsim.dialects.openai.checks import EFFORTS
from tests.support.client import asking, fetch
from tests.support.tools import VERSION, call, forcing, history, result, tool, user

SIGNED = {"type": "thinking", "thinking": "Hm", "signature": "E" * 126 + "=="}
TEXT = {"type": "text", "text": "a"}
SEARCH = {"type": "server_tool_use", "id": "s1", "name": "web_search", "input": {}}
FOUND = {"type": "web_search_tool_result", "tool_use_id": "s1", "content": []}
THOUGHT = {"type": "reasoning", "id": "rs_1", "summary": []}
ENABLED = {"thinking": {"type": "enabled", "budget_tokens": 1024}}
LONG = "a " * 150


def assistant(*blocks):
    return {"role": "assistant", "content": list(blocks)}


def chat(*items):
    return "openai", "chat", history("chat", *items)


def responses(*items, **others):
    return "openai", "responses", history("responses", *items) | others


def messages(*items):
    return "anthropic", "messages", history("messages", *items)


@pytest.fixture
def send(llmsim):
    def send(dialect, protocol, changes, headers=VERSION, **keys):
        llmsim.load({"dialect": dialect, "text": "a", **keys})
        path, body = asking(protocol, stream=False)
        body = {key: value for key, value in (body | changes).items() if value is not ...}
        return fetch(llmsim.url, path, body, headers=headers)

    return send


REFUSED = [
    (*chat(user(), call("chat")), "must be followed by tool messages"),
    (*chat(user(), call("chat"), user(), result("chat")), "did not have response messages: c1"),
    (*chat(user(), result("chat")), "must be a response to a preceeding message"),
    (*chat(user(), call("chat"), {"role": "tool", "content": "a"}), "messages[2].tool_call_id"),
    (*chat({"role": "robot", "content": "a"}), "Invalid value: 'robot'"),
    ("openai", "chat", {"max_tokens": 5, "max_completion_tokens": 5}, "at the same time"),
    ("openai", "chat", {"max_tokens": "10"}, "expected an integer"),
    ("openai", "chat", {"model": ...}, "provide a model"),
    ("openai", "chat", {"reasoning_effort": "bogus"}, "Invalid value: 'bogus'"),
    ("openai", "chat", {"tools": [tool("responses")]}, "tools[0].function"),
    ("openai", "chat", {"tools": [tool("messages")]}, "tools[0].type"),
    ("openai", "responses", {"tools": [tool("chat")]}, "tools[0].name"),
    ("openai", "responses", {"temperature": -1}, "Invalid 'temperature'"),
    ("openai", "completions", {"max_tokens": 131072}, "you requested 131073 tokens"),
    (*responses(user(), call("responses"), user()), "No tool output found for function call c1"),
    (*responses(user(), result("responses")), "No tool call found"),
    (*responses(user(), THOUGHT, user()), "without its required following item"),
    (*responses(user(), THOUGHT), "without its required following item"),
    (*responses(user(), THOUGHT, {"role": "assistant", "content": "a"}, user()), "without its required"),
    (*responses({"role": "tool", "content": "a"}), "Invalid value: 'tool'"),
    (*messages(user(), call("messages"), user()), "messages.1: `tool_use` ids were found without"),
    (*messages(user(), call("messages")), "immediately after: c1"),
    (
        *messages(user(), assistant(TEXT), result("messages")),
        "messages.2.content.0: unexpected `tool_use_id`",
    ),
    (*messages(user(), assistant(TEXT | {"text": ""}), user()), "text content blocks must be non-empty"),
    (*messages(user(), assistant(), user()), "must have non-empty content"),
    (*messages(user(), assistant(SIGNED | {"signature": ""}, TEXT), user()), "Invalid `signature`"),
    (*messages(user(), assistant(SIGNED | {"signature": "bad"}, TEXT), user()), "Invalid `signature`"),
    (*messages(user(), call("messages", arguments='{"ci'), result("messages")), "valid dictionary"),
    (*messages(user(), assistant(TEXT, SEARCH), user()), "without a corresponding `web_search_tool_result`"),
    (*messages({"role": "tool", "content": "a"}), "Unexpected role 'tool'"),
    (
        "anthropic",
        "messages",
        ENABLED | {"tools": [tool("messages")], "tool_choice": forcing("messages")},
        "forces tool use",
    ),
    ("anthropic", "messages", {"thinking": {"type": "enabled"}}, "budget_tokens: Field required"),
    ("anthropic", "messages", ENABLED | {"max_tokens": 1024}, "must be greater than"),
    ("anthropic", "messages", {"tools": [tool("chat")]}, "Input tag 'function'"),
    ("anthropic", "messages", {"model": ...}, "model: Field required"),
    ("anthropic", "messages", {"max_tokens": "10"}, "valid integer"),
    ("vllm", "chat", {"thinking_token_budget": -2}, "non-negative integer"),
    ("vllm", "messages", {"thinking": {"type": "enabled", "budget_tokens": 1023}}, "1024"),
    ("vllm", "messages", ENABLED | {"max_tokens": 1024}, "less than max_tokens"),
    ("vllm", "chat", {"tool_choice": "required"}, "`tools` must be set"),
    ("vllm", "chat", {"tools": [tool("chat")], "tool_choice": forcing("chat", "g")}, "The tool `g`"),
    ("vllm", "chat", {"top_p": 0}, "top_p must be in"),
    ("vllm", "chat", {"n": 2, "temperature": 0}, "n must be 1"),
    ("vllm", "chat", {"continue_final_message": True, "add_generation_prompt": True}, "Cannot set both"),
    ("llamacpp", "chat", {"continue_final_message": True, "add_generation_prompt": True}, "Cannot set both"),
    ("sglang", "messages", {"thinking": {"type": "enabled", "budget_tokens": 1023}}, ">= 1024"),
    ("sglang", "chat", {"tool_choice": "required"}, "Tools cannot be empty"),
    ("sglang", "chat", {"tools": [tool("chat")], "tool_choice": forcing("chat", "g")}, "Tool 'g' not found"),
    ("sglang", "chat", {"top_p": 0}, "top_p must be in"),
    ("sglang", "generate", {"sampling_params": {"temperature": -1}}, "non-negative"),
    ("sglang", "chat", {"min_tokens": 9, "max_tokens": 5}, "min_new_tokens must be in"),
]


@pytest.mark.parametrize(
    ("dialect", "protocol", "changes", "why"), REFUSED, ids=[case[-1] for case in REFUSED]
)
def test_refused_in_that_dialect_and_served_with_none(send, dialect, protocol, changes, why):
    got = send(dialect, protocol, changes)
    assert (got.status, why in got.body.decode()) == (400, True), got.body
    assert send(None, protocol, changes).status == (400 if "min_new" in why else 200)


@pytest.mark.parametrize(
    ("dialect", "protocol", "changes"),
    [
        chat({"role": "developer", "content": "a"}, user(), call("chat"), result("chat"), user()),
        chat(
            user(),
            {"role": "assistant", "function_call": {"name": "f"}},
            {"role": "function", "name": "f", "content": "a"},
        ),
        ("openai", "chat", {"max_tokens": None, "max_completion_tokens": 5}),
        responses(
            user(),
            THOUGHT,
            call("responses"),
            call("responses", "c2"),
            result("responses", "c2"),
            result("responses"),
        ),
        responses(user(), THOUGHT, {"role": "assistant", "content": "a", "id": "msg_1"}, user()),
        responses(user(), THOUGHT, {"role": "assistant", "content": "a"}, user(), store=False),
        responses(user(), {"type": "item_reference", "id": "fc_1"}, result("responses")),
        responses(result("responses"), conversation="conv_1"),
        responses(result("responses"), previous_response_id="resp_from_elsewhere"),
        ("openai", "responses", {"input": ..., "prompt": {"id": "p"}}),
        ("openai", "responses", {"input": ..., "conversation": "conv_1"}),
        (
            "openai",
            "responses",
            {"access_programs": {}, "background_options": {}, "image": {}, "storage_routing": {}},
        ),
        messages(user(), assistant(SIGNED, TEXT), call("messages"), result("messages"), user()),
        messages(user(), assistant(TEXT, SEARCH)),
        messages(user(), assistant(SEARCH, FOUND), user()),
        messages(user(), assistant(SEARCH), assistant(TEXT), user()),
        messages(user(), {"role": "assistant", "content": ""}),
        (
            "anthropic",
            "messages",
            {"tools": [{"type": "web_search_20250305", "name": "web_search"}], "diagnostics": {}},
        ),
        ("sglang", "messages", ENABLED | {"max_tokens": 1024}),
        (
            "dynamo",
            "chat",
            {"thinking_token_budget": 5, "continue_final_message": True, "add_generation_prompt": False},
        ),
    ],
)
def test_accepted(send, llmsim, dialect, protocol, changes):
    got = send(dialect, protocol, changes)
    assert got.status == 200, got.body
    llmsim.reset()  # One of them is a warning.


def test_interleaved_thinking_may_have_a_budget_over_the_limit(send):
    headers, changes = (
        VERSION | {"anthropic-beta": "a,interleaved-thinking-2025-05-14"},
        ENABLED | {"max_tokens": 99},
    )
    with_tools = changes | {"tools": [tool("messages")]}
    assert [send("anthropic", "messages", one, headers).status for one in (with_tools, changes)] == [200, 400]


@pytest.mark.parametrize(
    ("dialect", "protocol", "changes", "kept"),
    [
        ("openai", "responses", {"input": LONG, "truncation": "auto", "max_output_tokens": 20}, 80),
        ("vllm", "responses", {"input": LONG, "truncation": "auto"}, 75),
        ("vllm", "responses", {"input": "a b", "truncation": "auto"}, 2),
        ("vllm", "completions", {"prompt": LONG, "truncate_prompt_tokens": 7, "return_token_ids": True}, 7),
    ],
)
def test_a_prompt_is_trimmed_on_request(send, dialect, protocol, changes, kept):
    got = send(dialect, protocol, changes, context=100).json
    assert got["usage"].get("input_tokens", got["usage"].get("prompt_tokens")) == kept
    assert protocol == "responses" or len(got["choices"][0]["prompt_token_ids"]) == kept


def test_an_unknown_model_on_responses_is_a_400(send):
    got = send("openai", "responses", {}, models="other")
    assert (got.status, got.json["error"]["param"], got.json["error"]["code"]) == (
        400,
        "model",
        "model_not_found",
    )
    assert send("openai", "chat", {}, models="other").status == 404


def test_the_hosted_field_lists_are_the_sdks():
    assert set(chat_params.CompletionCreateParamsStreaming.__annotations__) == fields.CHAT
    assert set(completion_create_params.CompletionCreateParamsStreaming.__annotations__) == fields.COMPLETIONS
    assert set(response_create_params.ResponseCreateParamsStreaming.__annotations__) == fields.RESPONSES
    typed = {
        key
        for one in (message_create_params, beta_params)
        for key in one.MessageCreateParamsStreaming.__annotations__
    }
    headers, of_older_sdks = (
        {"betas", "user_profile_id", "workspace_id"},
        {"temperature", "top_p", "top_k", "output_format"},
    )
    assert (typed - headers) | of_older_sdks == fields.MESSAGES
    assert set(get_args(get_args(ReasoningEffort)[0])) == set(EFFORTS)
    assert {get_args(get_type_hints(one)["role"])[0] for one in get_args(MessageParam)} == set(ROLES)
