"""A typed agent with a tool, in LangChain."""

from forecasts import MAX_TOKENS, MODELS, QUESTION, Forecast
from langchain.agents import create_agent
from langchain.agents.structured_output import ProviderStrategy, ToolStrategy
from langchain_anthropic import ChatAnthropic
from langchain_openai import ChatOpenAI


def model_for(protocol, url, timeout, **more):
    options = {"api_key": "none", "max_retries": 0, "timeout": timeout, "max_tokens": MAX_TOKENS} | more
    if protocol == "messages":
        return ChatAnthropic(model=MODELS[protocol], base_url=url, **options)
    return ChatOpenAI(
        model=MODELS[protocol], base_url=f"{url}/v1", use_responses_api=protocol == "responses", **options
    )


def agent(setup, url, tool, timeout):
    """A coroutine function that asks the question, and returns a Forecast."""
    made = create_agent(
        model_for(setup.protocol, url, timeout, streaming=setup.delivery == "streamed"),
        tools=[tool],
        response_format=(ToolStrategy if setup.output == "tool" else ProviderStrategy)(Forecast),
    )

    async def ask():
        state = await made.ainvoke({"messages": [QUESTION]}, {"recursion_limit": 8})
        if state.get("structured_response") is None:  # LangChain's only sign of a run with no answer.
            raise RuntimeError("the agent ended without a forecast")
        return state["structured_response"]

    return ask
