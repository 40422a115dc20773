"""`llmsim list`."""

import click

from llmsim.scenario.library import bundled, bundled_files
from llmsim.values import suggest


@click.command("list")
@click.option(
    "--tag", "tags", multiple=True, metavar="TAG", help="Only those with this tag. Can be repeated."
)
def command(tags: tuple[str, ...]) -> None:
    """List the bundled scenarios."""
    scenarios = {name: bundled(name) for name in bundled_files()}
    known = sorted({tag for scenario in scenarios.values() for tag in scenario.tags})
    for tag in tags:
        if tag not in known:
            raise click.UsageError(f"no scenario has the tag {tag!r}: {suggest(tag, known)}")
    for name, scenario in scenarios.items():
        if set(tags) <= set(scenario.tags):
            click.echo(f"{name:<32}{scenario.description}")
