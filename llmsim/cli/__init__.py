"""The `llmsim` command. Each subcommand's module loads only when it is called, which keeps `serve` quick."""

import gc
import io
import sys
from importlib import import_module
from typing import Any

import click

from llmsim import __version__
from llmsim.scenario.mistakes import ScenarioError

# A command is the function `command` of its module.
_MODULES = {
    "serve": "serve",
    "run": "run",
    "check": "check",
    "list": "catalogue",
    "show": "show",
    "validate": "validate",
    "schema": "schema",
    "audit": "audit",
    "record": "record",
    "import": "importing",
}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_MODULES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _MODULES:
            return None
        command: click.Command = import_module(f"llmsim.cli.{_MODULES[cmd_name]}").command
        return command

    def invoke(self, ctx: click.Context) -> Any:
        gc.set_threshold(100_000)  # Imports make many objects and no garbage.
        for stream in (sys.stdout, sys.stderr):  # A console that lacks a character must not end the command.
            if isinstance(stream, io.TextIOWrapper):
                stream.reconfigure(errors="backslashreplace")
        try:
            return super().invoke(ctx)
        except ScenarioError as error:
            click.echo(error, err=True)
            ctx.exit(1)


@click.group(
    cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110}
)
@click.version_option(__version__, prog_name="llmsim")
def main() -> None:
    """A scriptable fake LLM inference server for tests.

    A scenario is a script for the server: what the model says, and what goes wrong. It is a YAML or JSON
    file, or one of the bundled scenarios that `llmsim list` names. For a command's options, run
    `llmsim COMMAND --help`.

    \b
    Examples:
      llmsim show reset_mid_stream
      llmsim serve --scenario reset_mid_stream
      llmsim check -- python client.py
    """
