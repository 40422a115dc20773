"""The code in the README and the docs runs, and their links lead somewhere."""

import re
import shlex
from itertools import takewhile

import click
import pytest

from llmsim.cli import main
from llmsim.faults.registry import FAULTS
from llmsim.scenario import schema
from llmsim.scenario.library import bundled_files
from llmsim.scenario.loading import load_scenario
from llmsim.server.control.routes import CONTROLS
from llmsim.values import keys_of
from tests.support.models import MODELS
from tests.support.pages import ROOT

PAGES = {
    str(path.relative_to(ROOT)): path.read_text("utf-8")
    for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
}


def blocks(language):
    return [
        pytest.param(page, code, id=f"{page}-{number}")
        for page, text in PAGES.items()
        for number, code in enumerate(re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL))
    ]


@pytest.mark.parametrize(("page", "code"), blocks("python"))
def test_python(pytester, page, code):
    pytester.makepyfile(code)
    result = pytester.runpytest_subprocess("-p", "no:asyncio", "-p", "no:aiohttp")
    if page == "README.md":  # It shows a bug.
        result.assert_outcomes(failed=1)
        result.stdout.fnmatch_lines(["*llmsim: wrong: the reply was not whole*", '*returned  "Do"'])
    else:
        assert result.ret == 0


@pytest.mark.parametrize(("page", "code"), blocks("yaml"))
def test_scenarios(page, code):
    assert load_scenario(code.encode(), page).model_fields_set


def test_the_faults_in_the_table():
    examples = re.findall(r"^\| `(\w+)` \| `(\{.*?\})` \|", PAGES["docs/faults.md"], re.MULTILINE)
    assert {verb for verb, _ in examples} == set(FAULTS)
    assert all(load_scenario(f"faults: {fault}".encode()).faults[0].verb == verb for verb, fault in examples)


def test_commands_have_the_options_shown():
    lines = re.findall(
        r"(?:^|`)llmsim (\w+[^`#\n]*)", "\n".join(PAGES.values()).replace("\nllmsim ", "\n"), re.MULTILINE
    )
    lines += [
        line[7:]
        for block in blocks("sh")
        for line in block.values[1].splitlines()
        if line.startswith("llmsim ")
    ]
    assert len(lines) > 12
    for name, *words in (shlex.split(line, comments=True) for line in lines):
        known = {option for one in main.get_command(click.Context(main), name).params for option in one.opts}
        own = takewhile(lambda word: word != "--", words)  # Another program's command line follows.
        assert {word for word in own if word.startswith("--")} <= known


def test_every_key_and_control_is_documented():
    models = [schema.Scenario, schema.Needs, *MODELS[:-1]]
    assert [
        key for model in models for key in keys_of(model) if f"`{key}`" not in PAGES["docs/scenarios.md"]
    ] == []
    routes = [path.removeprefix("/_llmsim").partition("*")[0] for _, path in CONTROLS]
    assert [route for route in routes if route not in PAGES["docs/control.md"]] == []
    assert f"the {len(bundled_files())} bundled" in PAGES["README.md"]


@pytest.mark.parametrize("page", PAGES)
def test_links(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", PAGES[page]):
        path = (ROOT / page).parent / (target or page.split("/")[-1])
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text("utf-8").lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).replace(" ", "-") for heading in headings]


def test_no_example_swallows_what_the_code_raises():
    texts = [*PAGES.values(), *(path.read_text("utf-8") for path in ROOT.glob("examples/*.py"))]
    assert [text for text in texts if re.search(r"except Exception:\s+return", text)] == []
