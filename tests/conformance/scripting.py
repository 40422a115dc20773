"""Turn a recording into the scenario that should reproduce it."""

import json
import re
from pathlib import Path

from llmsim.pipeline.examples import parsed
from llmsim.protocols.building import ExampleRequest
from llmsim.tokens.tokenizer import Tokenizer
from tests.conformance.masking import payloads

FOLDER = Path(__file__).parents[1] / "recordings"
CONTEXT = 256
TEMPLATE_TOKENS = 9  # What the recorded chat template adds to a message.
EOS = "<|im_end|>"

# These have no `generated`, and their bodies do not show where the tokens part or how each choice ended.
_ABORT = {"faults": {"abort": True, "after": "text -1"}}
_GIVEN = {
    "dynamo/chat_unary_pause_abort_n2_mixed_detailed": [
        {"text": "One two three"},
        {"text": "One two three four", "faults": {"abort": True, "after": "token 3"}},
    ],
    "dynamo/chat_unary_n2_cancelled_then_stop_detailed": [
        {"text": "One", **_ABORT},
        {"text": ["One", "One"]},
    ],
    "llamacpp/chat_stream_non_ascii": [{"text": ["c", "af", "é", " ", "", "日", "", "本"]}],
    "llamacpp/chat_unary_over_context": [{"text": ["", "", "ass", "istant", "\n"]}],
    "llamacpp/chat_stream_n2": [{"text": "Hi there"}],
    "llamacpp/chat_unary_max_tokens_0": [{"text": "Hello there"}],
}


