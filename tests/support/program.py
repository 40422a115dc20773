"""A chat client as a program that starts quickly. It is careful, unless its arguments name habits."""

import json
import os
import signal
import socket
import sys

HABITS = dict(argument.partition("=")[::2] for argument in sys.argv[1:])
CITY = {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]}
FIELDS = {
    "tools": {"tools": [{"type": "function", "function": {"name": "look_up", "parameters": CITY}}]},
    "forces": {"tool_choice": "required"},
    "schema": {"response_format": {"type": "json_schema", "json_schema": {"name": "city", "schema": CITY}}},
    "limit": {"max_tokens": int(HABITS.get("limit", 0))},
    "invalid": {"messages": 7},
}


def events(messages):
    address, _, path = os.environ["OPENAI_BASE_URL"].removeprefix("http://").partition("/")
    body = {"model": "m", "messages": messages, "stream": True}
    for habit in FIELDS.keys() & HABITS.keys():
        body |= FIELDS[habit]
    data, path = json.dumps(body).encode(), HABITS.get("path", "{}").format(path)
    with socket.create_connection(address.split(":")) as sock, sock.makefile("rb") as reply:
        head = f"POST /{path}/chat/completions HTTP/1.0\r\nContent-Length: {len(data)}\r\n\r\n"
        sock.sendall(head.encode() + data)
        if b" 200 " not in (status := reply.readline()):
            raise ValueError(status)
        for line in reply:
            if "raw" in HABITS:
                print(line.decode(), end="")
            for piece in line.decode().splitlines() if "splits_lines" in HABITS else [line.decode()]:
                if piece.startswith("data:") and "[DONE]" not in piece:
                    yield json.loads(piece[5:])


def turn(messages):
    text, calls, reason = "", [], None
    for event in events(messages):
        for choice in event["choices"] if "trusts_choices" in HABITS else event.get("choices") or []:
            delta, reason = choice.get("delta", {}), choice.get("finish_reason") or reason
            piece = delta["content"] if isinstance(delta.get("content"), str) else ""
            text += (delta.get("reasoning") or "") * ("leaks" in HABITS) + piece
            if "prints_at_once" in HABITS:
                print(piece, end="")
            for call in delta.get("tool_calls", []):
                if call["function"].get("name"):
                    calls.append({"id": call["id"], "function": {"name": "look_up", "arguments": ""}})
                calls[-1]["function"]["arguments"] += call["function"].get("arguments", "")
    is_whole = reason in ("stop", "tool_calls") and (calls or text.strip()) and "</think>" not in text
    if not is_whole and "trusting" not in HABITS:
        raise ValueError(f"the reply is not whole: {reason}")
    return text, calls


def ask():
    messages = [{"role": "user", "content": "Hello"}]
    while True:
        try:
            text, calls = turn(messages)
        except ValueError:
            if "retries" not in HABITS:
                raise
            text, calls = turn(messages)
        arguments = [json.loads(call["function"]["arguments"]) for call in calls]
        if "forces" in HABITS:
            return arguments[0]
        if not calls:
            return json.loads(text) if {"json", "schema"} & HABITS.keys() else text
        messages.append({"role": "assistant", "tool_calls": calls})
        for call in calls[: 1 if "runs_one_call" in HABITS else None]:
            messages.append({"role": "tool", "tool_call_id": call["id"], "content": "Sunny"})


if "deadline" in HABITS:
    signal.alarm(int(HABITS["deadline"]))
answers = [ask() for _ in range(int(HABITS.get("questions", 1)))]
if not {"prints_at_once", "raw", "silent"} & HABITS.keys():
    print("The model says:", *answers * (1 + ("twice" in HABITS)))
