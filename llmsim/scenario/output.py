"""The keys that say what the model would write if nothing stopped it."""

from typing import TYPE_CHECKING, Any, Self

from pydantic import Field, model_validator

from llmsim.values import Length, Many, Model, Text, by_shape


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


class ToolCall(Model):
    name: Text
    arguments: Arguments = Field({}, description="A map, or a string or list of tokens that is sent as it is")
    id: Text | None = Field(None, description="Instead of a seeded id")


class OutputPart(Model):
    """A piece of output. Its keys come out in the order reasoning, text, tool calls."""

    reasoning: Words = Field("", description="Reasoning: a string, or a list of tokens")
    reasoning_tokens: Amount | None = Field(
        None, description="Length of the reasoning; filler makes up the rest"
    )
    text: Words = Field("", description="The answer: a string, or a list of tokens")
    tokens: Amount | None = Field(None, description="Length of the answer; filler makes up the rest")
    loop: bool = Field(False, description="Repeat the text until the budget ends")
    tool_calls: Many[ToolCall] = []


class Output(OutputPart):
    parts: Many[OutputPart] = Field(
        [], description="Instead of the other output keys: a list of them, in any order"
    )


OUTPUT_KEYS = frozenset([*Output.model_fields, "choices"])
