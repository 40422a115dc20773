"""`Simulator`, `RemoteSimulator` and the fixture over TLS, and how their clients come to trust them."""

import datetime
import os
import ssl
import subprocess
import sys
from pathlib import Path

import aiohttp
import anthropic
import certifi
import openai
import pytest
import requests

from llmsim import RemoteSimulator, Simulator
from llmsim.server.certificates import certificates_in
from llmsim.testing.environment import environment_for
from tests.support import clients
from tests.support.certificates import answer, greet, issue, trusting
from tests.support.client import PATIENCE, asking, fetch
from tests.support.pages import ROOT
from tests.support.processes import serving
from tests.testing.test_other_clients import home  # noqa: F401

FILES = ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "AWS_CA_BUNDLE", "NODE_EXTRA_CA_CERTS")
HI = {"text": "Hi there."}
SUITE = """
import os, pytest, urllib.request
BEFORE = os.environ.get("SSL_CERT_FILE")

def ask(llmsim, scheme):
    url = os.environ["OPENAI_BASE_URL"]
    assert url.startswith(scheme + "://")
    llmsim.reply("Hi", times=1)
    urllib.request.build_opener().open(url + "/completions", b'{"prompt": "Hi"}').close()
    assert len(llmsim.journal) == 1
"""


def roots(path):
    return set(certificates_in(Path(path).read_bytes()))


def distrust(url):
    with pytest.raises(ssl.SSLCertVerificationError):
        greet(url, ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT))


@pytest.mark.llmsim(HI, tls=True)
def test_sdks_and_requests_trust_the_fixture(llmsim):
    with openai.OpenAI() as first, anthropic.Anthropic() as second:
        assert str(first.base_url).startswith(llmsim.url) and str(second.base_url).startswith(llmsim.url)
        first.chat.completions.create(model="m", messages=clients.HELLO)
        second.messages.create(model="m", max_tokens=9, messages=clients.HELLO)
    requests.post(f"{llmsim.base_url}/completions", json={"prompt": "Hi"}).raise_for_status()
    assert llmsim.url.startswith("https://")
    assert [exchange.truth.text for exchange in llmsim.journal] == ["Hi there."] * 3


@pytest.mark.llmsim(tls=True)
@pytest.mark.parametrize("name", ["gemini", "bedrock", "ollama", "azure"])
def test_other_providers_clients_do(llmsim, name):
    llmsim.load({"dialect": name, **HI})
    assert clients.CALLS[name](llmsim.url) == "Hi there."


@pytest.mark.llmsim(tls=True)
def test_boto3_sends_a_dummy_for_the_users_bearer_token(llmsim, monkeypatch):
    monkeypatch.setenv("AWS_BEARER_TOKEN_BEDROCK", "theirs")
    llmsim.load({"dialect": "bedrock", **HI})
    assert clients.bedrock(llmsim.url) == "Hi there."
    assert llmsim.journal[0].request.headers["authorization"] == "Bearer llmsim-dummy-key"


@pytest.mark.llmsim(tls=True, faults={"hold": "open", "after": "token 1"})
async def test_aiohttp_takes_the_context(llmsim):
    url, request = f"{llmsim.base_url}/completions", {"prompt": "Hi", "stream": True}
    async with (
        aiohttp.ClientSession() as session,
        session.post(url, json=request, ssl=llmsim.ssl_context) as got,
    ):
        assert got.status == 200
        got.connection.transport.abort()  # aiohttp 3.12 would let the loop end in the middle of a close.


def test_the_variables_keep_the_usual_roots_and_the_users(tmp_path, monkeypatch):
    names = [*FILES, "SSL_VERIFY", "SSL_CERT_DIR"]
    for name in names:
        cert, key = issue(tmp_path / name)
        damaged = cert.read_text().replace("\nMII", "\nAAA")
        cert.write_text(key.read_text() + damaged + (tmp_path / name / "ca.pem").read_text(), newline="\r\n")
        monkeypatch.setenv(name, str(cert.parent if name == "SSL_CERT_DIR" else cert))
    theirs = {name: roots(tmp_path / name / "ca.pem") for name in names}
    with Simulator(HI, tls=True) as server:
        env = server.env
        for name in [*FILES, "SSL_VERIFY"]:
            assert roots(env[name]) > theirs[name]
            assert "KEY" not in Path(env[name]).read_text().split()
            assert answer(server.url, trusting(env[name])) == "Hi there."
        assert roots(env["SSL_CERT_FILE"]) > roots(certifi.where()) | theirs["SSL_CERT_DIR"]
        monkeypatch.setattr(os, "environ", env)
        assert server.env == env


