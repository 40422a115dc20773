"""`llmsim run --tls` and `llmsim check --tls`."""

import shutil
import signal
import sys

import pytest

from tests.support.certificates import issue
from tests.support.pages import ROOT
from tests.support.processes import run

AIOHTTP = """
import aiohttp, asyncio, os
async def main():
    async with aiohttp.ClientSession() as session:
        await session.post(os.environ["OPENAI_BASE_URL"] + "/completions", json={"prompt": "Hi"})
asyncio.run(main())
"""
CURL = """curl -sSf -d '{"prompt": "Hi"}' """
CLIENTS = {
    "aiohttp": [sys.executable, "-c", AIOHTTP],
    "curl": ["sh", "-c", CURL + "$OPENAI_BASE_URL/completions"],
    "node": ["node", ROOT / "examples/plain_client.mjs"],
}
UNTRUSTING = "env -u SSL_CERT_FILE -u CURL_CA_BUNDLE -u NODE_EXTRA_CA_CERTS".split()  # noqa: SIM905
IN_PLAIN = ["sh", "-c", CURL + "http${OPENAI_BASE_URL#https}/completions"]
SWALLOWING = ["sh", "-c", '"$@"; true', "sh"]
pytestmark = pytest.mark.skipif(
    not (shutil.which("curl") and shutil.which("node")), reason="needs curl and node"
)


@pytest.mark.parametrize("name", CLIENTS)
def test_a_program_trusts_run_and_no_file_is_left(tmp_path, name):
    result = run("run", "--tls", "--", *CLIENTS[name], env={"TMPDIR": str(tmp_path)})
    assert (result.returncode, result.stderr, [*tmp_path.iterdir()]) == (0, "", [])


def test_nor_is_one_after_a_signal(tmp_path):
    script = 'cmp "$LLMSIM_CA_FILE" ca.pem && kill -TERM $$'
    result = run(
        "run", "--tls-ca", "ca.pem", "--", "sh", "-c", script, cwd=tmp_path, env={"TMPDIR": str(tmp_path)}
    )
    assert (result.returncode, [path.name for path in tmp_path.iterdir()]) == (-signal.SIGTERM, ["ca.pem"])


@pytest.mark.parametrize(
    ("program", "cause"),
    [
        ([*UNTRUSTING, *CLIENTS["node"]], "does not trust the certificate"),
        ([*SWALLOWING, *UNTRUSTING, *CLIENTS["aiohttp"]], "does not trust the certificate"),
        ([*SWALLOWING, *IN_PLAIN], "use https://"),
    ],
    ids=["node", "aiohttp", "http"],
)
@pytest.mark.parametrize(("command", "status"), [("run", 1), ("check", 2)])
def test_a_program_that_never_gets_through_is_told_why(command, status, program, cause):
    result = run(command, "--tls", "--", *program)
    assert (result.returncode, cause in result.stderr) == (status, True), result.stderr


def test_check_judges_over_a_users_certificate_and_says_how_to_repeat_that(tmp_path):
    issue(tmp_path, "localhost")
    options = ["--tls-cert=cert.pem", "--tls-key=key.pem"]
    env = {"NODE_EXTRA_CA_CERTS": "ca.pem"}  # Node takes only a root.
    result = run("check", *options, "--only", "aborted", "--", *CLIENTS["node"], cwd=tmp_path, env=env)
    assert (result.returncode, result.stdout[:9]) == (1, "wrong (1)"), result.stderr
    assert f"llmsim check {' '.join(options)} --only aborted" in result.stdout
