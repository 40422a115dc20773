"""What the commands that give a verdict have in common: `check` and `audit`."""

import sys
from collections.abc import Iterable
from difflib import get_close_matches
from pathlib import Path
from typing import BinaryIO

import click

from llmsim.jsonio import printable
from llmsim.scenario.loading import decode
from llmsim.scenario.nodes import Unreadable

SECONDS = click.FloatRange(0, 3600, min_open=True)


class NoVerdict(click.ClickException):
    """Neither a pass nor a finding."""

    exit_code = 2

    def __init__(self, message: str) -> None:
        super().__init__("\n".join(map(printable, message.split("\n"))))


def _patterns(ctx: click.Context, param: click.Parameter, file: BinaryIO | None) -> list[str]:
    try:
        lines = [] if file is None else decode(file.read()).splitlines()
    except Unreadable as error:
        raise click.BadParameter(error.mistake.message) from None
    return [pattern for line in lines if (pattern := line.partition("#")[0].strip())]


def _in_a_folder(ctx: click.Context, param: click.Parameter, path: Path | None) -> Path | None:
    if path is not None and not path.parent.is_dir():
        raise NoVerdict(f"cannot write {path}: there is no folder {path.parent}")
    return path


ACCEPT_FROM = click.option(
    "--accept-from",
    type=click.File("rb"),
    callback=_patterns,
    metavar="FILE",
    help="Read patterns for --accept from this file, one to a line.",
)
JSON = click.option("--json", "as_json", is_flag=True, help="Print the report as JSON.")
JUNIT = click.option(
    "--junit",
    type=click.Path(dir_okay=False, path_type=Path),
    callback=_in_a_folder,
    help="Also write the report to this file, as JUnit XML.",
)


def write_junit(path: Path, xml: bytes) -> None:
    try:
        path.write_bytes(xml)
    except OSError as error:
        raise NoVerdict(f"cannot write {path}: {error.strerror}") from None


def note_unused(patterns: Iterable[str], kinds: Iterable[str]) -> None:
    """`patterns` were accepted, and no finding matches them."""
    for pattern in patterns:
        close = get_close_matches(pattern.partition("/")[0], kinds, n=1)
        hint = f" Did you mean {close[0]}?" if close and not pattern.startswith(close[0]) else ""
        click.echo(printable(f"No finding matches the accepted {pattern}.{hint}"), err=True)


def show_progress(done: int, total: int) -> None:
    if sys.stderr.isatty():
        click.echo(f"{done} of {total} cases\r" if done < total else "\x1b[K", nl=False, err=True)
    elif done * 5 // total > (done - 1) * 5 // total:
        click.echo(f"{done} of {total} cases", err=True)
