"""A thought spends all of `max_tokens`, and the answer is empty. Three fixes each bring it back."""

import pytest
from openai import OpenAI

pytestmark = pytest.mark.llmsim(dialect="vllm", reasoning_tokens=2000, text="XMU-5635-FB")


def serial_number(max_tokens=256, **options):
    with OpenAI() as client:
        question = {"role": "user", "content": "What is the serial number?"}
        reply = client.chat.completions.create(
            model="m", messages=[question], max_tokens=max_tokens, **options
        )
    return reply.choices[0].message.content or ""


def test_the_answer_is_empty(llmsim):
    assert serial_number() == ""
    assert [problem.kind for problem in llmsim.journal[0].problems] == ["budget_spent", "no_answer"]


def test_a_larger_limit():
    assert serial_number(max_tokens=4096) == "XMU-5635-FB"


def test_a_thinking_budget(llmsim):
    assert serial_number(extra_body={"thinking_token_budget": 128}) == "XMU-5635-FB"
    assert llmsim.journal[0].truth.reasoning_tokens == 128


def test_thinking_off():
    assert serial_number(reasoning_effort="none") == "XMU-5635-FB"


@pytest.mark.llmsim(dialect="sglang", reasoning_tokens=2000, text="XMU-5635-FB")
def test_a_server_may_ignore_another_servers_budget():
    assert serial_number(extra_body={"thinking_token_budget": 128}) == ""
