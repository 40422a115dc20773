"""The keys that say what the model would write if nothing stopped it."""

from math import isfinite
from typing import TYPE_CHECKING, Annotated, Any, Self

from pydantic import AfterValidator, Field, WithJsonSchema, model_validator

from llmsim.values import Count, Length, Many, Model, Text, by_shape


class Range(Model):
    """A seeded draw, both ends included."""

    min: Length
    max: Length

    @model_validator(mode="after")
    def _is_ordered(self) -> Self:
        if self.min > self.max:
            raise ValueError(f"min {self.min} is above max {self.max}: swap them")
        return self


if TYPE_CHECKING:
    Words = str | list[str]
    Amount = int | Range
    Arguments = str | list[str] | dict[str, Any]
else:
    Words = by_shape(scalar=Text, list=list[Text])
    Amount = by_shape(scalar=Length, map=Range)
    Arguments = by_shape(scalar=Text, list=list[Text], map=dict[str, Any])


def _document(value: Any) -> Any:
    if not isinstance(value, dict | list):
        raise ValueError("`json` takes a map or a list: to send JSON just as you spell it, use `text`")
    found, seen = [value], set()
    for item in found:
        if isinstance(item, float) and not isfinite(item):
            raise ValueError("JSON has no infinity and no NaN: to send one anyway, use `text`")
        if isinstance(item, dict | list) and id(item) not in seen:  # Aliases repeat them.
            seen.add(id(item))
            found += item.values() if isinstance(item, dict) else item
    return value


def _block(value: dict[str, Any]) -> dict[str, Any]:
    if not isinstance(value.get("type"), str):
        raise ValueError("a block names its kind: add `type`")
    return value


Document = Annotated[Any, AfterValidator(_document), WithJsonSchema({"type": ["object", "array"]})]


class ToolCall(Model):
    name: Text
    arguments: Arguments = Field({}, description="A map, or a string or list of tokens that is sent as it is")
    id: Text | None = Field(None, description="Instead of a seeded id")


class ServerTool(Model):
    """The use of a tool that the server runs itself, such as a web search."""

    name: Text
    input: dict[str, Any] = {}
    result: Any = Field(None, description="In the protocol's own shape. Unset: the tool has yet to run")
    id: Text | None = Field(None, description="Instead of a seeded id")


class OutputPart(Model):
    """A piece of output. Its keys come out in the order in which they are listed here."""

    reasoning: Words = Field("", description="Reasoning: a string, or a list of tokens")
    reasoning_tokens: Amount | None = Field(
        None, description="Length of the reasoning; filler makes up the rest"
    )
    block: Annotated[dict[str, Any], AfterValidator(_block)] | None = Field(
        None, description="A content block or output item of the protocol's, sent as it is"
    )
    server_tools: Many[ServerTool] = []
    text: Words = Field("", description="The answer: a string, or a list of tokens")
    tokens: Amount | None = Field(None, description="Length of the answer; filler makes up the rest")
    loop: bool = Field(False, description="Repeat the text until the budget ends")
    document: Document = Field(
        None,
        alias="json",
        description="An answer that is JSON: a map or a list",
    )
    refusal: Words = Field("", description="The words with which the model declines")
    tool_calls: Many[ToolCall] = []


class TrueCounts(Model):
    """What a real model's tokenizer counted. The output is split to match, so these are no lie."""

    prompt_tokens: Count | None = None
    completion_tokens: Length | None = Field(None, description="Of all the output, the reasoning included")
    reasoning_tokens: Length | None = Field(None, description="Without `reasoning`, these are filler")
    unfinished: bool = Field(False, description="The model was stopped there, so filler follows the words")


class Output(OutputPart):
    counts: TrueCounts | None = None
    parts: Many[OutputPart] = Field(
        [], description="Instead of the other output keys: a list of them, in any order"
    )

    @property
    def all_parts(self) -> list[OutputPart]:
        return self.parts or [self]

    @property
    def calls(self) -> list[ToolCall]:
        return [call for part in self.all_parts for call in part.tool_calls]

    @property
    def withholds_answer(self) -> bool:
        """Whether the model refuses, or its turn pauses before a server-side tool has run."""
        last = self.all_parts[-1]
        return bool(last.refusal or (last.server_tools and last.server_tools[-1].result is None))


OUTPUT_KEYS = frozenset([*Output.model_fields, "choices"])
