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
from tests.support.guides import END_TO_END, GUIDES, SECTIONS, follow, sections_of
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


@pytest.mark.parametrize(("page", "code"), [one for one in blocks("python") if one.values[0] not in GUIDES])
def test_python(pytester, page, code):
    pytester.makepyfile(code)
    assert pytester.runpytest_subprocess("-p", "no:asyncio", "-p", "no:aiohttp").ret == 0


@pytest.mark.parametrize(
    "section", [one for one in SECTIONS if one.title not in END_TO_END], ids=lambda one: one.title
)
def test_a_section_of_a_guide(section, tmp_path):
    follow(section, tmp_path)


def test_every_block_of_the_guides_is_run_here_or_end_to_end():
    titles = [section.title for section in SECTIONS]
    assert len(set(titles)) == len(titles)
    assert set(END_TO_END) <= set(titles)
    assert 2 * sum(one.blocks for one in SECTIONS) == sum(PAGES[page].count("```") for page in GUIDES)
    assert [section.title for section in SECTIONS if not section.commands] == []
    files = {name: code for section in SECTIONS for name, code in section.files.items()}
    uses = "\n".join([*files.values(), *(f"$ {one.line}" for each in SECTIONS for one in each.commands)])
    unused = [
        name
        for name in files
        if not re.search(rf"^(\$ .* {name}|from {name.removesuffix('.py')} )", uses, re.M)
    ]
    assert unused == ["ask.test.mjs"]  # Vitest and Jest find it by its name, and the page shows their counts.


@pytest.mark.parametrize(
    ("block", "complaint"),
    [
        ("console\n$ echo one\ntwo", "The page shows"),
        ("console\n$ echo one; echo two\none", "The page shows"),
        ("console\n$ echo 11 passed\n...\n1 passed", "The page shows"),
        ("console fails\n$ echo one\none", "echo one"),
        ("sh\nfalse", "false"),
        ("python\n# test_it.py\ndef test_it(): assert 0", "1 failed"),
        ("python\nprint()", "neither a named file nor commands"),
    ],
)
def test_a_guide_that_is_wrong_fails(block, complaint, tmp_path):
    with pytest.raises((AssertionError, ValueError), match=complaint):
        follow(*sections_of(f"# Title\n```{block}\n```\n"), tmp_path)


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
    counts = re.findall(r"(\d+) (?:bundled|of them)", PAGES["README.md"])
    assert set(counts) == {str(len(bundled_files()))}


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
