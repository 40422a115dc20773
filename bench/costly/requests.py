"""Ingredients that make something in the request large."""

from collections.abc import Callable
from typing import Any

from bench.costly.ingredient import Ingredient, Shelf
from bench.costly.inputs import Draft, Post, compact, fill, word, words
from llmsim import limits
from llmsim.journal import Tool
from llmsim.jsonio import Json

REQUESTS = Shelf()
_CONVERSATIONS = "chat messages responses gemini converse invoke ollama"
_NOT_OLLAMA = "plain vllm sglang dynamo llamacpp openai azure gemini vertex"
_ENGINES = "plain vllm sglang dynamo llamacpp"
_STOP_KEYS = {
    "messages": "stop_sequences",
    "invoke": "stop_sequences",
    "generate": "sampling_params.stop",
    "gemini": "generationConfig.stopSequences",
    "converse": "inferenceConfig.stopSequences",
    "ollama": "options.stop",
    "ollama_generate": "options.stop",
}


def _prompt(make: Callable[[int], str]) -> Ingredient:
    def apply(draft: Draft, room: int) -> None:
        draft.prompt = make(room)

    return Ingredient("prompt", apply)


def _other_route(path: str, make: Callable[[int], Json], dialects: str, protocol: str = "chat") -> Ingredient:
    def apply(draft: Draft, room: int) -> None:
        draft.other_request = Post(path, compact(make(room)))

    return Ingredient("other route", apply, protocol, dialects, "unary")


def _embedded(room: int, **keys: Any) -> Json:
    inputs = [f"{n} {words(room // limits.OUTPUTS - 10)}" for n in range(limits.OUTPUTS)]
    return {"model": "sim-model", "input": inputs, "dimensions": 1_953, **keys}


