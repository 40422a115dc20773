"""`llmsim list`."""

import json
import shutil
import sys
from itertools import groupby
from textwrap import shorten

import click

from llmsim.jsonio import Json
from llmsim.pipeline.examples import example_of
from llmsim.scenario.library import bundled, tagged
from llmsim.values import as_data

_LISTED_KEYS = ("description", "symptom", "tags", "source", "edition", "dialect")


@click.command("list")
@click.option(
    "--tag",
    "tags",
    multiple=True,
    metavar="TAG",
    help="List only those with this tag, such as tools or broken. Repeat it to require several.",
)
@click.option(
    "--json",
    "as_json",
    is_flag=True,
    help="Print JSON, which adds each one's symptom, source and example request.",
)
def command(tags: tuple[str, ...], as_json: bool) -> None:
    """List the bundled scenarios, by kind.

    In a `valid` scenario the server keeps to the rules, and a client must cope. In a `broken` one something
    goes wrong, and a client must notice. One that `hangs` never ends by itself. A name from this list works
    wherever a scenario file does.
    """
    try:
        names = sorted(tagged(tags), key=_kind)
    except ValueError as error:
        raise click.UsageError(str(error)) from None
    if not names:
        raise click.UsageError(f"no scenario has all of the tags {', '.join(tags)}")
    if as_json:
        click.echo(json.dumps([*map(_as_json, names)], indent=2))
        return
    name_width = max(map(len, names)) + 2
    room = max(30, shutil.get_terminal_size().columns - name_width - 10) if sys.stdout.isatty() else 1000
    for index, (kind, group) in enumerate(groupby(names, _kind)):
        click.secho("\n" * bool(index) + kind, bold=True)
        for name in group:
            scenario = bundled(name)
            verdict = click.style(f"{scenario.tags[1]:<8}", "green" if "valid" in scenario.tags else "red")
            about = "".join(f"({tag}) " for tag in scenario.tags[2:]) + (scenario.description or "")
            click.echo(f"  {name:<{name_width}}{verdict}{shorten(about, room, placeholder='...')}")


def _kind(name: str) -> str:
    return bundled(name).tags[0]


def _as_json(name: str) -> Json:
    scenario = bundled(name)
    return {
        "name": name,
        **{key: getattr(scenario, key) for key in _LISTED_KEYS},
        "needs": as_data(scenario.needs),
        "example": example_of(scenario)._asdict(),
    }
