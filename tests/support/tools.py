"""Tools, calls and results in each protocol's words."""

import json

CITY = {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]}
CONVERSATIONS = ("chat", "messages", "responses")
VERSION = {"anthropic-version": "2023-06-01"}


def tool(protocol, name="f", schema=CITY):
    return {
        "chat": {"type": "function", "function": {"name": name, "parameters": schema}},
        "messages": {"name": name, "input_schema": schema},
        "responses": {"type": "function", "name": name, "parameters": schema},
    }[protocol]


def forcing(protocol, name=None):
    """The `tool_choice` that forces a call: of that tool, or of any."""
    if protocol == "messages":
        return {"type": "any"} if name is None else {"type": "tool", "name": name}
    if name is None:
        return "required"
    return {"type": "function", **({"function": {"name": name}} if protocol == "chat" else {"name": name})}


def call(protocol, id="c1", name="f", arguments=None):
    arguments = arguments or {"city": "Rome"}
    if protocol == "messages":
        return {
            "role": "assistant",
            "content": [{"type": "tool_use", "id": id, "name": name, "input": arguments}],
        }
    function = {"name": name, "arguments": json.dumps(arguments)}
    if protocol == "responses":
        return {"type": "function_call", "call_id": id, **function}
    return {"role": "assistant", "tool_calls": [{"id": id, "type": "function", "function": function}]}


def result(protocol, id="c1", text="sunny"):
    return {
        "chat": {"role": "tool", "tool_call_id": id, "content": text},
        "messages": {
            "role": "user",
            "content": [{"type": "tool_result", "tool_use_id": id, "content": text}],
        },
        "responses": {"type": "function_call_output", "call_id": id, "output": text},
    }[protocol]


def user(text="Hello"):
    return {"role": "user", "content": text}


def history(protocol, *items):
    return {"input" if protocol == "responses" else "messages": list(items)}


def in_schema(protocol, schema):
    """The fields that ask for an answer in a schema."""
    given = {"type": "json_schema", "schema": schema}
    return {
        "chat": {"response_format": {"type": "json_schema", "json_schema": {"name": "a", "schema": schema}}},
        "completions": {
            "response_format": {"type": "json_schema", "json_schema": {"name": "a", "schema": schema}}
        },
        "messages": {"output_config": {"format": given}},
        "responses": {"text": {"format": given | {"name": "a"}}},
        "generate": {"sampling_params": {"json_schema": json.dumps(schema)}},
    }[protocol]
