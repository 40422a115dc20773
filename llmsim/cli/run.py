"""`llmsim run`."""

import json
from pathlib import Path

import click

from llmsim.cli import options
from llmsim.cli.logs import log_to_stderr
from llmsim.cli.tls import TlsOptions, tls_options
from llmsim.jsonio import printable
from llmsim.programs.environment import environment_of
from llmsim.programs.foreground import exit_with, run_in_foreground
from llmsim.server.transport.file_limit import raise_file_limit
from llmsim.testing.remote import RemoteSimulator
from llmsim.testing.simulator import Simulator
from llmsim.testing.trust import remove_files

_CANNOT_RUN, _NOT_FOUND = 126, 127  # As in a shell.


@click.command("run", context_settings={"allow_interspersed_args": False})
@click.option(
    "--scenario",
    metavar="FILE|NAME",
    help="A scenario file, or a bundled scenario's name, for the server to start with.",
)
@click.option(
    "--save-journal",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Write the record of requests and replies to this file as JSON, however the command ends.",
)
@click.option("--no-verify", is_flag=True, help="Always exit with the command's own status.")
@options.CLIENTS
@tls_options
@options.PROGRAM
def command(
    program: tuple[str, ...],
    scenario: str | None,
    save_journal: Path | None,
    no_verify: bool,
    clients: tuple[str, ...] | None,
    tls: TlsOptions,
) -> None:
    """Run a command with a server of its own.

    The command gets the server's URL in LLMSIM_URL, and variables such as OPENAI_BASE_URL that point the
    usual SDKs there. The server stops when the command ends.

    The exit status is the command's. But it is 1 if the command succeeded without testing what was scripted:
    a request went to a wrong path or matched no rule, or a scripted failure never happened.

    \b
    Example:
      llmsim run --scenario rate_limited -- npm test
    """
    if save_journal is not None:
        options.check_writable(save_journal, force=True)
    with log_to_stderr(quiet=True), Simulator(scenario, tls=tls.certificate() or False) as server:
        environment = environment_of(server, clients, server._dialect())
        try:
            # The limit is raised once the program has started, so that it does not inherit it.
            status = run_in_foreground(program, environment, started=raise_file_limit)
        except OSError as error:
            _say(f"cannot run {program[0]}: {error.strerror}")
            exit_with(_NOT_FOUND if isinstance(error, FileNotFoundError) else _CANNOT_RUN)
        server.up()  # Its port may refuse, and the spaces are read through that.
        spaces = _spaces(server)
        if status == 0 and not server.connections:
            _say("warning: the command never called llmsim")
        for note in _tls_notes(spaces) if status != 0 or no_verify else ():
            _say(f"warning: {note}")
        if status == 0 and not no_verify and False in [_verify(*space) for space in spaces.items()]:
            _say("if that is meant, add --no-verify")
            status = 1
        if save_journal is not None and not _save(spaces, save_journal):
            status = status or 1
    remove_files()  # An exit by a signal would leave them.
    exit_with(status)


def _spaces(server: Simulator) -> dict[str, RemoteSimulator]:
    """By name. The root's is empty."""
    root, names = RemoteSimulator._of(server), server._call("GET", "/_llmsim/spaces")["spaces"]
    return {name: root._space(name) if name else root for name in names}


def _tls_notes(spaces: dict[str, RemoteSimulator]) -> set[str]:
    """What the command itself may report only as a connection error."""
    return {
        note
        for one in spaces.values()
        for note in one._call("GET", "/_llmsim/case")["strays"]
        if "TLS" in note
    }


def _verify(name: str, space: RemoteSimulator) -> bool:
    where = name and f"in the space {name}, "
    try:
        report = space._call("GET", "/_llmsim/verify")
    except AssertionError as error:
        _say(f"the command succeeded, but {where}{str(error).removeprefix('llmsim: ')}")
        return False
    for warning in report.get("warnings", ()):
        _say(f"warning: {where}{warning}")
    return True


def _save(spaces: dict[str, RemoteSimulator], path: Path) -> bool:
    journals = {name: space._call("GET", "/_llmsim/journal") for name, space in spaces.items()}
    try:
        path.write_text(json.dumps(journals.pop("") | {"spaces": journals}, indent=2) + "\n", "utf-8")
    except OSError as error:
        _say(f"cannot write {path}: {error.strerror}")
        return False
    return True


def _say(text: str) -> None:
    click.echo("\n".join(map(printable, f"llmsim: {text}".split("\n"))), err=True)
