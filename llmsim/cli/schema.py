"""`llmsim schema`."""

import json

import click

from llmsim.scenario.json_schema import json_schema


@click.command("schema")
def command() -> None:
    """Print the JSON Schema of a scenario file, for editors.

    Save it to a file and name that in your editor's settings, to have keys completed and checked.
    """
    click.echo(json.dumps(json_schema(), indent=2))
