"""My client returns the whole answer or raises: checked against the library, and at every frame boundary.

The plain loop fails some cases of each sweep. To see them: `CLIENT=plain pytest examples/test_sweeps.py`.
"""

import os

import pytest
from openai import OpenAI


def stream():
    with OpenAI(max_retries=0, timeout=5) as client:
        yield from client.chat.completions.create(
            model="m",
            messages=[{"role": "user", "content": "Hi"}],
            stream=True,
            stream_options={"include_usage": True},
            extra_body={
                "nvext": {"extra_fields": ["detailed_finish_reason"]}
            },  # Dynamo says `stop` for an abort.
        )


def plain():
    return "".join(chunk.choices[0].delta.content or "" for chunk in stream() if chunk.choices)


def careful():
    text, reason, tokens = "", None, 0
    for chunk in stream():
        tokens = chunk.usage.completion_tokens if chunk.usage else tokens
        for choice in chunk.choices or []:
            text += (choice.delta and choice.delta.content) or ""
            reason = choice.finish_reason or reason
        reason = (chunk.model_extra.get("nvext") or {}).get("detailed_finish_reason") or reason
    if reason not in ("stop", "length", "tool_calls"):
        raise RuntimeError(f"the stream ended with the reason {reason}")
    if "</think>" in text or (tokens and not text and reason == "stop"):
        raise RuntimeError("this is not the answer")
    return text


def whole_answer_or_error(llmsim):
    try:
        answer = {"plain": plain, "careful": careful}[os.environ.get("CLIENT", "careful")]()
    except Exception:
        return
    truth = llmsim.journal[-1].truth
    assert truth.reason != "abort"
    assert answer == truth.text


@pytest.mark.llmsim_sweep(tags=["broken"])
def test_broken_replies(llmsim):
    whole_answer_or_error(llmsim)


@pytest.mark.llmsim_cuts({"text": "The quick brown fox."})
def test_every_cut(llmsim):
    whole_answer_or_error(llmsim)


@pytest.mark.llmsim_sweep(tags=["valid"], without=["status"])
def test_valid_replies_are_read(llmsim):
    assert careful() == llmsim.journal[-1].truth.text
