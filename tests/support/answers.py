"""What a response says, on any protocol. Written apart from llmsim's own readers, so that it checks them."""

from dataclasses import dataclass, field

from tests.support.client import PATHS

EXITS = [(protocol, stream) for protocol in PATHS for stream in (True, False)]
OPENAI_EXITS = EXITS[:4]
_MEANINGS = {
    "end_turn": "stop",
    "stop_sequence": "stop",
    "completed": "stop",
    "max_tokens": "length",
    "max_output_tokens": "length",
    "tool_use": "tool_calls",
    "cancelled": "abort",
}


@dataclass
class Said:
    text: str = ""
    reasoning: str = ""
    refusal: str = ""
    calls: list[list[str]] = field(default_factory=list)  # Name and arguments.
    reason: str | None = None  # In chat's words.
    tokens: int | None = None


def said(received, choice=0):
    streamed = received.headers["content-type"].startswith("text/event-stream")
    payloads = received.data if streamed else [received.json]
    found = Said()
    for payload in payloads[0] if payloads and isinstance(payloads[0], list) else payloads:
        if not isinstance(payload, dict):
            continue
        if "choices" in payload:
            _read_chunk(found, payload, choice)
        elif "meta_info" in payload:
            found.text, found.tokens = payload["text"], payload["meta_info"].get("completion_tokens")
            found.reason = (payload["meta_info"]["finish_reason"] or {}).get("type")
        elif payload.get("object") == "response" or payload.get("type", "").startswith("response."):
            _read_response(found, payload)
        else:
            _read_message(found, payload)
    found.reason = _MEANINGS.get(found.reason, found.reason)
    return found


def _read_chunk(found, payload, index):
    found.tokens = (payload.get("usage") or {}).get("completion_tokens", found.tokens)
    for choice in payload["choices"] or []:
        if choice["index"] == index:
            message = choice.get("delta") or choice.get("message") or {}
            content = choice.get("text") or message.get("content") or ""
            for chunk in [{"text": content}] if isinstance(content, str) else content:
                found.text += chunk.get("text", "")
                found.reasoning += "".join(piece["text"] for piece in chunk.get("thinking", []))
            found.refusal += message.get("refusal") or ""
            found.reasoning += message.get("reasoning") or message.get("reasoning_content") or ""
            found.reason = choice.get("finish_reason") or found.reason
            for call in message.get("tool_calls") or []:
                if call["function"].get("name"):
                    found.calls.append([call["function"]["name"], ""])
                found.calls[-1][1] += call["function"].get("arguments") or ""


def _read_message(found, payload):
    delta = payload.get("delta", {})
    for block in [*payload.get("content", []), payload.get("content_block", {}), delta]:
        found.text += block.get("text", "")
        found.reasoning += block.get("thinking", "")
        if block.get("type") == "tool_use":
            found.calls.append([block["name"], block.get("input") or ""])
        if "partial_json" in block and found.calls:
            found.calls[-1][1] += block["partial_json"]
    found.reason = payload.get("stop_reason") or delta.get("stop_reason") or found.reason
    found.tokens = payload.get("usage", {}).get("output_tokens", found.tokens)


def _read_response(found, payload):
    kind = payload.get("type", "")
    if kind == "response.output_text.delta":
        found.text += payload["delta"]
    elif kind == "response.refusal.delta":
        found.refusal += payload["delta"]
    elif kind.startswith("response.reasoning") and kind.endswith(".delta"):
        found.reasoning += payload["delta"]
    elif kind == "response.function_call_arguments.delta":
        found.calls[-1][1] += payload["delta"]
    elif kind == "response.output_item.added" and payload["item"]["type"] == "function_call":
        found.calls.append([payload["item"]["name"], ""])
    for item in payload.get("output", []):
        parts = item.get("summary") or item.get("content") or []
        texts = "".join(part.get("text", "") for part in parts)
        found.refusal += "".join(part.get("refusal", "") for part in parts)
        found.text += texts if item["type"] == "message" else ""
        found.reasoning += texts if item["type"] == "reasoning" else ""
        found.calls += [[item["name"], item["arguments"]]] if item["type"] == "function_call" else []
    response = payload.get("response", payload)
    if response.get("status") not in (None, "in_progress"):
        found.reason = (response.get("incomplete_details") or {}).get("reason", response["status"])
        found.reason = "tool_calls" if found.reason == "completed" and found.calls else found.reason
        found.tokens = (response.get("usage") or {}).get("output_tokens")
