"""The bundled scenarios explain themselves, in `llmsim list` and in the docs."""

import pytest

from llmsim.scenario.library import bundled, bundled_files, tagged
from tests.support.answers import said
from tests.support.client import PATHS, fetch
from tests.support.pages import assert_generated
from tests.support.processes import run

KINDS = "abort budget error finish frames framing reasoning shape status timing tools transport usage"


def test_every_report_is_bundled_once():
    sources = [source for name in bundled_files() for source in bundled(name).source]
    assert len(set(sources)) == len(sources) == 72


@pytest.mark.parametrize("name", bundled_files())
def test_a_scenario_explains_itself(name):
    scenario = bundled(name)
    kind, verdict, *others = scenario.tags
    assert (kind in KINDS.split(), verdict in ("valid", "broken"), others in ([], ["hangs"])) == (True,) * 3
    assert all([scenario.description, scenario.symptom, scenario.example])


def test_list_groups_by_kind():
    lines = run("list", "--tag", "hangs").stdout.splitlines()
    assert [line for line in lines if line[:1].isalpha()] == ["abort", "timing"]
    assert lines[1].split()[:3] == ["abort_pause", "broken", "(hangs)"]


def test_the_catalogue_is_generated_from_the_files():
    lines = []
    for kind in KINDS.split():
        lines += [
            f"## {kind.capitalize()}",
            "",
            "| Scenario | Tags | On the wire | Symptom |",
            "|---|---|---|---|",
        ]
        for name in (name for name in bundled_files() if bundled(name).tags[0] == kind):
            one = bundled(name)
            links = "".join(f" [{link.split('/')[4]}#{link.split('/')[-1]}]({link})" for link in one.source)
            cells = [
                f"[`{name}`](../scenarios/{name}.yaml)",
                ", ".join([*one.tags[1:], *[f"edition {one.edition}"] * (one.edition > 1)]),
                one.description,
                one.symptom + links,
            ]
            lines.append(f"| {' | '.join(cells)} |")
        lines.append("")
    assert_generated("docs/catalogue.md", "\n".join(lines))


@pytest.mark.llmsim(strict=False)  # Some faults have no place in a unary reply.
@pytest.mark.parametrize(
    "name",
    [
        name
        for name in tagged(["valid"])
        if "status" not in bundled(name).tags and bundled(name).example.path in PATHS.values()
    ],
)
def test_a_valid_scenario_gives_a_unary_client_one_document_with_the_answer(llmsim, name):
    scenario = bundled(name)
    llmsim.load(scenario)
    body = {key: value for key, value in scenario.example.body.items() if key != "stream_options"}
    got = fetch(
        llmsim.url,
        scenario.example.path,
        body | {"stream": False},
        headers={"anthropic-version": "2023-06-01"},
    )
    assert (got.status, said(got).text) == (200, llmsim.journal[0].truth.text)
