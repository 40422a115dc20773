"""Users' text stays text."""

import pytest

from tests.support.answers import EXITS, said
from tests.support.client import asking, fetch
from tests.support.processes import serving

HOSTILE = 'a\n\ndata: [DONE]\n\nevent: x\r\nx-forged: 1\r\n\r\n\u2028\x85\x1b[2J"} 1\nforged_total{a="\ud800'


@pytest.mark.parametrize(
    ("dialect", "path", "key", "body"),
    [
        ("vllm", "/v1/load_lora_adapter", "lora_name", {"lora_path": "p"}),
        ("sglang", "/load_lora_adapter", "lora_name", {"lora_path": "p"}),
        ("dynamo", "/v1/loras", "lora_name", {"source": {"uri": "p"}}),
        (
            "sglang",
            "/init_weights_update_group",
            "group_name",
            {"master_address": "a", "master_port": 1, "rank_offset": 1, "world_size": 2},
        ),
    ],
)
def test_a_name_that_an_engine_keeps_forges_no_metric(llmsim, dialect, path, key, body):
    llmsim.load({"dialect": dialect})
    assert fetch(llmsim.url, path, body | {key: HOSTILE}).status == 200
    assert fetch(llmsim.url, "/v1/models").json["data"]
    assert b"\nforged_total" not in fetch(llmsim.url, "/metrics").body


@pytest.mark.parametrize("dialect", [None, "vllm", "sglang", "dynamo", "llamacpp", "openai"])
@pytest.mark.parametrize("exit", EXITS[:8], ids=str)
def test_text_forges_no_frame_or_header(llmsim, exit, dialect):
    def ask(text):
        llmsim.load({"dialect": dialect, "text": [text], "rules": {"name": text}})
        headers = {"x-request-id": "a\u2028\x85b", "anthropic-version": "2023-06-01"}
        return fetch(llmsim.url, *asking(*exit, model=text), headers=headers)

    plain, hostile = ask("a"), ask(HOSTILE)
    assert (hostile.status, hostile.headers.keys()) == (200, plain.headers.keys())
    assert (hostile.body.count(b"\n"), hostile.body.count(b"\r")) == (plain.body.count(b"\n"), 0)
    assert said(hostile).text == HOSTILE


def test_text_forges_no_log_line():
    with serving() as server:
        fetch(server.url, "/_llmsim/rules", {"name": HOSTILE, "finish_reason": HOSTILE, "times": 1})
        for _ in range(2):
            fetch(server.url, *asking(model=HOSTILE, prompt=HOSTILE))
        fetch(server.url, "/a%0Aforged%1B[2J")
        server.terminate()
        log = server.stderr.read()
    assert "Traceback" not in log
    assert log.replace("\n", "").isprintable()
    assert not [line for line in log.splitlines() if line.lstrip().startswith(("forged", "data:", "event:"))]
