"""`llmsim import`."""

from pathlib import Path
from typing import BinaryIO

import click

from llmsim.cli import options
from llmsim.jsonio import printable
from llmsim.recording.files import save
from llmsim.recording.importers import read_captures
from llmsim.recording.writer import Recording
from llmsim.scenario.loading import load_scenario


@click.command("import")
@click.argument("capture", type=click.File("rb"))
@click.option(
    "--out",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Write the scenario to this file instead of stdout.",
)
@options.AS_SCRIPT
@options.TIMING
@options.FORCE
def command(capture: BinaryIO, out: Path | None, as_script: bool, timing: bool, force: bool) -> None:
    """Turn saved traffic into a scenario.

    CAPTURE is a file, or - for stdin. It may be a VCR cassette, a browser's HAR file, curl's output, a saved
    response body or a log of a stream's chunks. llmsim tells which from its content.

    \b
    Example:
      llmsim import cassette.yaml --as-script --out real.yaml
    """
    if out is not None:
        options.check_writable(out, force)
    try:
        recording = _recording_of(capture.read(), as_script, timing)
        text = recording.text
        load_scenario(text.encode(), "the scenario")
        if out is None:
            click.echo(text.encode(), nl=False)
        else:
            save(out, text)
            _note(f"Exchanges saved in {out}: {recording.count}")
    except ValueError as error:
        raise click.ClickException(printable(f"{capture.name}: {error}")) from None
    except OSError as error:
        raise click.ClickException(f"{error.filename}: {error.strerror}") from None


def _recording_of(data: bytes, as_script: bool, timing: bool) -> Recording:
    recording, repairs = Recording(timing, _note, as_script), list[str]()
    try:
        captures = read_captures(data, repairs.append)
        if timing and not any(one.received.times or one.received.head_time for one in captures):
            raise ValueError("only a HAR file has times: leave out --timing")
        for one in captures:
            recording.add(one)
    finally:  # They may tell why a file is refused.
        for repair in repairs:
            _note(recording.masked(repair))
    if not recording.count:
        raise ValueError("every exchange in it is left out")
    return recording


def _note(text: str) -> None:
    click.echo(printable(text), err=True)
