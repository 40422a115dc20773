"""My client returns the whole answer or says that it cannot: checked against the library, and at every frame.

The plain loop fails some cases of each sweep. To see them: `CLIENT=plain pytest examples/test_sweeps.py`.
"""

import os

import pytest
from openai import OpenAI

from llmsim import Partial


def stream():
    with OpenAI(max_retries=0, timeout=5) as client:
        yield from client.chat.completions.create(
            model="m",
            messages=[{"role": "user", "content": "Hi"}],
            stream=True,
            # Dynamo says `stop` for an abort, and tells the truth only here.
            extra_body={"nvext": {"extra_fields": ["detailed_finish_reason"]}},
        )


def plain():
    return "".join(chunk.choices[0].delta.content or "" for chunk in stream() if chunk.choices)


def careful():
    text, reason = "", None
    for chunk in stream():
        for choice in chunk.choices or []:
            content = choice.delta and choice.delta.content
            text += content if isinstance(content, str) else ""  # Mistral's thoughts come here, as lists.
            reason = choice.finish_reason or reason
        reason = (chunk.model_extra.get("nvext") or {}).get("detailed_finish_reason") or reason
    if reason == "length":
        return Partial(text)
    if reason != "stop":
        raise RuntimeError(f"the stream ended with the reason {reason}")
    if not text or "</think>" in text:
        raise RuntimeError("this is not the answer")
    return text


client = {"plain": plain, "careful": careful}[os.environ.get("CLIENT", "careful")]


# To survive what never ends, it would need a deadline too: keep-alives defeat the SDK's read timeout.
@pytest.mark.llmsim_sweep(edition=3, without=["hangs"])
def test_the_library(llmsim):
    llmsim.check(client)


@pytest.mark.llmsim_cuts({"text": "The quick brown fox."})
def test_every_cut(llmsim):
    llmsim.check(client)
