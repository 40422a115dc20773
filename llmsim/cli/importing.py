"""`llmsim import`."""

from functools import partial
from pathlib import Path
from typing import BinaryIO

import click

from llmsim.cli import options
from llmsim.jsonio import printable
from llmsim.recording.importers import read_captures
from llmsim.recording.writer import Recording, save
from llmsim.scenario.loading import load_scenario


@click.command("import", short_help="Turn saved traffic into a scenario.")
@click.argument("capture", type=click.File("rb"))
@click.option("--out", type=click.Path(dir_okay=False, path_type=Path), help="Write here, not to stdout.")
@options.TIMING
@options.FORCE
def command(capture: BinaryIO, out: Path | None, timing: bool, force: bool) -> None:
    """Turn a saved stream, `curl -i` output or a HAR file into a scenario."""
    if out is not None:
        options.check_writable(out, force)
    recording = Recording(timing)
    try:
        captures = read_captures(capture.read(), partial(click.echo, err=True))
        if timing and captures[0].asked is None:
            raise ValueError("only a HAR file has times: leave out --timing")
        for one in captures:
            recording.add(one)
        load_scenario(recording.text.encode(), "the scenario")
        if out is None:
            click.echo(recording.text.encode(), nl=False)
        else:
            save(out, recording.text)
            click.echo(f"Exchanges saved in {out}: {recording.count}", err=True)
    except ValueError as error:
        raise click.ClickException(printable(f"{capture.name}: {error}")) from None
    except OSError as error:
        raise click.ClickException(f"{error.filename}: {error.strerror}") from None
