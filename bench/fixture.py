"""What a test pays for its fixture and one request, against pytest-httpserver."""

import re
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from e2e.running import output

TESTS = 500
MODULE = """
import http.client, time, pytest

def post(url):
    connection = http.client.HTTPConnection(url.split("/")[2])
    body = '{{"messages": [{{"role": "user", "content": "Hi"}}]}}'
    connection.request("POST", "/v1/chat/completions", body)
    assert b"hello" in connection.getresponse().read()
    connection.close()

stamps = []

@pytest.mark.parametrize("number", range({tests} + 1))
def test_it(number, {fixture}):
    stamps.append(time.perf_counter())
    {body}

def test_report():
    print("seconds:", stamps[-1] - stamps[0])
"""
KINDS = {
    "none": ("", "pass"),
    "llmsim": ("llmsim", "llmsim.reply(text='hello'); post(llmsim.url)"),
    "pytest-httpserver": (
        "httpserver",
        "httpserver.expect_request('/v1/chat/completions').respond_with_json({'a': 'hello'}); "
        "post(httpserver.url_for('/'))",
    ),
}


def milliseconds(fixture: str, body: str) -> float:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "test_it.py").write_text(MODULE.format(tests=TESTS, fixture=fixture, body=body))
        text = output(
            sys.executable, "-m", "pytest", "-q", "-s", "-p", "no:asyncio", "-p", "no:aiohttp", cwd=folder
        )
    return float(re.search(r"seconds: (\S+)", text)[1]) / TESTS * 1000


def measure() -> Iterator[tuple[str, str]]:
    runs = [[milliseconds(*kind) for kind in KINDS.values()] for _ in range(5)]
    empty, own, other = map(median, zip(*runs, strict=True))
    yield "pytest-httpserver, above an empty test", f"{other - empty:.2f} ms"
    yield (
        "llmsim, above an empty test",
        f"{own - empty:.2f} ms, so {(own - empty) / (other - empty):.2f} times",
    )
