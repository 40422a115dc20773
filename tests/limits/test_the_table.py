"""docs/limits.md, the code and the tests in this folder have the same limits."""

import re
from importlib import import_module
from pathlib import Path

from llmsim import limits
from tests.support.limits import KIB, MIB
from tests.support.pages import ROOT

UNITS = {None: 1, "KiB": KIB, "MiB": MIB, "million": 10**6, "year": 365 * 24 * 3600}


def figure(cell):
    number, unit = re.match(r"(?:About )?([\d,]+|A) ?(KiB|MiB|million|year)?", cell).groups()
    return (1 if number == "A" else int(number.replace(",", ""))) * UNITS[unit]


def rows():
    table = (ROOT / "docs/limits.md").read_text("utf-8").partition("|---|---|---|\n")[2].partition("\n\n")[0]
    return {
        (cells[1].strip(), figure(cells[2].strip())) for cells in (r.split("|") for r in table.split("\n"))
    }


def test_every_row_is_tested_at_its_figure():
    modules = [import_module(f"tests.limits.{path.stem}") for path in Path(__file__).parent.glob("test_*.py")]
    tests = [one for module in modules for name, one in vars(module).items() if name.startswith("test_")]
    assert {test.limit for test in tests if hasattr(test, "limit")} == rows()


def test_the_docs_state_every_limit():
    stated = {KIB, MIB, *(most for _, most in rows())}
    assert [name for name, value in vars(limits).items() if name.isupper() and value not in stated] == []
