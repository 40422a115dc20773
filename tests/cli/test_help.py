"""What a newcomer is told."""

import os
import re
import shlex
import subprocess

import click

from llmsim.cli import main
from llmsim.scenario.library import resolve
from tests.support.processes import COMMAND, run

_CONTEXT = click.Context(main)
COMMANDS = {name: main.get_command(_CONTEXT, name) for name in main.list_commands(_CONTEXT)}


def test_every_option_is_explained():
    options = [(name, one) for name, command in COMMANDS.items() for one in command.params]
    assert [(name, one.name) for name, one in options if isinstance(one, click.Option) and not one.help] == []


def test_no_summary_of_a_command_is_cut_short():
    listed = run("--help", env={"COLUMNS": "80"}).stdout.partition("Commands:\n")[2].splitlines()
    assert [line.split()[0] for line in listed if not line.endswith("...")] == [*COMMANDS]


def test_the_examples_are_accepted(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "cassette.yaml").touch()
    helps = "\n".join(command.help.partition("Example")[2] for command in [main, *COMMANDS.values()])
    examples = re.findall(r"^ +llmsim (.*)", helps, re.MULTILINE)
    assert len(examples) >= 10
    for name, *arguments in map(shlex.split, examples):
        with COMMANDS[name].make_context(name, arguments) as parsed:
            resolve(parsed.params.get("scenario") or parsed.params.get("name"))


def test_serve_tells_a_terminal_where_the_api_and_the_journal_are():
    screen, terminal = os.openpty()
    command = [*COMMAND, "llmsim", "serve", "--port", "0"]
    with (
        open(screen) as shown,
        subprocess.Popen(command, stdout=subprocess.PIPE, stderr=terminal, text=True) as server,
    ):
        os.close(terminal)
        url = server.stdout.readline().split()[-1]
        server.terminate()
        assert [shown.readline().split()[-1] for _ in range(2)] == [f"{url}/v1", f"{url}/_llmsim/"]