def test_variables_that_name_no_file(monkeypatch):
    monkeypatch.setenv("SSL_VERIFY", "False")
    monkeypatch.setenv("NODE_EXTRA_CA_CERTS", "/no/such/file")
    with Simulator(tls=True) as server:
        assert (server.env["SSL_VERIFY"], roots(server.env["NODE_EXTRA_CA_CERTS"])) == (
            "False",
            roots(server.ca_file),
        )
        added = (
            environment_for(server.url, (), server._authority()).keys() - environment_for(server.url).keys()
        )
    assert added == {*FILES}
    assert [name for name in FILES if f"`{name}`" not in (ROOT / "docs/tls.md").read_text("utf-8")] == []


@pytest.mark.parametrize("date", ["1995-01-01", "2100-01-01"])
def test_a_certificate_that_is_made_under_a_frozen_clock(date):
    code = (
        f"import freezegun, llmsim, urllib.request as r\nfreezegun.freeze_time({date!r}).start()\n"
        "with llmsim.Simulator(tls=True) as s: r.urlopen(s.url + '/health', context=s.ssl_context).close()"
    )
    subprocess.run([sys.executable, "-W", "error", "-c", code], check=True, timeout=PATIENCE)


@pytest.mark.parametrize("name", ["127.0.0.1", "localhost"])
def test_a_users_certificate_gets_a_url_that_it_is_valid_for(tmp_path, name):
    with Simulator(tls=issue(tmp_path, name)) as server:
        assert server.url.startswith(f"https://{name}:")
        for context in (server.ssl_context, trusting(tmp_path / "ca.pem")):
            greet(server.url, context, name)


def test_an_expired_certificate_is_served_for_clients_to_refuse(tmp_path):
    with Simulator(tls=issue(tmp_path, "localhost", not_after=datetime.datetime(2001, 1, 1))) as server:
        with pytest.raises(ssl.SSLCertVerificationError, match="expired"):
            greet(server.url, server.ssl_context)
        with pytest.raises(AssertionError, match="certificate expired"):
            server.verify()


def test_mistakes_are_named(tmp_path):
    with pytest.raises(ValueError, match="tls is True, False, or the paths"):
        Simulator(tls="no")
    with (
        Simulator() as plain,
        Simulator(tls=True) as secure,
        Simulator(tls=issue(tmp_path, "a.test")) as named,
    ):
        with pytest.raises(RuntimeError, match="tls=True"):
            _ = plain.ca_file
        with pytest.raises(ValueError, match="is not https"):
            RemoteSimulator(plain.url, ca_file=secure.ca_file)
        for remote, cause in [
            (RemoteSimulator(secure.url), "not trusted .* ca_file="),
            (RemoteSimulator(secure.url, ca_file=named.ca_file), "not trusted .* ca_file="),
            (RemoteSimulator(named.url, ca_file=named.ca_file), "not valid for 'localhost'.* --tls-name"),
            (RemoteSimulator(secure.url.replace("https", "http")), "speaks TLS: write it with https://"),
            (RemoteSimulator(plain.url.replace("http", "https")), "does not speak TLS"),
        ]:
            with pytest.raises(ConnectionError, match=cause):
                remote.verify()


def test_distrust_fails_the_spaces_that_no_request_reached_and_warns_the_others():
    with Simulator(HI, tls=True) as server:
        idle, busy = (RemoteSimulator(f"{server.url}/s/{name}", ca_file=server.ca_file) for name in "ab")
        for space in (idle, busy):
            space.load(HI)
        distrust(server.url)
        for space in (server, idle, busy):
            with pytest.raises(AssertionError, match="does not trust the certificate"):
                space.verify()
        requests.post(f"{busy.base_url}/completions", json={"prompt": "Hi"}, verify=server.ca_file)
        for space in (server, busy):
            [warning] = space._call("GET", "/_llmsim/verify")["warnings"]
            assert "does not trust the certificate" in warning
        with pytest.raises(AssertionError, match="does not trust the certificate"):
            idle.verify()