class Recording:
    def __init__(self, name):
        self.name, (self.folder, _, self.stem) = name, name.partition("/")
        fields = json.loads((FOLDER / f"{name}.json").read_text("utf-8"))
        self.request, self.response = fields["request"], fields["response"]
        self.launch, self.note = fields.get("launch", ""), fields.get("note", "")
        self.generated = fields.get("generated") or {}
        self.dialect = self.folder.partition("-")[0]
        self.payloads = [data for _, data in payloads(self.response["body"] or "") if isinstance(data, dict)]
        self.aborted = bool(re.search(r"(stream|unary)_(pause_abort|abort|cancelled)", name))
        self.aborted &= name not in _GIVEN
        self.fatal = bool(re.search("_death|killed|sigterm", name)) and "after_" not in name

    def body(self):
        """The request's body, with llmsim's token ids in place of the real tokenizer's."""
        body = self.request.get("body")
        if self.request["path"] == "/detokenize":
            return body | {"tokens": Tokenizer().encode(*self.payloads[0].values())}
        if isinstance(body, dict) and "stop_token_ids" in body:
            tokens = dict(zip(self.generated["token_ids"], self.generated["tokens"], strict=True))
            return body | {"stop_token_ids": [Tokenizer().id(tokens[id]) for id in body["stop_token_ids"]]}
        return body.encode() if isinstance(body, str) else body

    def scenario(self):
        scenario = {"dialect": self.dialect, "models": "sim-model", "count_special": True}
        scenario |= {"context": self.context(), "choices": _GIVEN.get(self.name) or self._choices()}
        if "--api-key" in self.launch:
            scenario["api_key"] = "sim-key"
        if "reasoning-parser" in self.launch:
            scenario["frames"] = {"reasoning": "reasoning" if self.dialect == "vllm" else "reasoning_content"}
            if self.request["path"] == "/v1/responses":
                del scenario["frames"]
        if "no_finish_reason" in self.name:
            scenario["finish_reason"] = "none"
        if self.dialect == "vllm" and "--enable-prompt-tokens-details" in self.launch:
            scenario["usage"] = {"cached_tokens": 0}
        if "queue_full" in self.name:
            scenario |= {"max_running": 1, "max_waiting": 0}
        if (fault := self._fault()) is not None:
            spent = self.tokens_before_the_fault(scenario["choices"][0])
            scenario["faults"] = fault | ({"after": f"token {spent}"} if spent else {"before": "token 1"})
            for choice in scenario["choices"] if self.aborted or "hold" not in fault else ():
                choice["parts"].append({"text": " and so on"})
            if "abort" in fault:
                scenario.setdefault("frames", {})["finish"] = "last_token"
        return scenario

    def _fault(self):
        if self.aborted and self._abort_rides():
            return {"abort": True}
        if self.aborted or re.search("pause_(keep|wait|retract|in_place)", self.stem):
            return None if "control" in self.stem else {"hold": "mid"}
        if self.fatal:
            return {"cut": "close", "grace": 0} if "killed" in self.name else {"error": {"fatal": True}}
        return {"error": "Internal server error"} if re.search("request_error|exception", self.name) else None

    def _abort_rides(self):
        """Which way the race between the last token and the abort went."""
        for data in self.payloads if self.request["body"].get("stream") else ():
            for choice in data.get("choices", ()):
                delta = choice.get("delta", {})
                if choice.get("finish_reason") and (
                    choice.get("text") or any(delta.get(k) for k in _CARRIERS)
                ):
                    return True
        texts = [data["text"] for data in self.payloads if "meta_info" in data]
        return len(texts) > 1 and texts[-1] != texts[-2]

    def tokens_before_the_fault(self, choice):
        """All that was generated: the parts' tokens, with the markers that `count_special` adds."""
        total = 0
        for part in choice["parts"]:
            tokens = part.get("text") or part.get("reasoning") or part["tool_calls"]["arguments"]
            total += len(tokens) + 2 * ("text" not in part)
        ends_inside = choice["parts"] and "text" not in choice["parts"][-1]
        return total - bool(ends_inside)

    def context(self):
        """The recorded context, less what the real template and tokenizer made the prompt longer by."""
        request = parsed(ExampleRequest(self.request["path"], self.request.get("body")))
        if request is not None:
            prompt = request.prompts[0]
            counted = re.search(r'"(?:prompt|input)_tokens":([1-9]\d+)', self.response["body"] or "")
            if counted and "cache_read" not in self.response["body"] and not prompt.ids:
                return CONTEXT - int(counted[1]) + len(Tokenizer().split(prompt.text))
            return CONTEXT - TEMPLATE_TOKENS * (not self.raw)
        return CONTEXT

    def _choices(self):
        generated = (self.generated if "killed" not in self.name else None) or {"text": self._shown_tokens()}
        return [{"parts": self._parts(choice)} for choice in generated.get("choices", [generated])]

    def _shown_tokens(self):
        """Where the generated tokens were not kept, those that the body shows."""
        if self.response["status"] != 200 and not self.fatal:
            return ["Hello"]
        texts = []
        for data in self.payloads:
            choice = (data.get("choices") or [{}])[0]
            delta = choice.get("delta") or choice.get("message") or data.get("delta") or choice
            texts.append(delta if isinstance(delta, str) else delta.get("content") or delta.get("text"))
        texts = [text for text in texts if text]
        if len(texts) == 1 and not self.request["body"].get("stream"):
            return Tokenizer().split(texts[0])
        return texts or ([] if self.aborted else ["Hello"])

    def _parts(self, generated):
        tokens = generated.get("tokens") if isinstance(generated, dict) else generated
        if tokens is None:
            tokens = [*generated.get("text", ()), *generated.get("tool", {}).get("pieces", ())]
            if "think" in generated:
                tokens = ["<think>", *generated["think"], *["</think>"][: len(tokens)], *tokens]
        # One model spelled its markers in two tokens.
        spelled = "\0".join(tokens).replace("\n<tool\0_call>\n", "<tool_call>\0")
        tokens = spelled.replace("\n</tool\0_call>", "\0</tool_call>").split("\0") if tokens else []
        if "request_error" in self.name:
            tokens = tokens[:-1]  # The token that its grammar forbade never left the engine.
        tokens = self._whole_characters(tokens[: tokens.index(EOS)] if EOS in tokens else tokens)
        blocks = [("text", [])]
        for token in tokens:
            if token in _MARKERS and not self.raw:
                blocks.append((_MARKERS[token], []))
            else:
                blocks[-1][1].append(token)
        if tokens[-1:] == ["</think>"]:
            blocks[-1][1].append("Unsaid")
        return [_call(pieces) if kind == "call" else {kind: pieces} for kind, pieces in blocks if pieces]

    @property
    def raw(self):
        return self.request["path"] in ("/v1/completions", "/generate")

    def _whole_characters(self, tokens):
        """U+FFFD stands for part of a character, which shows with the last of its tokens."""
        if not any("\ufffd" in token for token in tokens):
            return tokens
        whole, shown = [], self._shown_tokens()
        for token, following in zip(tokens, [*tokens[1:], None], strict=True):
            unfinished = "\ufffd" in token and (following is None or following.startswith("\ufffd"))
            held_back = unfinished and shown[:1] != [token.rstrip("\ufffd")]
            whole.append("" if held_back else shown.pop(0))
        return whole


_CARRIERS = ("content", "reasoning", "reasoning_content", "tool_calls")
_MARKERS = {"<think>": "reasoning", "</think>": "text", "<tool_call>": "call", "</tool_call>": "text"}


def _call(pieces):
    """The pieces that spell the call's name and braces become blank tokens, so the count stays true."""
    text = "".join(pieces)
    name, opening = re.search(r'"name": ?"([^"]+)"', text), re.search(r'"arguments": ?', text)
    start = opening.end() if opening else len(text)
    stop = len(text.rstrip()) - 1 if text.rstrip().endswith("}}") else len(text)
    arguments, at = [], 0
    for piece in pieces:
        arguments.append(text[max(at, start) : max(start, min(at + len(piece), stop))])
        at += len(piece)
    return {"tool_calls": {"name": name[1] if name else "unfinished", "arguments": arguments}}


def names():
    return sorted(f"{path.parent.name}/{path.stem}" for path in FOLDER.glob("*/*.json"))
