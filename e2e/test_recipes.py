"""The sections of the README and the guides that need more than the development tools."""

import os
import shutil

import pytest

from e2e.frameworks import OFFLINE, frameworks_python
from e2e.installing import conda_package, node_packages, program
from e2e.running import ROOT, output
from tests.support.guides import END_TO_END, SECTIONS, follow

# Each function prepares the reader's folder, and returns what `follow` needs besides.


def a_fresh_clone(folder):
    output("git", "clone", "--quiet", ROOT, folder)
    return {"env": {"PYTEST_ADDOPTS": "examples/test_short_completion.py"}}  # In place of the whole suite.


def an_empty_folder(folder):
    return {}


def node_and_the_examples(folder):
    shutil.copytree(ROOT / "examples", folder / "examples")
    program("node", "nodejs")
    return {}


def curl(folder):
    program("curl", "curl")
    return {}


def the_frameworks(folder):
    return {"programs": [frameworks_python().parent], "env": OFFLINE}


def vitest_and_jest(folder):
    packages = node_packages("test-runners", "vitest@5.1.2", "jest@30.5.2", "openai@7.79.0")
    os.symlink(packages / "node_modules", folder / "node_modules")
    shutil.copy(packages / "package.json", folder)
    return {"programs": [conda_package("nodejs=22") / "bin"], "env": {"npm_config_offline": "true"}}


PREPARATIONS = {
    "llmsim": a_fresh_clone,
    "Around any command": node_and_the_examples,
    "As a sidecar": curl,
    "Install": an_empty_folder,
    "pydantic-ai": the_frameworks,
    "LangChain": the_frameworks,
    "Vitest or Jest": vitest_and_jest,
}


@pytest.mark.parametrize(
    "section", [one for one in SECTIONS if one.title in END_TO_END], ids=lambda one: one.title
)
def test_a_section_of_a_guide(section, tmp_path):
    follow(section, tmp_path, **PREPARATIONS[section.title](tmp_path))
