"""`llmsim check` on the documented usage of well-known libraries. docs/libraries.md has the results."""

import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from itertools import product

from e2e.confirming import confirm
from e2e.frameworks import OFFLINE, PACKAGES, frameworks_python
from e2e.installing import HOME, conda_package, node_packages, python_packages
from e2e.running import ROOT
from llmsim.judging.application import FINDINGS
from tests.support.pages import assert_generated
from tests.support.processes import run

SCRIPTS = ROOT / "e2e/libraries"
LITELLM = ["litellm==1.114.2"]
OPENAI_AGENTS = ["openai-agents==0.28.0", "openai==3.76.1"]
AI_SDK = ["ai@7.1.5", "@ai-sdk/openai@4.0.133"]


def pinned(*names):
    return [one for one in PACKAGES if one.partition("==")[0].partition("[")[0] in names]


def programs():
    """By the library's name: its packages, and the command."""
    python, node = frameworks_python(), node_packages("ai-sdk", *AI_SDK)
    shutil.copy(SCRIPTS / "with_ai_sdk.mjs", node)  # A module's imports are looked for beside it.
    return {
        "openai": (pinned("openai"), [python, SCRIPTS / "with_openai.py"]),
        "anthropic": (pinned("anthropic"), [python, SCRIPTS / "with_anthropic.py"]),
        "LangChain": (pinned("langchain-openai", "langchain-core"), [python, SCRIPTS / "with_langchain.py"]),
        "LiteLLM": (
            LITELLM,
            [python_packages("litellm-sdk", *LITELLM) / "python", SCRIPTS / "with_litellm.py"],
        ),
        "pydantic-ai": (pinned("pydantic-ai-slim"), [python, SCRIPTS / "with_pydantic_ai.py"]),
        "openai-agents": (
            OPENAI_AGENTS[:1],
            [python_packages("openai-agents", *OPENAI_AGENTS) / "python", SCRIPTS / "with_openai_agents.py"],
        ),
        "Vercel AI SDK": (AI_SDK, [conda_package("nodejs=22") / "bin/node", node / "with_ai_sdk.mjs"]),
    }


def checked(name, command):
    """The whole report is left in .e2e/."""
    result = run("check", "--json", "--edition", 3, "--", *command, env=OFFLINE, timeout=1800)
    assert result.returncode in (0, 1), result.stderr + result.stdout[-2000:]
    (HOME / f"check {name}.json").write_text(result.stdout)
    report = json.loads(result.stdout)
    assert report["untested"] == {}
    with ThreadPoolExecutor(4) as pool:
        [*pool.map(lambda one: confirm(one["kind"], one["scenario"], command, OFFLINE), report["findings"])]
    return report


def page(libraries, reports):
    lines = [
        f"| Library | Request | {' | '.join(f'`{kind}`' for kind in FINDINGS)} | Passed | Skipped |",
        "|---" * (len(FINDINGS) + 4) + "|",
    ]
    for (name, _), report in reports.items():
        counts = [[*report["verdicts"].values()].count(kind) for kind in (*FINDINGS, "passed", "skipped")]
        lines.append(f"| {name} | {report['requests'][0]} | {' | '.join(map(str, counts))} |")
    for name, (packages, command) in libraries.items():
        versions = ", ".join(f"`{package}`" for package in packages)
        lines += [
            "",
            f"## {name}",
            "",
            f"[The program](../e2e/libraries/{command[1].name}), with {versions}.",
            "",
        ]
        lines += ["| Verdict | Streamed and unary | Only streamed | Only unary |", "|---|---|---|---|"]
        for kind in FINDINGS:
            streamed, unary = (
                {one["scenario"] for one in reports[name, mode]["findings"] if one["kind"] == kind}
                for mode in ("streamed", "unary")
            )
            cells = [", ".join(sorted(one)) for one in (streamed & unary, streamed - unary, unary - streamed)]
            lines += [f"| `{kind}` | {' | '.join(cells)} |"] * any(cells)
    return "\n".join([*lines, ""])


def test_what_check_finds():
    libraries = programs()
    reports = {
        (name, mode): checked(f"{name} {mode}", [*libraries[name][1], mode])
        for name, mode in product(libraries, ["streamed", "unary"])
    }
    assert_generated("docs/libraries.md", page(libraries, reports))
