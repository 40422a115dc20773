"""Every recording matches, or is in the table of docs/conformance.md with the reason why not."""

import re
from pathlib import Path

import pytest

from tests.conformance.masking import comparable
from tests.conformance.replaying import replay
from tests.conformance.scripting import CONTEXT, EOS, Recording, names

PAGE = (Path(__file__).parents[2] / "docs" / "conformance.md").read_text("utf-8")
ROWS = re.findall(r"^\| (`.+`) \| ([\w ]+) \| .+ \|$", PAGE, re.MULTILINE)
EXCEPTIONS = {name: reason for cell, reason in ROWS for name in re.findall(r"`(.+?)`", cell)}
_ENDINGS = {"clean": "clean", "fin": "close", "still open": "open"}
_UNCOMPARED_HEADERS = {"x-request-id", "process-start-time-unix"}  # A launch flag's, and a time.


def both(llmsim, name):
    recording = Recording(name)
    got, wanted = replay(llmsim, recording), recording.response
    filler_after = None
    tokens = recording.generated.get("tokens") or recording.generated.get("text") or ()
    if isinstance(body := recording.request.get("body"), dict) and body.get("ignore_eos") and EOS in tokens:
        filler_after = "".join(tokens[: tokens.index(EOS)]).replace("<think>", "").split("</think>")[-1]
    headers = {key.lower(): value for key, value in wanted["headers"] or ()}
    ours = (got.status, got.headers.get("content-type"), got.ended, got.body.decode(), recording.context())
    theirs = (
        wanted["status"],
        headers.get("content-type"),
        _ENDINGS[wanted["ended"]],
        wanted["body"] or "",
        CONTEXT,
    )
    return (
        [*comparable(*ours, filler_after), sorted({*got.headers} - _UNCOMPARED_HEADERS)],
        [*comparable(*theirs, filler_after), sorted({*headers} - _UNCOMPARED_HEADERS)],
    )


@pytest.mark.llmsim(strict=False)
@pytest.mark.parametrize("name", names())
def test_recording(llmsim, name):
    ours, theirs = both(llmsim, name)
    if name in EXCEPTIONS:
        assert ours != theirs, "it matches now: take it out of docs/conformance.md"
    else:
        assert ours == theirs


def test_the_page_has_the_true_figures():
    total, matching = len(names()), len(names()) - len(EXCEPTIONS)
    assert set(EXCEPTIONS) <= set(names())
    assert f"{matching} of {total}" in PAGE
    assert matching / total >= 0.9


def test_core_recordings_differ_only_by_a_race_a_flag_or_a_release():
    core = r"/(chat|completions)_.*(stop|length|ignore_eos|reasoning|tool|pause_abort)"
    reasons = {reason for name, reason in EXCEPTIONS.items() if re.search(core, name)}
    assert reasons <= {"Race", "Launch flag", "Older release"}
