import asyncio
import sys

from pydantic_ai import Agent

agent = Agent("openai:gpt-4.1")


async def stream():
    async with agent.run_stream("Hello") as result:
        async for text in result.stream_text(delta=True):
            print(text, end="")


if "streamed" in sys.argv:
    asyncio.run(stream())
else:
    print(agent.run_sync("Hello").output)
