"""What `check` and sweeps take in."""

import sys

import pytest

from llmsim.programs.process import Process
from llmsim.testing import sweeps
from tests.support.client import Connection, asking, fetch
from tests.support.limits import MIB, limit
from tests.support.processes import run


@limit("Requests that `check` judges in one call of the code", 200)
def test_requests_in_one_call(llmsim, most):
    def judged_after(count):
        with Connection(llmsim.url) as connection:
            for _ in range(count):
                connection.send(*asking(max_tokens=1)).read()
        return [one["ordinal"] for one in fetch(llmsim.url, "/_llmsim/trial").json["attempts"]]

    fetch(llmsim.url, "/_llmsim/trial", None, "PUT")
    assert judged_after(most) == [*range(1, most + 1)]
    assert judged_after(1) == [*range(2, most + 2)]
    fetch(llmsim.url, "/_llmsim/trial", None, "DELETE")


def printing(size):
    """A command that prints so many bytes on each output: an `a`, some `b`s and a `c`."""
    code = f"import sys\nfor out in sys.stdout, sys.stderr: out.write('a'.ljust({size - 1}, 'b') + 'c')"
    return [sys.executable, "-IS", "-c", code]


@limit("What one run of a program prints under `llmsim check`", 4 * MIB)
@pytest.mark.parametrize(
    ("more", "first", "cause"), [(0, "a", "never asked llmsim for a reply"), (1, "b", "printed over 4 MiB")]
)
def test_what_a_program_prints(most, more, first, cause):
    process = Process(printing(most + more), {})
    process.ended.wait()
    for text in (process.stdout.text(), process.stderr.text()):
        assert (len(text), text[0], text[-1]) == (most, first, "c")
    result = run("check", "--", *printing(most + more))
    assert (result.returncode, cause in result.stderr) == (2, True)


@limit("Frames or bytes of a reply for `llmsim_cuts` to cut at", 20_000)
def test_places_to_cut_at(most, monkeypatch):
    """To load a scenario for each case would take seconds, so they share one."""
    shared = sweeps._cut("reset", "headers")
    monkeypatch.setattr(sweeps, "_cut", lambda *_: shared)
    assert sweeps.cuts({"http": {"body": "a" * most}}, "byte")[-2].id.endswith(f"-after-byte-{most - 1}")
    with pytest.raises(ValueError, match="over 20,000 bytes"):
        sweeps.cuts({"http": {"body": "a" * (most + 1)}}, "byte")
