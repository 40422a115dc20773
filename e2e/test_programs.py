"""`llmsim check` on the examples and on curl, and `llmsim run` around `npm test`."""

import json
import sys

import pytest

from e2e.installing import program
from e2e.running import ROOT
from tests.support.processes import run

TEST = """
import assert from "node:assert";
import test from "node:test";

test("the answer", async () => {
  const body = JSON.stringify({ messages: [{ role: "user", content: "Hello" }] });
  const reply = await fetch(`${process.env.OPENAI_BASE_URL}/chat/completions`, { method: "POST", body });
  assert.equal((await reply.json()).choices[0].finish_reason, "stop");
});
"""


def check(*command):
    return run("check", "--edition", 5, "--", *command, cwd=ROOT, timeout=900)


@pytest.mark.parametrize("name", ["careful_client.mjs", "careful_client.py"])
def test_a_careful_client_passes(name):
    result = check(sys.executable if name.endswith(".py") else program("node", "nodejs"), f"examples/{name}")
    assert (result.returncode, "Passed: 53 passed, 44 skipped" in result.stdout) == (0, True), result.stdout


def test_a_plain_fetch_loop_is_caught_as_the_docs_show():
    program("node", "nodejs")
    result = check("node", "examples/plain_client.mjs")
    shown = (ROOT / "docs/programs.md").read_text("utf-8").partition("```text\n")[2].partition("```")[0]
    assert [line for line in shown.splitlines() if line.strip() != "..." and line not in result.stdout] == []
    assert (result.returncode, len(shown) > 200, len(result.stdout.splitlines()) <= 90) == (1, True, True)


@pytest.mark.parametrize(("stream", "status", "words"), [(True, 2, "in pieces"), (False, 1, "wrong (")])
def test_a_bare_curl_does_not_pass(stream, status, words):
    body = json.dumps({"messages": [{"role": "user", "content": "Hello"}], "stream": stream})
    script = '"$0" -s --max-time 5 "$OPENAI_BASE_URL/chat/completions" -d "$1"'
    result = check("sh", "-c", script, program("curl", "curl"), body)
    assert (result.returncode, words in result.stdout + result.stderr) == (status, True)


@pytest.mark.parametrize(
    ("scenario", "status", "said"),
    [
        ("stall", 0, ""),
        ("aborted", 1, ""),
        ("too_late.yaml", 1, "llmsim: the command succeeded, but this would be a false green"),
        ("no_done", 0, "llmsim: warning: rules[0] scripts a failure (faults) and never answered"),
    ],
)
def test_npm_test(tmp_path, scenario, status, said):
    (tmp_path / "package.json").write_text('{"scripts": {"test": "node --test"}}')
    (tmp_path / "answer.test.mjs").write_text(TEST)
    (tmp_path / "too_late.yaml").write_text("text: Hi\nfaults: {cut: reset, after: token 9}")
    result = run("run", "--scenario", scenario, "--", program("npm", "npm"), "test", cwd=tmp_path)
    assert (result.returncode, result.stderr.partition(":\n")[0].partition(": no request")[0]) == (
        status,
        said,
    )
