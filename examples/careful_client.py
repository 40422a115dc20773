"""Print the whole answer, or fail. Try it: `llmsim check -- python examples/careful_client.py`."""

import asyncio

from openai import AsyncOpenAI


async def ask(question: str) -> str:
    text, reason = "", None
    # The SDK's own timeout is for each read, so keep-alives would hold it off for ever.
    async with AsyncOpenAI() as client, asyncio.timeout(5):
        stream = await client.chat.completions.create(
            model="m", messages=[{"role": "user", "content": question}], stream=True
        )
        async for chunk in stream:
            for choice in chunk.choices or []:
                content = choice.delta and choice.delta.content
                text += content if isinstance(content, str) else ""  # Mistral's thoughts come here, as lists.
                reason = choice.finish_reason or reason
    if reason != "stop":
        raise RuntimeError(f"the stream ended with the reason {reason}")
    if not text.strip() or "</think>" in text:
        raise RuntimeError("this is not the answer")
    return text


print(asyncio.run(ask("What does the fox do?")))
