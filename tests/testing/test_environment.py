"""No client of a test that uses llmsim points at a real API. Clients are only asked for their URL."""

import os
import subprocess
import sys

import pytest

from llmsim import Simulator
from llmsim.testing.environment import environment_for
from tests.support.pages import ROOT
from tests.support.processes import serving

ELSEWHERE = "http://127.0.0.1:9/v1"
PRELUDE = f"""
import os, unittest, openai, pytest
ELSEWHERE = {ELSEWHERE!r}
def url(): return str(openai.OpenAI(api_key="dummy").base_url).rstrip("/")
"""


def test_every_variable_is_set_or_cleared(request, monkeypatch):
    pointed = "OPENAI_BASE_URL OPENAI_API_BASE ANTHROPIC_BASE_URL ANTHROPIC_API_URL ANTHROPIC_API_BASE"
    cleared = (
        "ANTHROPIC_AUTH_TOKEN OPENAI_ADMIN_KEY OPENAI_CUSTOM_HEADERS LANGSMITH_GATEWAY AZURE_OPENAI_ENDPOINT"
    )
    for name in f"{pointed} {cleared}".split():
        monkeypatch.setenv(name, ELSEWHERE)
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    llmsim = request.getfixturevalue("llmsim")
    assert [os.environ[name] for name in pointed.split()] == [llmsim.base_url] * 2 + [llmsim.url] * 3
    assert ({*cleared.split()} & {*os.environ}, os.environ["no_proxy"]) == (set(), "127.0.0.1")


def test_env_is_for_a_subprocess(monkeypatch):
    monkeypatch.setenv("ANTHROPIC_AUTH_TOKEN", "dummy")
    code = (
        "from os import environ as e; print(e['OPENAI_BASE_URL'], 'ANTHROPIC_AUTH_TOKEN' in e, 'PATH' in e)"
    )
    with Simulator() as simulator:
        printed = subprocess.check_output([sys.executable, "-c", code], env=simulator.env, text=True)
    assert printed.split() == [simulator.base_url, "False", "True"]


def test_clients_that_are_made_before_the_fixture(run, pytester):
    pytester.makeconftest(
        """
        import pytest
        def pytest_collection_modifyitems(items):
            for item in items:
                if "late" in item.name: item.add_marker(pytest.mark.llmsim(text="a"))
        """
    )
    source = """
@pytest.fixture(scope="module")
def wide():
    with pytest.MonkeyPatch.context() as patch:
        made = url()
        patch.setenv("OPENAI_API_BASE", "theirs")
        yield made

@pytest.fixture(autouse=True)
def meddles(monkeypatch): monkeypatch.setenv("OPENAI_BASE_URL", ELSEWHERE)

@pytest.fixture
def client(): return url()

@pytest.fixture
def gateway(llmsim, monkeypatch): monkeypatch.setenv("OPENAI_BASE_URL", "http://127.0.0.1:8/v1")

def test_in_any_order(wide, client, llmsim): assert wide == client == url() == llmsim.base_url

@pytest.mark.llmsim(text="a")
def test_marked(client): assert ELSEWHERE != client == url()

def test_marked_late(): assert url() != ELSEWHERE

def test_a_fixture_that_builds_on_it_has_the_last_word(gateway): assert url().endswith(":8/v1")

class TestClass:
    def setup_method(self): self.made = url()
    def test_it(self, llmsim): assert self.made == llmsim.base_url

def test_others_keep_theirs():
    assert (url(), os.environ["OPENAI_API_BASE"]) == (ELSEWHERE, "theirs")
    assert "ANTHROPIC_API_URL" not in os.environ

def test_the_last_of_its_module(llmsim): pass
"""
    pytester.makepyfile(
        test_zz="import os\ndef test_nothing_is_left(): assert 'OPENAI_API_BASE' not in os.environ"
    )
    run(PRELUDE + source).assert_outcomes(passed=8)


AT_IMPORT = """
from tests.support.client import asking, fetch
import conftest
@pytest.mark.parametrize("number", range(3))
def test_it(llmsim, number):
    fetch(conftest.URL, *asking())
    assert len(llmsim.journal) == 1
"""


def test_an_option_keeps_them_for_the_whole_run(run, pytester):
    pytester.makeconftest("import os\nURL = os.environ['ANTHROPIC_BASE_URL']")
    options = ("-o", "llmsim_session_env=true")
    run(PRELUDE + AT_IMPORT, *options).assert_outcomes(passed=3)
    run(PRELUDE + AT_IMPORT, *options, "-n", "2").assert_outcomes(passed=3)
    with serving("--quiet") as server:
        run(PRELUDE + AT_IMPORT, *options, f"--llmsim-url={server.url}").assert_outcomes(passed=3)


def test_another_turns_them_off(run):
    test = "def test_it(llmsim): assert 'OPENAI_BASE_URL' not in os.environ"
    run(PRELUDE + test, "-o", "llmsim_env=false").assert_outcomes(passed=1)
    both = run(PRELUDE + test, "-o", "llmsim_env=false", "-o", "llmsim_session_env=true")
    assert (both.ret, "remove one" in both.stderr.str()) == (pytest.ExitCode.USAGE_ERROR, True)


def test_the_docs_list_every_variable():
    page = (ROOT / "docs/pytest.md").read_text("utf-8")
    assert [name for name in environment_for(ELSEWHERE) if f"`{name}`" not in page] == []
