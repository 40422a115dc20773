"""Options that several commands take."""

import os
from pathlib import Path

import click

from llmsim.client.connection import Target
from llmsim.dialects.clients import named_clients

AS_SCRIPT = click.option(
    "--as-script",
    is_flag=True,
    help="Save what the model said instead of the exact bytes. Such a scenario is "
    "shorter, serves any API, and follows each request's token limit.",
)
FORCE = click.option("--force", is_flag=True, help="Overwrite the --out file if it exists.")
PROGRAM = click.argument("program", nargs=-1, required=True, metavar="-- COMMAND...")
TIMING = click.option(
    "--timing", is_flag=True, help="Keep the recorded delays. Without this, replies come at once."
)


def target(ctx: click.Context, param: click.Parameter, url: str) -> Target:
    try:
        return Target(url)
    except ValueError as error:
        raise click.BadParameter(str(error)) from None


def _clients(ctx: click.Context, param: click.Parameter, names: str | None) -> tuple[str, ...] | None:
    try:
        return None if names is None else named_clients([names])
    except ValueError as error:
        raise click.BadParameter(str(error)) from None


CLIENTS = click.option(
    "--clients",
    metavar="NAMES",
    callback=_clients,
    help="Which clients to point at llmsim besides OpenAI's and Anthropic's, with commas between them: "
    "gemini, vertex, bedrock, ollama, azure, or none. The default is all but vertex.",
)


def check_writable(path: Path, force: bool) -> None:
    """Refuse now, before there is anything to lose."""
    if path.is_file() and not force:
        raise click.ClickException(f"{path} exists. Name another file, or add --force to overwrite it.")
    if not path.parent.is_dir():
        raise click.ClickException(f"cannot write {path}: there is no folder {path.parent}")
    if not os.access(path if path.exists() else path.parent, os.W_OK):
        raise click.ClickException(f"cannot write {path}: permission denied")
