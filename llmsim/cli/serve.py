"""`llmsim serve`."""

import asyncio
import os
import socket
import sys
from contextlib import suppress
from functools import partial

import click

from llmsim import limits
from llmsim.cli.listening import listen, stop_signal
from llmsim.cli.logs import log_to_stderr
from llmsim.cli.tls import TlsOptions, tls_options
from llmsim.cli.variables import OptionOrVariable
from llmsim.scenario.schema import DIALECT_NAMES, replica_name
from llmsim.server import collector, workers
from llmsim.server.certificates import Certificate
from llmsim.server.clock import run_command
from llmsim.server.hub import Hub
from llmsim.server.launch import Launch
from llmsim.server.listener import Listener

_option = partial(click.option, cls=OptionOrVariable)


def _replica(ctx: click.Context, param: click.Parameter, name: str | None) -> str | None:
    try:
        return None if name is None else replica_name(name)
    except ValueError as error:
        raise click.BadParameter(str(error)) from None


@click.command("serve")
@_option(
    "--scenario",
    metavar="FILE|DIR|NAME",
    help="A scenario file, a bundled scenario's name, or a folder. Each file of a folder is served under "
    "/s/NAME. Without a scenario, a request gets filler words, or the JSON that it asks for.",
)
@_option("--host", default="127.0.0.1", metavar="ADDRESS", help="The address to listen on.")
@_option(
    "--port",
    default=8000,
    type=click.IntRange(0, 65535),
    metavar="PORT",
    help="The port to listen on. 0 picks a free one.",
)
@_option(
    "--dialect",
    type=click.Choice(DIALECT_NAMES),
    help="The real server to imitate, whatever the scenario says.",
)
@_option(
    "--replica",
    callback=_replica,
    metavar="NAME",
    help="A name for this server among several. It then has response ids of its own.",
)
@_option("--watch", is_flag=True, help="Load the scenario again when its file changes.")
@_option(
    "--control-token",
    metavar="TOKEN",
    help="Let only those who send this in the header x-llmsim-token script the server or read its journal.",
)
@_option(
    "--journal",
    default=limits.JOURNAL_LENGTH,
    type=click.IntRange(0),
    metavar="N",
    help="How many requests the journal keeps.",
)
@_option("--quiet", is_flag=True, help="Do not log a line for each request.")
@tls_options
def command(
    scenario: str | None,
    host: str,
    port: int,
    dialect: str | None,
    replica: str | None,
    watch: bool,
    control_token: str | None,
    journal: int,
    quiet: bool,
    tls: TlsOptions,
) -> None:
    """Run the server until it is interrupted.

    Give an OpenAI client the base URL http://HOST:PORT/v1, and others http://HOST:PORT. Any API key will
    do, unless the scenario names one. The journal, which is the record of each request and its reply, is a
    web page at http://HOST:PORT/_llmsim/.

    \b
    Example:
      llmsim serve --scenario reset_mid_stream
    """
    if watch and not scenario:
        raise click.UsageError("--watch has nothing to watch: add --scenario")
    if control_token is not None and not control_token.strip():
        raise click.UsageError("--control-token is empty, which would leave the control routes open")
    launch = Launch(scenario)
    hub = Hub(*launch.load(), dialect=dialect, replica=replica, token=control_token, journal_length=journal)
    with tls.starting(host) as certificate:
        sock = listen(host, port)
    with log_to_stderr(quiet), suppress(KeyboardInterrupt):
        run_command(_serve(hub, sock, certificate, launch if watch else None))
    if workers.are_busy() or collector.has_met_much():
        os._exit(0)  # To free everything first, as Python does, could take seconds.


async def _serve(
    hub: Hub, sock: socket.socket, certificate: Certificate | None, watched: Launch | None
) -> None:
    stop = stop_signal()
    async with Listener(hub, sock, tls=certificate.context if certificate else None) as listener:
        collector.take_over()
        click.echo(f"llmsim is serving on {listener.url}")
        if sys.stderr.isatty():
            click.echo(
                f"The base URL for OpenAI's clients is {listener.url}/v1\n"
                f"The journal of requests is at {listener.url}/_llmsim/",
                err=True,
            )
        watching = None if watched is None else asyncio.create_task(watched.watch(hub))
        await stop.wait()
        if watching is not None:
            watching.cancel()
