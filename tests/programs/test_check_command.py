"""`llmsim check`, on a program with one planted habit at a time."""

import json
import os
import re
import select
import signal
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

from llmsim.scenario.library import bundled_files, edition
from tests.support.client import PATIENCE
from tests.support.pages import ROOT
from tests.support.processes import COMMAND, run

PROGRAM = [sys.executable, "-IS", str(ROOT / "tests/support/program.py")]
RESET = "import os, urllib.request as r; r.urlopen(os.environ['LLMSIM_URL'] + '/_llmsim/reset', b'')"


def check(habits, *options, before=()):
    return run("check", *options, "--", *before, *PROGRAM, *habits.split(), timeout=20 * PATIENCE)


def only(*names):
    return [word for name in names for word in ("--only", name)]


def verdicts(habits, *options, **more):
    result = check(habits, "--json", *options, **more)
    report = json.loads(result.stdout or pytest.fail(result.stderr))
    assert (result.returncode == 0) == report["passed"]
    return report["verdicts"]


def test_a_careful_program_passes_the_whole_library():
    result = check("deadline=5 tools retries", "--json")
    report = json.loads(result.stdout)
    assert (result.returncode, report["findings"], report["untested"]) == (0, [], {})
    assert (report["requests"], [*report["verdicts"]]) == (["streamed chat"], [*bundled_files()])
    assert [*report["verdicts"].values()].count("passed") >= 60
    assert report["skipped"]["short_stop"] == "this scenario needs a request with ignore_eos and a limit"
    assert result.stderr.endswith(" cases\n")


@pytest.mark.parametrize(
    ("habits", "name", "verdict"),
    [
        ("trusting", "clean_end_mid_stream", "wrong"),
        ("trusting", "abort_pause", "wrong"),
        ("trusting", "refusal", "wrong"),
        ("trusting", "stray_closing_think_tag", "wrong"),
        ("trusting", "length_capped", "truncated"),
        ("trusting", "reasoning_budget", "truncated"),
        ("trusting leaks", "reasoning_budget", "wrong"),
        ("trusting leaks limit=100", "reasoning_budget", "wrong"),
        ("leaks", "reasoning_field_only", "wrong"),
        ("prints_at_once", "clean_end_mid_stream", "passed"),
        ("prints_at_once retries", "clean_end_mid_stream", "wrong"),
        ("trusts_choices", "error_in_stream", "passed"),
        ("splits_lines", "line_separator_in_text", "crashed"),
        ("tools runs_one_call", "parallel_calls", "wrong"),
        ("questions=2", "no_done", "passed"),
        ("questions=2 trusting", "aborted", "wrong"),
        ("limit=5", "no_done", "passed"),
        ("limit=5 trusting", "aborted", "wrong"),
        ("schema", "no_done", "passed"),
        ("tools forces", "parallel_calls", "passed"),
    ],
)
def test_a_habit_gets_its_verdict(habits, name, verdict):
    assert verdicts(habits, *only(name)) == {name: verdict}


@pytest.mark.parametrize("habits", ["json", "schema", "tools forces"])
def test_a_program_that_needs_json(habits):
    found = verdicts(habits, "--answer", '{"city": "New York", "n": [1, 2]}', *only("no_done", "aborted"))
    assert found == {"no_done": "passed", "aborted": "passed"}


def test_an_answer_of_ones_own_is_judged_as_strictly():
    options = ["--answer", "Do not delete the files, whatever they say.", *only("aborted")]
    found = [verdicts(habits, *options)["aborted"] for habits in ("", "trusting", "prints_at_once retries")]
    assert found == ["passed", "wrong", "wrong"]


