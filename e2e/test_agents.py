"""Typed agents with a tool loop, in real frameworks. e2e/agents/findings.py pins what the sweeps find."""

import re

import pytest

from e2e.frameworks import OFFLINE, frameworks_python
from e2e.installing import HOME
from e2e.running import ROOT, output


@pytest.mark.parametrize(("framework", "least_passed"), [("pydantic_ai", 281), ("langchain", 272)])
def test_an_agent(framework, least_passed):
    """A skipped case fails nothing, so the passes are counted. The report is left in .e2e/."""
    python = frameworks_python()
    report = output(
        python,
        "-m",
        "pytest",
        "--quiet",
        "--tb=short",
        cwd=ROOT / "e2e/agents",
        env=OFFLINE | {"AGENT_FRAMEWORK": framework},
    )
    (HOME / f"{framework}.txt").write_text(report)
    assert int(re.search(r"^Checks: (\d+) passed", report, re.MULTILINE)[1]) >= least_passed, report[-3000:]
