"""`llmsim record`."""

import asyncio
import socket
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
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
from llmsim.recording.files import RecordingFile
from llmsim.recording.relay import relay
from llmsim.recording.writer import RecordedRule
from llmsim.server.clock import run_command
from llmsim.server.transport.port import Port
from llmsim.server.workers import SWITCH_INTERVAL

_SAVERS = 4  # Threads. A short exchange passes long ones, unless there are as many of them.


@click.command("record")
@click.option(
    "--upstream", required=True, metavar="URL", callback=options.target, help="The real server's URL."
)
@click.option(
    "--out",
    required=True,
    type=click.Path(dir_okay=False, path_type=Path),
    help="The scenario file to write.",
)
@click.option(
    "--host", default="127.0.0.1", show_default=True, metavar="ADDRESS", help="The address to listen on."
)
@click.option(
    "--port",
    default=8000,
    show_default=True,
    type=click.IntRange(0, 65535),
    metavar="PORT",
    help="The port to listen on. 0 picks a free one.",
)
@options.AS_SCRIPT
@options.TIMING
@options.FORCE
def command(
    upstream: Target, out: Path, host: str, port: int, as_script: bool, timing: bool, force: bool
) -> None:
    """Record a real server's replies as a scenario.

    Point your client at http://HOST:PORT in place of the real server. llmsim passes each request on, and
    saves it with its reply, until it is interrupted. `llmsim serve --scenario FILE` then replays them.

    \b
    Example:
      llmsim record --upstream http://127.0.0.1:30000 --out real.yaml
    """
    options.check_writable(out, force)
    keeper, sock = _Keeper(out, timing, as_script), listen(host, port)
    if _is_own_address(upstream, sock):
        sock.close()
        raise click.ClickException(
            f"{upstream.url} is the recorder's own address. Give --upstream the real server's, "
            "and the recorder another --port."
        )
    sys.setswitchinterval(SWITCH_INTERVAL)
    with log_to_stderr(quiet=True), suppress(KeyboardInterrupt):
        run_command(_record(upstream, sock, keeper))
    if keeper.failure is not None:
        raise click.ClickException(f"the last exchanges were not saved: {keeper.failure.strerror}")
    if not keeper.file.recording.count:
        click.echo(f"No exchange was recorded, so {out} was not written.", err=True)


def _is_own_address(upstream: Target, sock: socket.socket) -> bool:
    """The plain cases. The relay notices any other way back, such as through a proxy."""
    host, port = sock.getsockname()[:2]
    own = {host, "localhost", "127.0.0.1"} if host in ("127.0.0.1", "0.0.0.0", "::") else {host}
    return upstream.port == port and upstream.host in own


async def _record(upstream: Target, sock: socket.socket, keeper: "_Keeper") -> None:
    stop = stop_signal()
    async with Port(partial(relay, upstream, keeper.keep), sock) as port:
        click.echo(f"llmsim is recording on {port.url}, from {upstream.url} into {keeper.file.path}")
        await stop.wait()


class _Keeper:
    """Saves each exchange on another thread, and says so in a line."""

    def __init__(self, out: Path, timed: bool, as_script: bool) -> None:
        self._notes: list[str] = []
        self.file = RecordingFile(out, timed, self._notes.append, as_script)
        self.failure: OSError | None = None
        self._savers = ThreadPoolExecutor(_SAVERS, "llmsim saver")
        self._writing = threading.Lock()
        self._last = 0  # The number of the exchange that ended last.

    async def keep(self, capture: Capture) -> None:
        """It ends only when the exchange is saved, even if it is cancelled. So the command does too."""
        number = self._last = self._last + 1
        saving = asyncio.wrap_future(self._savers.submit(self._save, number, capture))
        try:
            await asyncio.wait([saving])
        finally:
            while not saving.done():
                with suppress(asyncio.CancelledError):
                    await asyncio.wait([saving])
            if not saving.result() and self._last == number:
                self._last -= 1

    def _save(self, number: int, capture: Capture) -> bool:
        rule = self.file.recording.prepare(number, capture)
        with self._writing:
            return self._write(rule)

    def _write(self, rule: RecordedRule) -> bool:
        asked, received, file = rule.capture.asked, rule.capture.received, self.file
        assert asked is not None
        is_kept = True
        try:
            is_kept, self.failure = file.take(rule), None
        except OSError as error:  # The next exchange tries again, with this one too.
            self.failure, outcome = error, f"NOT SAVED: {error.strerror}"
        else:
            outcome = f"saved in {file.path}" + (
                "" if file.recording.fits else ", which is too large to load"
            )
        path = file.recording.masked(asked.path)
        facts = f"{asked.method} {path} -> {received.status}, ended {received.ended}"
        line = f"#{rule.number} {facts}, {outcome}" if is_kept else f"{facts}, NOT SAVED"
        click.echo(printable(f"{line}. {' '.join(self._notes)}" if self._notes else line), err=True)
        self._notes.clear()
        return is_kept
