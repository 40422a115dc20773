"""What both agents are asked for, and the ways in which an agent can be set up."""

from typing import Literal, NamedTuple

from pydantic import BaseModel, Field

QUESTION = "What is the weather in Paris?"
MODELS = {"chat": "gpt-4.1", "responses": "gpt-5", "messages": "claude-sonnet-4-5"}
MAX_TOKENS = 2048


class Place(BaseModel):
    city: str
    country: str


class Day(BaseModel):
    sky: Literal["clear", "cloudy", "rain"]
    degrees: int = Field(ge=-60, le=60)


class Forecast(BaseModel):
    """The weather to come."""

    place: Place
    days: list[Day] = Field(min_length=1)
    advice: str


class Setup(NamedTuple):
    protocol: Literal["chat", "responses", "messages"]
    output: Literal["tool", "native"]
    delivery: Literal["unary", "streamed"]

    def __str__(self):
        return "-".join(self)


def weather_tool(cities):
    """The agents' one tool. It notes in `cities` what it was asked."""

    def get_weather(city: str) -> str:
        """Look up the weather in a city."""
        cities.append(city)
        return "Clear and 21 degrees, then rain and 14."

    return get_weather
