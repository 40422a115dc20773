"""`llmsim validate`."""

from pathlib import Path

import click

from llmsim.jsonio import printable
from llmsim.judging.idle_keys import idle_in_scenario
from llmsim.scenario.library import locate, scenario_files
from llmsim.scenario.loading import load_file
from llmsim.scenario.mistakes import ScenarioError


@click.command("validate")
@click.argument("files", nargs=-1, required=True, metavar="FILE...")
def command(files: tuple[str, ...]) -> None:
    """Look for mistakes in scenario files.

    Each FILE is a scenario, or a folder of them. The exit status is 1 if any has a mistake. A key that has
    no effect only gets a warning.
    """
    errors = []
    for given in files:
        try:
            paths = [*scenario_files(Path(given)).values()] if Path(given).is_dir() else [_file(given)]
        except ScenarioError as error:
            errors.append(error)
            continue
        for path in paths:
            try:
                for warning in idle_in_scenario(load_file(path)):
                    click.echo(printable(f"{path}: warning: {warning}"), err=True)
                click.echo(printable(f"{path}: ok"))
            except ScenarioError as error:
                errors.append(error)
    if errors:
        raise ScenarioError.of_lines([line for error in errors for line in error.lines])


def _file(given: str) -> Path:
    # A file that is missing must not pass because a bundled scenario has its name.
    return Path(given) if Path(given).suffix else locate(given)