def _widest(room: int) -> Json:
    inputs = [*map(word, range(limits.EMBEDDED_NUMBERS // limits.DIMENSIONS))]
    return {"model": "sim-model", "input": inputs, "dimensions": limits.DIMENSIONS}


def _said(room: int) -> Json:
    return {"model": "sim-model", "messages": [{"role": "user", "content": words(room)}]}


REQUESTS.update(
    long_prompt=_prompt(words),
    cjk_prompt=_prompt(lambda room: "".join([chr(0x4E00 + n % 20_000) for n in range(room // 3)])),
    punctuation_prompt=_prompt(lambda room: "!?" * (room // 2)),
    blank_prompt=_prompt(lambda room: " " * room + "a"),
    one_word_prompt=_prompt(lambda room: "a" * room),
    rollout_prompt=_prompt(lambda room: " Although" * (room // 9)),  # As a resumed rollout begins.
    embeddings=_other_route("/v1/embeddings", _embedded, "plain vllm sglang dynamo llamacpp openai ollama"),
    base64_embeddings=_other_route(
        "/v1/embeddings", lambda room: _embedded(room, encoding_format="base64"), "plain openai"
    ),
    wide_embeddings=_other_route("/v1/embeddings", _widest, "plain"),
    azure_embeddings=_other_route("/openai/v1/embeddings", _embedded, "plain azure"),
    ollama_embed=_other_route("/api/embed", _embedded, "plain ollama"),
    ollama_embeddings=_other_route(
        "/api/embeddings", lambda room: {"model": "sim-model", "prompt": words(room)}, "plain ollama"
    ),
    tokenize=_other_route(
        "/tokenize", lambda room: {"prompt": words(room), "return_token_strs": True}, "plain vllm"
    ),
    tokenize_punctuation=_other_route("/tokenize", lambda room: {"prompt": "!" * room}, "plain vllm sglang"),
    detokenize=_other_route("/detokenize", lambda room: {"tokens": fill(room, int)}, "plain vllm sglang"),
    count_tokens=_other_route("/v1/messages/count_tokens", _said, "plain anthropic", "messages"),
)


def _part(protocol: str, text: str) -> Json:
    if protocol in ("gemini", "converse"):
        return {"text": text}
    return {"type": "input_text" if protocol == "responses" else "text", "text": text}


def _turn(protocol: str, role: str, content: str | list[Json]) -> Json:
    if isinstance(content, str) and protocol in ("gemini", "converse"):
        content = [_part(protocol, content)]
    if protocol == "gemini":
        return {"role": role.replace("assistant", "model"), "parts": content}
    return {"role": role, "content": content}


def _converse(draft: Draft, turns: list[Json]) -> None:
    draft.ask({"gemini": "contents", "responses": "input"}.get(draft.target.protocol, "messages"), turns)


@REQUESTS.add("prompt", _CONVERSATIONS)
def many_messages(draft: Draft, room: int) -> None:
    turns = fill(room, lambda n: _turn(draft.target.protocol, ("user", "assistant")[n % 2], word(n)))
    _converse(draft, turns if len(turns) % 2 else turns[:-1])


@REQUESTS.add("prompt", _CONVERSATIONS.removesuffix(" ollama"))
def many_content_parts(draft: Draft, room: int) -> None:
    protocol = draft.target.protocol
    _converse(draft, [_turn(protocol, "user", fill(room, lambda n: _part(protocol, word(n))))])


@REQUESTS.add("prompt", "chat")
def many_tool_results(draft: Draft, room: int) -> None:
    call = {"type": "function", "function": {"name": "f", "arguments": "{}"}}
    pairs = fill(
        room,
        lambda n: (call | {"id": word(n)}, {"role": "tool", "tool_call_id": word(n), "content": "a"}),
    )
    calling = {"role": "assistant", "tool_calls": [one for one, _ in pairs]}
    _converse(draft, [_turn("chat", "user", "Hello"), calling, *[result for _, result in pairs]])


@REQUESTS.add("prompt", "completions generate", _NOT_OLLAMA)
def token_ids(draft: Draft, room: int) -> None:
    ids = fill(room, lambda n: 10 + n % 90)
    draft.keys |= {"input_ids": ids, "text": None} if draft.target.protocol == "generate" else {"prompt": ids}


@REQUESTS.add("prompt", "completions generate", _NOT_OLLAMA)
def many_prompts(draft: Draft, room: int) -> None:
    count = limits.OUTPUTS // draft.outputs
    prompts = [f"{n} {words(room // count - 10)}" for n in range(count)]
    draft.ask("text" if draft.target.protocol == "generate" else "prompt", prompts)
    draft.outputs *= count


@REQUESTS.add("prompt", dialects="plain")
def unknown_field(draft: Draft, room: int) -> None:
    draft.ask("unknown", fill(room, lambda n: [[]]))


@REQUESTS.add("choices", "chat completions generate", "plain vllm sglang dynamo openai azure")
def many_choices(draft: Draft, room: int) -> None:
    draft.ask("sampling_params.n" if draft.target.protocol == "generate" else "n", limits.CHOICES)
    draft.outputs *= limits.CHOICES


@REQUESTS.add("tools", _CONVERSATIONS)
def many_tools(draft: Draft, room: int) -> None:
    count = 128 if draft.target.dialect in ("openai", "azure") else room // 130  # They take no more.
    description = "a" * (room // count - 129)
    draft.tools = [Tool(word(n), description, {"type": "object"}) for n in range(count)]


def _ask_for_json(draft: Draft, schema: Json) -> None:
    named = {"name": "a", "schema": schema}
    path, value = {
        "chat": ("response_format", {"type": "json_schema", "json_schema": named}),
        "responses": ("text.format", {"type": "json_schema", **named}),
        "messages": ("output_config.format", {"type": "json_schema", "schema": schema}),
        "gemini": (
            "generationConfig",
            {"responseMimeType": "application/json", "responseJsonSchema": schema},
        ),
        "ollama": ("format", schema),
    }[draft.target.protocol]
    draft.ask(path, value)
    draft.output, draft.length = {}, 1


def _schema(make: Callable[[int], Json]) -> Ingredient:
    def apply(draft: Draft, room: int) -> None:
        _ask_for_json(draft, _object({"a": make(room)}))

    return Ingredient("output", apply, "chat responses messages gemini ollama")


def _object(properties: Json) -> Json:
    closed = {"required": [*properties], "additionalProperties": False}
    return {"type": "object", "properties": properties, **closed}


def _array(length: int, items: Json, **keys: Any) -> Json:
    return {"type": "array", "minItems": length, "items": items, **keys}


REQUESTS.update(
    wide_schema=_schema(lambda room: _object({word(n): {"type": "string"} for n in range(room // 110)})),
    enum_schema=_schema(lambda room: _array(5, {"enum": fill(room // 10, word)}, uniqueItems=True)),
    nested_schema=_schema(lambda room: _array(100, _array(100, {"type": "integer"}))),
    pattern_schema=_schema(lambda room: _array(10, {"type": "string", "pattern": "^([a-z]+ ?){200}$"})),
)


@REQUESTS.add("logprobs", "chat completions generate ollama ollama_generate")
def logprobs(draft: Draft, room: int) -> None:
    top = limits.TOP_LOGPROBS
    draft.keys |= {
        "completions": {"logprobs": top},
        "generate": {"return_logprob": True, "top_logprobs_num": top},
    }.get(draft.target.protocol, {"logprobs": True, "top_logprobs": top})


def _scored(keys: Json, protocols: str, dialects: str = "", modes: str = "") -> Ingredient:
    """What is returned for each token of the prompt, which is made long unless it is so already."""

    def apply(draft: Draft, room: int) -> None:
        if draft.prompt == "Hello":
            draft.prompt = words(room // 10)
        draft.keys |= keys

    return Ingredient("logprobs", apply, protocols, dialects, modes)


REQUESTS.update(
    prompt_logprobs=_scored(
        {"prompt_logprobs": limits.TOP_LOGPROBS}, "chat completions", "plain vllm", "unary"
    ),
    echo=_scored({"echo": True, "logprobs": limits.TOP_LOGPROBS}, "completions", "plain vllm sglang"),
    input_logprobs=_scored(
        {"return_logprob": True, "logprob_start_len": 0, "top_logprobs_num": limits.TOP_LOGPROBS},
        "generate",
    ),
    return_token_ids=_scored({"return_token_ids": True}, "chat completions", "plain vllm"),
)


def _stop(draft: Draft, stops: list[str]) -> None:
    draft.ask(_STOP_KEYS.get(draft.target.protocol, "stop"), stops)


@REQUESTS.add("stops", dialects="plain vllm sglang llamacpp anthropic ollama")
def many_stops(draft: Draft, room: int) -> None:
    _stop(
        draft, [f" {word(n)}".ljust(room // limits.STOP_STRINGS - 4, "a") for n in range(limits.STOP_STRINGS)]
    )


@REQUESTS.add("stops", dialects="plain vllm sglang llamacpp anthropic ollama")
def nearly_met_stop(draft: Draft, room: int) -> None:
    """The text keeps looking like its start, and so is held back."""
    _stop(draft, ["a" * room + "b"])
    if draft.output is None:
        draft.output, draft.length = {"text": ["a"], "loop": True}, 1_000_000


@REQUESTS.add("stops", "chat completions generate", "plain sglang")
def stop_patterns(draft: Draft, room: int) -> None:
    path = "sampling_params.stop_regex" if draft.target.protocol == "generate" else "stop_regex"
    draft.ask(path, [rf"(\w+\s*)+no{n}!" for n in range(limits.STOP_PATTERNS)])


@REQUESTS.add("stops", "chat completions", _ENGINES)
def stop_token_ids(draft: Draft, room: int) -> None:
    draft.ask("stop_token_ids", fill(room, lambda n: 1_000_000 + n))
