"""Faithful translations of requests from chat to other protocols, as a gateway's `edit`."""

import json

_CHOICES = {"required": "any", "none": "none"}


def _kept(body, keys):
    return {key: body[key] for key in keys.split() if key in body}


def chat_to_messages(path, body):
    new = {"max_tokens": body.get("max_completion_tokens") or body.get("max_tokens") or 4096}
    new |= _kept(body, "model stream temperature top_p")
    new["messages"] = [_as_input_message(one) for one in body["messages"] if one["role"] != "system"]
    new["system"] = [
        {"type": "text", "text": one["content"]} for one in body["messages"] if one["role"] == "system"
    ]
    if stop := body.get("stop"):
        new["stop_sequences"] = [stop] if isinstance(stop, str) else stop
    functions = [tool["function"] for tool in body.get("tools", [])]
    new["tools"] = [
        _kept(one, "name description strict") | {"input_schema": one["parameters"]} for one in functions
    ]
    choice = body.get("tool_choice")
    if isinstance(choice, dict):
        new["tool_choice"] = {"type": "tool", "name": choice["function"]["name"]}
    elif choice == "none":
        del new["tools"]
    elif choice or body.get("parallel_tool_calls") is False:
        new["tool_choice"] = {"type": _CHOICES.get(choice, "auto")}
        new["tool_choice"]["disable_parallel_tool_use"] = body.get("parallel_tool_calls") is False
    if schema := body.get("response_format", {}).get("json_schema"):
        new["tools"] = [{"name": "answer", "input_schema": schema["schema"]}]
        new["tool_choice"] = {"type": "tool", "name": "answer"}
    if effort := body.get("reasoning_effort"):
        new["thinking"] = (
            {"type": "disabled"} if effort == "none" else {"type": "enabled", "budget_tokens": 2000}
        )
    return "/v1/messages", new


def _as_input_message(message):
    content = message["content"]
    if message["role"] == "tool":
        result = {
            "type": "tool_result",
            "tool_use_id": f"toolu_{message['tool_call_id']}",
            "content": content,
        }
        return {"role": "user", "content": [result]}
    parts = [{"type": "text", "text": content}] if isinstance(content, str) else content or []
    blocks = [part if part["type"] == "text" else _as_image(part["image_url"]["url"]) for part in parts]
    for call in message.get("tool_calls", []):
        name, arguments = call["function"]["name"], json.loads(call["function"]["arguments"])
        blocks.append({"type": "tool_use", "id": f"toolu_{call['id']}", "name": name, "input": arguments})
    return {"role": message["role"], "content": blocks}


def _as_image(url):
    return {
        "type": "image",
        "source": {"type": "base64", "media_type": "image/png", "data": url.split(",")[1]},
    }


def chat_to_completions(path, body):
    """As a frontend does that applies the chat template itself."""
    turns = "".join(f"<|{one['role']}|>{one['content']}" for one in body["messages"])
    new = _kept(
        body, "model stream temperature top_p seed stop n frequency_penalty presence_penalty logit_bias"
    )
    new |= {"prompt": f"{turns}<|assistant|>", "max_tokens": body.get("max_completion_tokens")}
    if body.get("logprobs"):
        new["logprobs"] = body.get("top_logprobs", 0)
    return "/v1/completions", new
