"""The journal page in headless Chromium. The tests are in node/page/, and screenshots land in .e2e/."""

import re

import pytest

from e2e.installing import HOME, program
from e2e.running import ROOT, output
from llmsim import Simulator
from tests.support.processes import serving

TESTS = [
    pytest.param(path.name, name, id=name)
    for path in sorted((ROOT / "e2e/node/page").iterdir())
    for name in re.findall(r'^exports\["(.+)"\] =', path.read_text("utf-8"), re.MULTILINE)
]


@pytest.mark.parametrize(("file", "name"), TESTS)
def test_the_page(node_modules, file, name):
    with serving("--control-token", "sécret", "--quiet") as server, Simulator() as other:
        arguments = file, name, server.url, other.url, program("chromium", "chromium"), HOME
        node, env = program("node", "nodejs"), {"NODE_PATH": str(node_modules)}
        assert output(node, ROOT / "e2e/node/page.cjs", *arguments, env=env) == "ok\n"
