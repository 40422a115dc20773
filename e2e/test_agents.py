"""Typed agents with a tool loop, in real frameworks. e2e/agents/findings.py pins what the sweeps find."""

import re

import pytest

from e2e.installing import HOME, python_packages
from e2e.running import ROOT, output

PACKAGES = [
    "pydantic-ai-slim[openai,anthropic]==2.82.0",
    "langchain==1.7.1",
    "langchain-openai==1.8.11",
    "langchain-anthropic==1.9.3",
    "pytest==9.2.0",
    # What is found depends on these as much.
    "langchain-core==1.9.6",
    "langgraph==1.3.6",
    "openai==3.76.1",
    "anthropic==2.25.0",
]
OFFLINE = {
    "LANGSMITH_TRACING": "false",
    "LANGSMITH_TRACING_V2": "false",
    "LANGCHAIN_TRACING_V2": "false",
    "LOGFIRE_SEND_TO_LOGFIRE": "false",
    "OTEL_SDK_DISABLED": "true",
}


@pytest.mark.parametrize(("framework", "least_passed"), [("pydantic_ai", 281), ("langchain", 272)])
def test_an_agent(framework, least_passed):
    """A skipped case fails nothing, so the passes are counted. The report is left in .e2e/."""
    python = python_packages("agents", *PACKAGES, "--editable", str(ROOT)) / "python"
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
