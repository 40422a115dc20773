"""Reasoning spends all of `max_tokens`, and a proxy reports `stop`. The answer is empty."""

import pytest
from openai import OpenAI

pytestmark = pytest.mark.llmsim("reasoning_budget_lie")


def ask(max_tokens):
    with OpenAI() as client:
        question = {"role": "user", "content": "What is the serial number?"}
        return client.chat.completions.create(model="m", messages=[question], max_tokens=max_tokens)


def naive_answer():
    choice = ask(64).choices[0]
    assert choice.finish_reason == "stop"
    return choice.message.content or ""


def careful_answer():
    for budget in (64, 1500):
        reply = ask(budget)
        if reply.usage.completion_tokens < budget:  # The count tells, whatever the reason says.
            return reply.choices[0].message.content
    raise RuntimeError("no budget was enough")


def test_the_naive_client_returns_nothing(llmsim):
    assert naive_answer() == ""
    assert llmsim.journal[-1].truth.reason == "length"


def test_the_careful_client_asks_again(llmsim):
    assert careful_answer() == "XMU-5635-FB"
    assert [exchange.truth.reason for exchange in llmsim.journal] == ["length", "stop"]
