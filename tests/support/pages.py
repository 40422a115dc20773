"""Parts of the docs that tests generate. `UPDATE_DOCS=1` rewrites them."""

import os
from pathlib import Path

ROOT = Path(__file__).parents[2]
_BEGIN, _END = "<!-- generated -->\n", "<!-- end -->\n"


def assert_generated(page, text):
    path = ROOT / page
    before, _, rest = path.read_text("utf-8").partition(_BEGIN)
    found, _, after = rest.partition(_END)
    if os.environ.get("UPDATE_DOCS"):
        path.write_text(before + _BEGIN + text + _END + after, "utf-8")
    else:
        assert found == text, f"{page} is out of date: run this test with UPDATE_DOCS=1"
