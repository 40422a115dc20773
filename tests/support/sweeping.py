"""One case of a sweep, with no marker."""

import pytest

from llmsim.scenario.library import bundled
from llmsim.scenario.loading import load_scenario


def lay(llmsim, case):
    """What the sweep's marker does for one case."""
    llmsim._call("PUT", "/_llmsim/case", bundled(case) if isinstance(case, str) else load_scenario(case))


def verdict(llmsim, code, **options):
    """A skip, which would skip the test that looks for it, as a word."""
    try:
        return llmsim.check(code, **options)
    except pytest.skip.Exception as skip:
        return f"skipped: {skip}"