def test_a_plain_request_fails_only_its_own_space_and_a_probe_none():
    with Simulator(tls=True) as server:
        space = RemoteSimulator(f"{server.url}/s/a", ca_file=server.ca_file)
        space.load({})
        path, body = asking()
        assert [fetch(server.url, "/health").status, fetch(server.url, f"/s/a{path}", body).status] == [
            400,
            400,
        ]
        server.verify()
        with pytest.raises(AssertionError, match=f"POST {path} .* use https://"):
            space.verify()


def test_check_gives_no_verdict_on_code_that_distrusts():
    with (
        Simulator(tls=True) as server,
        pytest.raises(AssertionError, match=r"(?s)tested nothing.*does not trust"),
    ):
        server.check(lambda: distrust(server.url))


def test_one_session_has_tests_with_and_without(run, pytester, monkeypatch):
    issue(pytester.path / "mine")
    monkeypatch.setenv("TMPDIR", str(temporary := pytester.mkdir("temporary")))
    source = """
URLS = []
HTTPS = pytest.param("https", marks=pytest.mark.llmsim(tls=True))
@pytest.mark.parametrize("scheme", ["http", HTTPS, "http"])
def test_in_turn(llmsim, scheme):
    ask(llmsim, scheme)
    assert (os.environ.get("SSL_CERT_FILE") == BEFORE) == (scheme == "http")
    URLS.append(llmsim.base_url)

@pytest.mark.llmsim(tls=("mine/cert.pem", "mine/key.pem"))
def test_own_certificate(llmsim):
    assert open("mine/cert.pem").read() == open(llmsim.ca_file).read()

@pytest.fixture
def marks(request):
    request.node.add_marker(pytest.mark.llmsim(tls=True))

def test_marked_by_a_fixture(marks, llmsim):
    ask(llmsim, "https")

@pytest.mark.llmsim(tls=True)
def test_a_client_of_an_earlier_test(llmsim):
    with pytest.raises(urllib.error.HTTPError) as raised:
        urllib.request.urlopen(URLS[0] + "/completions", b"{}")
    raised.value.close()

@pytest.mark.llmsim(tls="yes")
def test_a_typo(llmsim): pass

def test_restored():
    assert os.environ.get("SSL_CERT_FILE") == BEFORE
"""
    result = run(SUITE + source)
    result.assert_outcomes(passed=7, errors=2)
    result.stdout.fnmatch_lines(["*POST /v1/completions *use https://*", "*tls is True, False, or*"])
    assert [*temporary.glob("llmsim*")] == []


def test_the_ini_option_is_the_default_also_in_workers(run, pytester, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(temporary := pytester.mkdir("temporary")))
    source = """
def test_usual(llmsim):
    assert os.environ["SSL_CERT_FILE"] == BEFORE
    ask(llmsim, "https")

@pytest.mark.llmsim(tls=False)
def test_plain(llmsim): ask(llmsim, "http")

def test_usual_again(llmsim): ask(llmsim, "https")
"""
    run(SUITE + source, "-o", "llmsim_tls=true", "-o", "llmsim_session_env=true", "-n1").assert_outcomes(
        passed=3
    )
    assert [*temporary.glob("llmsim*")] == []


def test_a_sidecar(run, tmp_path):
    source = """
def test_unmarked(llmsim): ask(llmsim, "https")

@pytest.mark.llmsim(tls=True)
def test_marked(llmsim): ask(llmsim, "https")

@pytest.mark.llmsim(tls=False)
def test_plain(llmsim): pass
"""
    with serving("--tls-ca", tmp_path / "ca.pem") as server:
        result = run(SUITE + source, f"--llmsim-url={server.url}", f"--llmsim-ca={tmp_path / 'ca.pem'}")
    result.assert_outcomes(passed=2, errors=1)
    result.stdout.fnmatch_lines(["*this test asks for http, and --llmsim-url is https://*"])
