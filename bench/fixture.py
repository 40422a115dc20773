"""What a test pays for its fixture and one request, against pytest-httpserver."""

import re
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from e2e.running import output

TESTS = 1000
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
    {body}
    stamps.append(time.perf_counter())

def test_report():
    print("seconds:", stamps[-1] - stamps[0])
"""
KINDS = {
    "none": ("", "pass"),
    "llmsim, the fixture alone": ("llmsim", "pass"),
    "llmsim, with a rule and one request": ("llmsim", "llmsim.reply(text='hello'); post(llmsim.url)"),
    "pytest-httpserver, with a rule and one request": (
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
    empty, *costs = map(median, zip(*runs, strict=True))
    for label, cost in zip([*KINDS][1:], costs, strict=True):
        yield (
            label,
            f"{cost - empty:.2f} ms above an empty test, {(cost - empty) / (costs[-1] - empty):.2f} times",
        )
