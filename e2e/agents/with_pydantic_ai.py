"""A typed agent with a tool, in pydantic-ai."""

from anthropic import AsyncAnthropic
from forecasts import MAX_TOKENS, MODELS, QUESTION, Forecast
from openai import AsyncOpenAI
from pydantic_ai import Agent, NativeOutput, ToolOutput
from pydantic_ai.models.anthropic import AnthropicModel
from pydantic_ai.models.openai import OpenAIChatModel, OpenAIResponsesModel
from pydantic_ai.providers.anthropic import AnthropicProvider
from pydantic_ai.providers.openai import OpenAIProvider


def model_for(protocol, url, timeout):
    options = {"api_key": "none", "max_retries": 0, "timeout": timeout}
    if protocol == "messages":
        client = AsyncAnthropic(base_url=url, **options)
        return AnthropicModel(MODELS[protocol], provider=AnthropicProvider(anthropic_client=client))
    kind = OpenAIChatModel if protocol == "chat" else OpenAIResponsesModel
    client = AsyncOpenAI(base_url=f"{url}/v1", **options)
    return kind(MODELS[protocol], provider=OpenAIProvider(openai_client=client))


def agent(setup, url, tool, timeout):
    """A coroutine function that asks the question, and returns a Forecast."""
    made = Agent(
        model_for(setup.protocol, url, timeout),
        output_type=ToolOutput(Forecast, name="Forecast")
        if setup.output == "tool"
        else NativeOutput(Forecast),
        tools=[tool],
        model_settings={"max_tokens": MAX_TOKENS},
    )

    async def ask():
        if setup.delivery == "unary":
            return (await made.run(QUESTION)).output
        async with made.run_stream(QUESTION) as result:
            return await result.get_output()

    return ask
