"""`llmsim check` on the cases about the connection."""

import json
import sys

from llmsim.pipeline.cases.needs import NEEDS_REUSE
from tests.support.pages import ROOT
from tests.support.processes import run

CASES = ["dead_port", "http2_stream_reset", "stale_connection"]
NEEDS_HTTP2 = "this scenario needs a request over HTTP/2"


def verdicts(options, *arguments):
    """Of each case in turn, or why it was skipped."""
    only = [word for name in CASES for word in ("--only", name)]
    program = [sys.executable, ROOT / "tests/support/pooling.py", *arguments]
    result = run("check", "--json", *only, *options, "--", *program)
    assert result.stdout, result.stderr
    report = json.loads(result.stdout)
    return [*(report["verdicts"] | report["skipped"]).values()]


def test_one_request_in_http1_meets_only_the_dead_port():
    assert verdicts([], "1.1", 1) == ["passed", NEEDS_HTTP2, NEEDS_REUSE]


def test_a_careful_program_on_http2_and_tls_passes_them_all():
    assert verdicts(["--tls"], "2", 2) == ["passed"] * 3


def test_one_that_swallows_breaks_passes_none():
    assert verdicts([], "2", 2, "swallows breaks") == ["wrong"] * 3
