"""A weight update pauses SGLang in the middle of a rollout. The part that came back looks like a result."""

import asyncio

import aiohttp
import pytest

ANSWER = " The quick brown fox jumps over the lazy dog."
pytestmark = pytest.mark.llmsim(
    dialect="sglang",
    text=ANSWER,
    resume=True,
    rules=[{"times": 1, "faults": {"hold": "mid", "after": "token 5"}}],
)


async def post(url, body):
    async with aiohttp.ClientSession() as session, session.post(url, json=body) as response:
        return await response.json()


async def naive_rollout(url, prompt):
    return (await post(f"{url}/generate", {"text": prompt}))["text"]


async def careful_rollout(url, prompt):
    text = ""
    while True:
        reply = await post(f"{url}/generate", {"text": prompt + text})
        text += reply["text"]
        if reply["meta_info"]["finish_reason"]["type"] != "abort":
            return text


async def across_a_weight_update(llmsim, rollout):
    running = asyncio.create_task(rollout(llmsim.url, "Write a pangram:"))
    await llmsim.aio.wait_held("mid")
    await post(f"{llmsim.url}/pause_generation", {"mode": "abort"})
    await post(f"{llmsim.url}/continue_generation", {})
    return await running


async def test_the_naive_worker_trains_on_half_an_answer(llmsim):
    assert await across_a_weight_update(llmsim, naive_rollout) == " The quick brown fox jumps"


async def test_the_careful_worker_resumes(llmsim):
    assert await across_a_weight_update(llmsim, careful_rollout) == ANSWER
    assert [exchange.truth.reason for exchange in llmsim.journal] == ["abort", "stop"]
