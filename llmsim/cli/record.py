"""`llmsim record`."""

import asyncio
import socket
from contextlib import suppress
from functools import partial
from pathlib import Path

import click

from llmsim.cli import options
from llmsim.cli.listening import listen, stop_signal
from llmsim.cli.logs import log_to_stderr
from llmsim.client.connection import Target
from llmsim.jsonio import printable
from llmsim.recording.capture import Capture
from llmsim.recording.relay import relay
from llmsim.recording.writer import RecordingFile
from llmsim.server.transport.port import Port


@click.command("record")
@click.option("--upstream", required=True, metavar="URL", callback=options.target, help="The real server.")
@click.option(
    "--out", required=True, type=click.Path(dir_okay=False, path_type=Path), help="The scenario to write."
)
@click.option("--host", default="127.0.0.1", show_default=True)
@click.option(
    "--port", default=8000, show_default=True, type=click.IntRange(0, 65535), help="0 picks a free one."
)
@options.TIMING
@options.FORCE
def command(upstream: Target, out: Path, host: str, port: int, timing: bool, force: bool) -> None:
    """Relay to a real server, and save each exchange as a rule."""
    options.check_writable(out, force)
    file, sock = RecordingFile(out, timing), listen(host, port)
    unsaved: list[OSError] = []
    with log_to_stderr(quiet=True), suppress(KeyboardInterrupt):
        asyncio.run(_record(upstream, sock, file, unsaved))
    if unsaved:
        raise click.ClickException(f"the last exchanges were not saved: {unsaved[0].strerror}")
    if not file.recording.count:
        click.echo(f"No request came, so {out} was not written.", err=True)


async def _record(upstream: Target, sock: socket.socket, file: RecordingFile, unsaved: list[OSError]) -> None:
    stop = stop_signal()
    async with Port(partial(relay, upstream, partial(_keep, file, unsaved)), sock) as port:
        click.echo(f"llmsim is recording on {port.url}, from {upstream.url} into {file.path}")
        await stop.wait()


def _keep(file: RecordingFile, unsaved: list[OSError], capture: Capture) -> None:
    assert capture.asked is not None
    try:
        file.add(capture)
    except OSError as error:  # The next exchange tries again, with this one too.
        unsaved[:], outcome = [error], f"NOT SAVED: {error.strerror}"
    else:
        unsaved.clear()
        outcome = f"saved in {file.path}" + ("" if file.recording.fits else ", which is too large to load")
    path = file.recording.secrets.masked(capture.asked.target.partition("?")[0])
    facts = f"{capture.asked.method} {path} -> {capture.received.status}, ended {capture.received.ended}"
    click.echo(printable(f"#{file.recording.count} {facts}, {outcome}"), err=True)