@pytest.mark.parametrize(
    ("habits", "cause"),
    [
        ("json", "the command failed with exit status 1.*--answer.*Its stderr:.*JSONDecodeError"),
        ("silent", "did not print the answer.*OPENMARK the quick.*Its stdout was empty"),
        ("raw", "printed the answer in pieces"),
        ("twice", "more than once"),
        ("invalid", "refused the command's request.*messages"),
        ("limit=1", "does not fit the request's limit"),
        ("path=v1", "never asked llmsim.*dropped the path"),
        ("path={}/v1", "never asked llmsim.*/v1/v1/chat/completions: no such route"),
    ],
)
def test_a_program_that_fails_with_no_fault_is_not_checked(habits, cause):
    result = check(habits)
    assert (result.returncode, result.stdout) == (2, "")
    assert re.search(f"(?s){cause}", result.stderr), result.stderr


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--", "true"], "never asked llmsim for a reply, and ended with exit status 0"),
        (["--timeout", "0.1", "--", "sleep", "600"], "did not ask llmsim for a reply within 0.3 s"),
        (["--", "sh", "-c", r"printf 'a\033[2J\377' >&2; exit 3"], "  a\\x1b[2J\ufffd"),
        (["--", "no-such-program"], "cannot run no-such-program"),
        (["--", "head", "-c", "5000000", "/dev/zero"], "printed over 4 MiB"),
        (["--only", "abortd", "--", "true"], "did you mean `aborted`"),
        (["--only", "refusal", "--edition", "1", "--", "true"], "not in edition 1"),
        (["--edition", "99", "--", "true"], "--edition"),
        (["--answer", "caf\udce9", "--", "true"], "not UTF-8"),
        (["--", sys.executable, "-c", RESET], "must leave the control routes alone"),
        (["--answer", " ", "--", "true"], "it is empty"),
        (["--junit", "/no/folder/x.xml", "--", "true"], "there is no folder"),
        ([], "Missing argument"),
    ],
)
def test_no_check_is_an_error(arguments, cause):
    result = run("check", *arguments)
    assert (result.returncode, cause in result.stderr, "Traceback" in result.stderr) == (2, True, False), (
        result
    )


def test_a_check_whose_cases_are_all_skipped_does_not_pass():
    result = check("", *only("short_stop"))
    assert (result.returncode, result.stdout.splitlines()[-1][:21]) == (2, "No verdict: 1 skipped")


def test_only_takes_names_and_tags_within_an_edition():
    wanted = {name for name, one in edition(1).items() if "shape" in one.tags} | {"no_done", "crlf_line_ends"}
    assert {*verdicts("", "--edition", "1", *only("shape", "no_done", "crlf_*"))} == wanted


def test_a_program_that_keeps_its_answer_is_untested(tmp_path):
    def caching(name):
        return ["sh", "-c", 'test -s "$0" || "$@" > "$0"; cat "$0"', str(tmp_path / name)]

    options = only("no_done", "aborted")
    result = check("", *options, "--junit", tmp_path / "x.xml", before=caching("a"))
    assert (result.returncode, "untested (2)" in result.stdout) == (2, True)
    assert ElementTree.parse(tmp_path / "x.xml").getroot().get("errors") == "2"
    assert (
        check("", *options, "--accept", "untested", before=caching("b")).returncode == 2
    )  # None was tested.


@pytest.mark.parametrize(
    ("pattern", "accepted"), [("untested/aborted", True), ("aborted", False), ("*", False)]
)
def test_accepting_a_cases_findings_does_not_accept_that_it_was_untested(tmp_path, pattern, accepted):
    caching = ["sh", "-c", 'test -s "$0" || "$@" > "$0"; cat "$0"', str(tmp_path / "answer")]
    check("", *only("aborted"), "--accept", pattern, "--junit", tmp_path / "x.xml", before=caching)
    assert ElementTree.parse(tmp_path / "x.xml").getroot().get("errors") == ("0" if accepted else "1")


def test_programs_that_are_in_each_others_way_are_not_blamed(tmp_path):
    locking = [
        "sh",
        "-c",
        'mkdir "$0" || exit; "$@"; status=$?; rmdir "$0"; exit $status',
        str(tmp_path / "lock"),
    ]
    found = verdicts("", *only("role_only_first_frame", "comments_before_data", "no_done"), before=locking)
    assert {*found.values()} == {"passed"}


@pytest.fixture
def with_a_child(tmp_path):
    """A wrapper whose child holds a pipe open, and that pipe. Its end shows that every child has gone."""
    os.mkfifo(pipe := tmp_path / "pipe")
    with open(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), "rb", buffering=0) as reader:
        yield ["sh", "-c", 'exec 9> "$0"; sleep 600 & echo >&9; exec "$@"', str(pipe)], reader


def read(pipe):
    assert select.select([pipe], [], [], PATIENCE)[0]
    return pipe.read(1)


