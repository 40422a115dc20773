"""`llmsim run`."""

import json
import os
import pty
import select
import signal
import socket
import subprocess
import sys
from contextlib import contextmanager, suppress

import pytest

from tests.support.client import PATIENCE
from tests.support.pages import ROOT
from tests.support.processes import COMMAND, run

PROGRAM = [sys.executable, "-IS", ROOT / "tests/support/program.py"]
RUN = [*COMMAND, "llmsim", "run", "--"]
# It prints a zero when it is ready, then each signal's number as a byte. SIGUSR1 ends it.
LISTENER = """
import os, signal
numbers = {signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT, signal.SIGUSR1}
signal.pthread_sigmask(signal.SIG_BLOCK, numbers)
os.write(1, bytes([0]))
while (number := signal.sigwait(numbers)) != signal.SIGUSR1:
    os.write(1, bytes([number]))
raise SystemExit(7)
"""
TAKE_TERMINAL = """
import fcntl, os, sys, termios
fcntl.ioctl(0, termios.TIOCSCTTY)
os.execv(sys.argv[1], sys.argv[1:])
"""


def test_input_output_and_status_pass_through():
    script = "cat; printf 'oh\\377' >&2; exit 42"
    done = subprocess.run(
        [*RUN, "sh", "-c", script], input=b"\0\xff\r\n", capture_output=True, timeout=PATIENCE
    )
    assert (done.returncode, done.stdout, done.stderr) == (42, b"\0\xff\r\n", b"oh\xff")


def test_the_command_has_the_variables_and_the_server_ends_with_it():
    outer = {"OPENAI_API_KEY": "real", "ANTHROPIC_AUTH_TOKEN": "real", "MINE": "kept"}
    result = run("run", sys.executable, "-c", "import json, os; print(json.dumps({**os.environ}))", env=outer)
    env = json.loads(result.stdout)
    assert (env["OPENAI_BASE_URL"], env["ANTHROPIC_BASE_URL"]) == (
        env["LLMSIM_URL"] + "/v1",
        env["LLMSIM_URL"],
    )
    assert [env.get(name) for name in outer] == ["llmsim-dummy-key", None, "kept"]
    assert (result.returncode, result.stderr) == (0, "llmsim: warning: the command never called llmsim\n")
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(env["LLMSIM_URL"].removeprefix("http://").split(":"))


@pytest.mark.parametrize(("habits", "status"), [(["trusting"], 0), ([], 1)])
def test_a_scenario_is_served_and_its_journal_saved(tmp_path, habits, status):
    saved = tmp_path / "journal.json"
    result = run("run", "--scenario", "aborted", "--save-journal", saved, "--", *PROGRAM, *habits)
    assert (result.returncode, "llmsim:" in result.stderr) == (status, False)
    assert result.stdout == "The model says: The quick brown fox jumps\n" * (not status)
    assert [one["truth"]["reason"] for one in json.loads(saved.read_text())["exchanges"]] == ["abort"]


@pytest.mark.parametrize(
    ("options", "habit", "cause"),
    [
        (["--scenario", "aborted"], None, "scripts a failure (faults) and never answered"),
        ([], "path={}/v1", "/v1/v1/chat/completions: no such route"),
        ([], "path=s/rate_limited/v1", "in the space rate_limited, this would be a false green"),
    ],
)
def test_a_false_green_is_exit_1(options, habit, cause):
    command = ["true"] if habit is None else ["sh", "-c", '"$@" 2> /dev/null; true', "sh", *PROGRAM, habit]
    result = run("run", *options, "--", *command)
    assert (result.returncode, cause in result.stderr) == (1, True), result.stderr
    assert run("run", *options, "--no-verify", "--", *command).returncode == 0


def test_the_journals_of_spaces_are_saved_too(tmp_path):
    assert run("run", "--save-journal", tmp_path / "j", "--", *PROGRAM, "path=s/no_done/v1").returncode == 0
    saved = json.loads((tmp_path / "j").read_text())
    assert (saved["exchanges"], len(saved["spaces"]["no_done"]["exchanges"])) == ([], 1)


@pytest.mark.parametrize(
    ("arguments", "status", "cause"),
    [
        (["--", "no-such-program"], 127, "cannot run no-such-program"),
        (["--", "/dev/null"], 126, "cannot run /dev/null"),
        (["--scenario", "abortd", "--", "echo", "ran"], 1, "did you mean `aborted`"),
        (["--save-journal", "/no/folder/j", "--", "echo", "ran"], 1, "there is no folder"),
        ([], 2, "Missing argument"),
    ],
)
def test_what_cannot_run(arguments, status, cause):
    result = run("run", *arguments)
    assert (result.returncode, result.stdout, cause in result.stderr) == (status, "", True)


@pytest.mark.parametrize(("name", "status"), [("TERM", -15), ("INT", -2), ("KILL", 128 + 9)])
def test_a_command_that_a_signal_ended(name, status):
    assert run("run", "--", "sh", "-c", f"kill -{name} $$").returncode == status


@contextmanager
def listener(*before, stdin=subprocess.DEVNULL):
    """The listener under `llmsim run`, and a function that gives the next number that it prints."""

    def heard():
        assert select.select([process.stdout], [], [], PATIENCE)[0]
        return process.stdout.read(1)[0]

    command = [*before, *RUN, sys.executable, "-c", LISTENER]
    with subprocess.Popen(
        command, stdin=stdin, stdout=subprocess.PIPE, bufsize=0, start_new_session=True
    ) as process:
        try:
            assert heard() == 0
            yield process, heard
            process.send_signal(signal.SIGUSR1)
            assert process.wait(PATIENCE) == 7
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def test_signals_are_passed_on():
    with listener() as (process, heard):
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT):
            process.send_signal(number)
            assert heard() == number


def test_no_signal_is_lost_when_two_come_at_once():
    with listener() as (process, heard):
        for _ in range(2000):
            process.send_signal(signal.SIGHUP)
            process.send_signal(signal.SIGTERM)
            assert {heard(), heard()} == {signal.SIGHUP, signal.SIGTERM}


def test_what_a_terminal_sends_to_both_is_not_sent_again():
    keyboard, terminal = pty.openpty()
    with (
        open(keyboard, "wb", buffering=0) as keys,
        open(terminal) as stdin,
        listener(sys.executable, "-c", TAKE_TERMINAL, stdin=stdin) as (process, heard),
    ):
        process.send_signal(signal.SIGINT)  # This stands for the copy of Ctrl-C that llmsim gets.
        process.send_signal(signal.SIGTERM)
        assert heard() == signal.SIGTERM
        keys.write(b"\x03")
        assert heard() == signal.SIGINT
