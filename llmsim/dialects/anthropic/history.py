"""The conversations that Anthropic refuses. A client builds just these after a stream that was cut."""

import re
from itertools import groupby
from typing import NamedTuple

from llmsim.jsonio import Json
from llmsim.protocols.reading import as_map, as_text
from llmsim.wire.http import Refusal

ROLES = ("user", "assistant", "system")
# llmsim cannot verify a real signature, so it takes any that looks like one.
_SIGNATURE = re.compile(r"[\w+/-]{64,}={0,2}", re.ASCII)


class _Block(NamedTuple):
    message: int
    place: str
    role: str
    fields: Json

    @property
    def kind(self) -> str:
        return as_text(self.fields.get("type"))


def check_history(messages: list[Json]) -> None:
    blocks = []
    for index, message in enumerate(messages):
        role, content = message["role"], message["content"]
        if role not in ROLES:
            raise Refusal(400, f"messages.{index}.role: Unexpected role {role!r:.100}")
        if not content and not (role == "assistant" and index == len(messages) - 1):
            problem = (
                "all messages must have non-empty content except for the optional final assistant message"
            )
            raise Refusal(400, f"messages.{index}: {problem}")
        given = [{"type": "text", "text": content}] if content and isinstance(content, str) else content
        blocks += [
            _Block(index, f"messages.{index}.content.{number}", role, as_map(one))
            for number, one in enumerate(given)
        ]
    for block in blocks:
        _check_block(block)
    _check_calls([block for block in blocks if block.role != "system"])
    _check_server_tools(blocks)


def _check_block(block: _Block) -> None:
    fields = block.fields
    if block.kind == "text" and not fields.get("text"):
        raise Refusal(400, "messages: text content blocks must be non-empty")
    if block.kind == "tool_use" and not isinstance(fields.get("input"), dict):
        raise Refusal(400, f"{block.place}.tool_use.input: Input should be a valid dictionary")
    if block.kind == "thinking" and not _SIGNATURE.fullmatch(as_text(fields.get("signature"))):
        raise Refusal(400, f"{block.place}: Invalid `signature` in `thinking` block")


def _check_calls(blocks: list[_Block]) -> None:
    """Messages of one role in a row make one turn, and a turn's calls have their results in the next."""
    calls: dict[str, _Block] = {}
    for _, group in groupby(blocks, key=lambda block: block.role):
        turn = [*group]
        results = {as_text(one.fields.get("tool_use_id")): one for one in turn if one.kind == "tool_result"}
        for id, result in results.items():
            if id not in calls:
                message = (
                    f"{result.place}: unexpected `tool_use_id` found in `tool_result` blocks: {id:.200}. "
                    "Each `tool_result` block must have a corresponding `tool_use` block in the previous "
                    "message."
                )
                raise Refusal(400, message)
        _refuse_unanswered({id: call for id, call in calls.items() if id not in results})
        calls = {as_text(one.fields.get("id")): one for one in turn if one.kind == "tool_use"}
    _refuse_unanswered(calls)


def _refuse_unanswered(calls: dict[str, _Block]) -> None:
    if calls:
        message = (
            f"messages.{next(iter(calls.values())).message}: `tool_use` ids were found without `tool_result` "
            f"blocks immediately after: {', '.join(calls):.500}. Each `tool_use` block must have a "
            "corresponding `tool_result` block in the next message."
        )
        raise Refusal(400, message)


def _check_server_tools(blocks: list[_Block]) -> None:
    """The user cannot speak in a paused turn. A scripted reply may go on with it and omit the result."""
    pending: dict[str, _Block] = {}
    for block in blocks:
        if block.kind == "server_tool_use":
            pending[as_text(block.fields.get("id"))] = block
        elif block.kind.endswith("tool_result"):
            pending.pop(as_text(block.fields.get("tool_use_id")), None)
        elif block.role == "assistant" and block.kind == "text":
            pending.clear()
        elif block.role == "user" and pending:
            id, use = pending.popitem()
            name = f"{use.fields.get('name')!s:.100}"
            message = (
                f"messages.{use.message}: `{name}` tool use with id `{id:.200}` was found without a "
                f"corresponding `{name}_tool_result` block"
            )
            raise Refusal(400, message)
