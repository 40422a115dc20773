import asyncio
import sys

from agents import Agent, Runner

agent = Agent(name="Assistant", model="gpt-4.1")


async def stream():
    async for event in Runner.run_streamed(agent, "Hello").stream_events():
        if event.type == "raw_response_event" and event.data.type == "response.output_text.delta":
            print(event.data.delta, end="")


if "streamed" in sys.argv:
    asyncio.run(stream())
else:
    print(Runner.run_sync(agent, "Hello").final_output)
