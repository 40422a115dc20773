"""An outage stays within its test."""

from tests.support.processes import serving

EACH_LEAVES_AN_OUTAGE = """
import pytest
from tests.support.client import asking
from tests.support.http2 import connect
from tests.support.outages import once, until

LEFT_HANGING = []

@pytest.mark.llmsim(strict=False)
@pytest.mark.parametrize("way", ["down", "timed", "fatal"])
@pytest.mark.parametrize("mode", ["refuse", "hang", "unhealthy"])
def test_it(llmsim, mode, way):
    assert once(llmsim, "1.1", *asking()).data[-1] == "[DONE]"
    assert len(llmsim.journal) == 1
    while LEFT_HANGING:
        with LEFT_HANGING.pop() as client:
            assert client.read().status in (400, None)
    if way == "fatal":
        llmsim.reply(faults={"error": {"fatal": True, "down": mode}, "after": "token 1"})
        once(llmsim, "1.1", *asking())
    else:
        llmsim.down(mode, "1h" if way == "timed" else None)
    if mode == "hang":
        before = len(llmsim.journal)
        LEFT_HANGING.append(connect(llmsim, "1.1").send(*asking()))
        until(lambda: len(llmsim.journal) > before)

def test_an_outage_that_nothing_meets(llmsim):
    llmsim.down("unhealthy")
"""
UNMET = "*the outage `unhealthy` never failed a request*"


def test_the_next_test_is_spared(run):
    result = run(EACH_LEAVES_AN_OUTAGE)
    result.assert_outcomes(passed=10, errors=1)
    result.stdout.fnmatch_lines([UNMET])


def test_on_a_sidecar_too_where_a_test_cannot_refuse(run):
    with serving("--quiet") as process:
        result = run(EACH_LEAVES_AN_OUTAGE, "--llmsim-url", process.url)
    result.assert_outcomes(passed=7, failed=3, errors=1)
    result.stdout.fnmatch_lines([UNMET, "*closes the whole port*leave out --llmsim-url*"])


def test_the_fixture_raises_the_limit_on_open_files(run):
    source = """
        import resource
        HARD = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
        resource.setrlimit(resource.RLIMIT_NOFILE, (256, HARD))

        def test_it(llmsim):
            wanted = 10_240 if HARD == resource.RLIM_INFINITY else min(HARD, 10_240)
            assert resource.getrlimit(resource.RLIMIT_NOFILE) == (wanted, HARD)
    """
    run(source).assert_outcomes(passed=1)
