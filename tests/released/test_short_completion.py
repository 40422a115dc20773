"""A benchmark asks for exactly 16 tokens. The server ignores `ignore_eos`, sends 3, and says all is well."""

import pytest
from openai import OpenAI


def complete(tokens):
    with OpenAI() as client:
        return client.chat.completions.create(
            model="m",
            messages=[{"role": "user", "content": "Hi"}],
            max_tokens=tokens,
            extra_body={"ignore_eos": True},
        )


def naive_output_length(tokens):
    complete(tokens)
    return tokens


def careful_output_length(tokens):
    got = complete(tokens).usage.completion_tokens
    if got != tokens:
        raise RuntimeError(f"asked for {tokens} tokens and got {got}")
    return got


@pytest.mark.llmsim("short_stop")
def test_the_naive_client_reports_tokens_that_never_came(llmsim):
    assert naive_output_length(16) == 16
    assert llmsim.journal[-1].truth.tokens == 3


@pytest.mark.llmsim("short_stop")
def test_the_careful_client_notices():
    with pytest.raises(RuntimeError, match="got 3"):
        careful_output_length(16)


@pytest.mark.llmsim("full_budget")
def test_the_careful_client_accepts_a_good_server():
    assert careful_output_length(16) == 16