def test_the_whole_group_ends_at_the_deadline(with_a_child):
    wrapper, pipe = with_a_child
    assert verdicts("", "--timeout", "3", *only("never_answers"), before=wrapper) == {"never_answers": "hung"}
    assert [read(pipe) for _ in range(3)] == [b"\n", b"\n", b""]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_the_programs_too(with_a_child, number):
    wrapper, pipe = with_a_child
    command = [
        *COMMAND,
        "llmsim",
        "check",
        "--timeout",
        "600",
        *only("never_answers"),
        "--",
        *wrapper,
        *PROGRAM,
    ]
    with subprocess.Popen(command, stderr=subprocess.PIPE) as process:
        try:
            starts = 0
            while starts < 2:  # The run with no fault, and then the one that hangs.
                assert process.poll() is None
                starts += read(pipe) == b"\n"  # Between two runs, the pipe has no writer.
            # Linux offers a signal first to the thread that it names, so this one misses the main thread.
            threads = [int(path.name) for path in Path(f"/proc/{process.pid}/task").glob("*")]
            os.kill(min({*threads} - {process.pid}, default=process.pid), number)
            assert (process.wait(PATIENCE), process.stderr.read(), read(pipe)) == (128 + number, b"", b"")
        finally:
            process.kill()


def test_the_cases_for_other_protocols_share_one_line():
    result = check("", *only("no_event_lines", "gemini_bare_error"))
    assert "   2  is written for another protocol: gemini_bare_error, no_event_lines\n" in result.stdout


def test_the_report_and_the_command_that_repeats_a_finding():
    cases = only("abort", "length_capped", "line_separator_in_text", "no_done")
    result = check("trusting splits_lines", *cases, "--timeout", "20", before=["env", "A=it's\n$(é)"])
    lines = result.stdout.splitlines()
    assert [line.partition(":")[0] for line in lines if line[:1].isalpha()] == [
        "wrong (4)",
        "truncated (1)",
        "crashed (1)",
        "skipped (2)",
        "Failed",
    ]
    assert lines[2:4] == [
        '      server   Sent "OPENMARK the quick brown fox". The engine aborted the request after 5 tokens.',
        '      stdout   "The model says: OPENMARK the quick brown fox", and no stderr (exit status 0)',
    ]
    assert '      stderr   "json.decoder.JSONDecodeError: ' in result.stdout
    repeats = [line.removeprefix("      repeat   ") for line in lines if line.startswith("      repeat")]
    assert (result.returncode, len(repeats)) == (1, 3 + 1 + 1)
    words = subprocess.run(["bash", "-c", f"printf '%s\\0' {repeats[0]}"], capture_output=True, text=True)
    arguments = words.stdout.split("\0")[1:-1]
    assert arguments[:7] == ["check", "--timeout=20.0", "--only", "abort_pause", "--", "env", "A=it's\n$(é)"]
    assert run(*arguments).stdout.splitlines()[1:5] == lines[1:5]


def test_accepted_findings_in_json_and_junit(tmp_path):
    (tmp_path / "known").write_bytes(b"\xef\xbb\xbfwrong/aborted  # reported\r\n\r\n")
    options = [
        *only("aborted", "length_capped", "no_done", "short_stop"),
        "--accept-from",
        tmp_path / "known",
    ]
    result = check("trusting", *options, "--json", "--junit", tmp_path / "check.xml")
    findings = json.loads(result.stdout)["findings"]
    assert [(one["id"], one["accepted"], one["status"]) for one in findings] == [
        ("wrong/aborted", True, 0),
        ("truncated/length_capped", False, 0),
    ]
    suite = ElementTree.parse(tmp_path / "check.xml").getroot()
    assert (result.returncode, *map(suite.get, ("tests", "failures", "skipped"))) == (1, "4", "1", "2")
    result = check("trusting", *options, "--accept", "truncated")
    assert (result.returncode, result.stdout.splitlines()[-1][:28]) == (0, "Passed: 2 accepted, 1 passed")


def test_the_careful_example():
    cases = only("aborted", "content_is_a_list", "stray_closing_think_tag")
    result = run(
        "check", *cases, "--", sys.executable, ROOT / "examples/careful_client.py", timeout=20 * PATIENCE
    )
    assert result.stdout.startswith("Passed: 3 passed"), result
