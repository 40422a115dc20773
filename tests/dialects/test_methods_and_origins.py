"""A wrong method is told the right one, and a web page may call the engines that let it."""

import pytest

from tests.support.client import asking, fetch

CHAT = "/v1/chat/completions"
PAGE = "http://localhost:3000"
PREFLIGHT = {
    "Origin": PAGE,
    "Access-Control-Request-Method": "POST",
    "Access-Control-Request-Headers": "authorization,content-type",
}


def grants(got):
    prefix = "access-control-allow-"
    return {name.removeprefix(prefix): value for name, value in got.headers.items() if prefix in name}


@pytest.mark.parametrize(
    ("dialect", "path", "allow"),
    [
        *[(one, CHAT, "POST") for one in (None, "vllm", "sglang", "dynamo", "openai", "ollama")],
        (None, "/health", "GET, HEAD"),
        (None, "/v1beta/models/m", "GET"),
        ("vllm", "/v1/models", "GET"),
        ("sglang", "/pause_generation", "POST"),
        ("anthropic", "/v1/messages", "POST"),
        ("gemini", "/v1beta/models/m:generateContent", "POST"),
        (None, "/_llmsim/pause", "POST"),
        (None, "/_llmsim/case", "PUT, GET"),
    ],
)
def test_a_405_says_what_is_allowed(llmsim, dialect, path, allow):
    llmsim.load({"dialect": dialect})
    got = fetch(llmsim.url, path, method="PATCH")
    assert (got.status, got.headers["allow"]) == (405, allow)


@pytest.mark.parametrize(
    ("dialect", "methods", "headers"),
    [
        ("sglang", "DELETE, GET, HEAD, OPTIONS, PATCH, POST, PUT, QUERY", "authorization,content-type"),
        ("llamacpp", "GET, POST", "*"),
    ],
)
def test_a_page_of_any_origin_can_generate(llmsim, dialect, methods, headers):
    llmsim.load({"dialect": dialect, "api_key": "k"})
    got = fetch(llmsim.url, CHAT, method="OPTIONS", headers=PREFLIGHT)
    assert got.status == 200
    assert grants(got) == {"origin": PAGE, "credentials": "true", "methods": methods, "headers": headers}
    for stream in (False, True):
        got = fetch(llmsim.url, *asking(stream=stream), headers={"Origin": PAGE, "Authorization": "Bearer k"})
        assert (got.status, grants(got)["origin"]) == (200, PAGE)
    assert len(llmsim.journal) == 2


def test_but_it_cannot_drive_the_server(llmsim):
    llmsim.load({"dialect": "sglang"})
    assert fetch(llmsim.url, "/pause_generation", {}, headers={"Origin": PAGE}).status == 403
    got = fetch(llmsim.url, "/_llmsim/journal", method="OPTIONS", headers=PREFLIGHT)
    assert (got.status, grants(got)) == (403, {})


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Origin": PAGE}, 405),
        (PREFLIGHT | {"Access-Control-Request-Method": "TRACE"}, 400),
        (PREFLIGHT | {"Access-Control-Request-Private-Network": "true"}, 400),
    ],
)
def test_the_options_that_sglang_refuses(llmsim, headers, status):
    llmsim.load({"dialect": "sglang"})
    assert fetch(llmsim.url, CHAT, method="OPTIONS", headers=headers).status == status


def test_vllm_grants_nothing(llmsim):
    llmsim.load({"dialect": "vllm"})
    assert grants(fetch(llmsim.url, CHAT, method="OPTIONS", headers=PREFLIGHT)) == {}
    assert grants(fetch(llmsim.url, *asking(), headers={"Origin": PAGE})) == {}
