"""`llmsim show`."""

import sys
from collections.abc import Iterator
from math import inf
from typing import BinaryIO

import click

from llmsim import jsonio
from llmsim.judging.wording import counted
from llmsim.pipeline.examples import changed, example_of
from llmsim.pipeline.offline import respond
from llmsim.pipeline.pacing import Pacer
from llmsim.pipeline.playback import Playback
from llmsim.pipeline.response import Response
from llmsim.protocols.building import Changes, ExampleRequest
from llmsim.protocols.registry import PROTOCOLS, recognise
from llmsim.scenario.library import resolve
from llmsim.scenario.loading import decode
from llmsim.scenario.nodes import Unreadable
from llmsim.scenario.schema import DIALECT_NAMES
from llmsim.wire.binary import BinaryFraming
from llmsim.wire.http import phrase
from llmsim.wire.routes import DEFAULT_PROTOCOL
from llmsim.wire.steps import AwaitRelease, End, Fired, Head, Pace, Wait, Write

_ENDLESS_SHOWN = 3
_BREAKS = {"close": "the connection is closed (FIN)", "reset": "the connection is reset (RST)"}


class _HeadLines(bytes):
    """The status line and the headers, which are no part of the body."""


@click.command("show")
@click.argument("name", metavar="SCENARIO")
@click.option(
    "--protocol",
    type=click.Choice([*PROTOCOLS]),
    help="The API to ask through. The default is that of the scenario's example or its dialect.",
)
@click.option(
    "--dialect",
    type=click.Choice(DIALECT_NAMES),
    help="The real server to imitate, whatever the scenario says.",
)
@click.option("--max-tokens", type=int, metavar="N", help="Limit the reply to this many tokens.")
@click.option(
    "--ignore-eos", is_flag=True, help="Ask the model to go on past its natural end, up to the limit."
)
@click.option("--unary", is_flag=True, help="Ask for the reply in one piece, and not as a stream.")
@click.option("--reused", is_flag=True, help="Ask on a connection that has served a request before.")
@click.option(
    "--request",
    type=click.File("rb"),
    metavar="FILE",
    help="Send the request in this JSON file: a body, or an object with `path` and `body`.",
)
@click.option("--headers", is_flag=True, help="Show the status and headers even if they are ordinary.")
@click.option("--raw", is_flag=True, help="Print a binary stream, such as Bedrock's, without decoding it.")
def command(
    name: str,
    protocol: str | None,
    dialect: str | None,
    max_tokens: int | None,
    ignore_eos: bool,
    unary: bool,
    reused: bool,
    request: BinaryIO | None,
    headers: bool,
    raw: bool,
) -> None:
    """Print the reply that a client would receive from a scenario.

    SCENARIO is a file or a bundled scenario's name. No server is started. The request is the scenario's
    `example`, or else a greeting, and the options change it.

    A line that starts with # marks a wait or a fault. A last line on stderr, `truth`, says how many tokens
    the model generated and why it stopped, whatever the client was told.

    \b
    Example:
      llmsim show reasoning_budget --max-tokens 4 --unary
    """
    scenario = resolve(name)
    if dialect is not None:
        scenario = scenario.model_copy(update={"dialect": dialect})
    example = example_of(scenario, protocol) if request is None else _read_request(request, protocol)
    changes = Changes(max_tokens=max_tokens, ignore_eos=ignore_eos or None, stream=False if unary else None)
    response = respond(scenario, *changed(example, changes), reused=reused)
    transcript = _transcript(response, headers)
    _print(transcript if raw else _decoded(transcript, response.playback))
    for choice in response.playback.choices:
        thinking = f", {choice.reasoning_tokens} of them reasoning" if choice.reasoning_tokens else ""
        click.echo(f"truth: {choice.reason} after {counted(choice.tokens, 'token')}{thinking}", err=True)
    for fault in response.playback.unfired:
        click.echo(jsonio.printable(f"warning: unfired fault {{{fault.summary}}}"), err=True)
    if not response.playback.call.http.reused and any(rule.when.reused for rule in scenario.rules):
        click.echo("note: this was a connection's first request. --reused shows a later one.", err=True)
    if response.refusal is not None and response.refusal.cause in ("unmatched", "path"):
        raise click.ClickException(jsonio.printable(response.note or response.refusal.message))


def _read_request(file: BinaryIO, protocol: str | None) -> ExampleRequest:
    try:
        body = jsonio.loads(decode(file.read()).encode())
    except (ValueError, Unreadable) as error:
        reason = error.mistake.message if isinstance(error, Unreadable) else error
        raise click.ClickException(f"{file.name} is not JSON: {reason}") from None
    if not isinstance(body, dict):
        raise click.ClickException(f"{file.name} is not a JSON object")
    if not isinstance(body.get("body"), dict):
        return ExampleRequest((PROTOCOLS[protocol] if protocol else recognise(body)).build().path, body)
    path = PROTOCOLS[protocol or DEFAULT_PROTOCOL].build().path
    return ExampleRequest(path if protocol else str(body.get("path", path)), body["body"])


def _transcript(response: Response, with_headers: bool) -> Iterator[bytes | str]:
    """The bytes, and as strings the notes between them."""
    reply, request = response.playback.reply, response.request
    prompt = 0 if request is None else request.longest_prompt
    pacer = (
        None
        if response.seed is None
        else Pacer(reply.timing, prompt, response.seed, others=lambda: 0, start=0)
    )
    now, beats, promised = 0.0, 0, 0
    for step in response.playback:
        if isinstance(step, Write):
            promised -= len(step.data)
            yield step.data
        elif isinstance(step, Head):
            promised = step.length
            if with_headers or step.status != 200 or reply.http.headers:
                lines = [f"HTTP/1.1 {step.status} {phrase(step.status)}", *map(": ".join, step.headers)]
                yield _HeadLines("\n".join([*lines, "\n"]).encode())
        elif isinstance(step, Pace) and pacer is not None:
            before, now = now, pacer.deadline(step.token)
            response.playback.reach(pacer.reached(step.token, now))
            if now > before:
                yield f"wait {_duration(now - before)}"
        elif isinstance(step, Fired):
            yield step.fault
        elif isinstance(step, AwaitRelease):
            yield f"held until `{step.name}` is released"
        elif isinstance(step, Wait):
            beats += step.endless
            if step.seconds == inf or beats > _ENDLESS_SHOWN:
                yield "wait forever" if step.seconds == inf else "and so on, forever"
                return
            yield f"wait {_duration(step.seconds)}"
        elif isinstance(step, End) and (step.how != "clean" or promised > 0):
            yield _BREAKS.get(step.how, _BREAKS["close"])


def _decoded(transcript: Iterator[bytes | str], playback: Playback) -> Iterator[bytes | str]:
    """With a line for each binary frame. One that is sent in pieces is shown when it is whole."""
    framing, protocol, pending = None, playback.call.protocol, b""
    for item in transcript:
        if framing is None and type(item) is bytes and item and protocol and not playback.reply.wire.gzip:
            framing = playback.framing or protocol.guess_framing(item)
        if not isinstance(framing, BinaryFraming):
            yield item
        elif isinstance(item, bytes):
            pending += item
            if settled := framing.settled(pending):
                yield framing.readable(pending[:settled]).encode()
                pending = pending[settled:]
        else:
            yield f"{item} ({len(pending)} bytes past the last whole frame)" if pending else item
    if isinstance(framing, BinaryFraming):
        yield framing.readable(pending).encode()


def _duration(seconds: float) -> str:
    return f"{seconds * 1000:.4g}ms" if seconds < 1 else f"{seconds:.6g}s"


def _print(transcript: Iterator[bytes | str]) -> None:
    out, terminal, at_line_start = sys.stdout.buffer, sys.stdout.isatty(), True
    for item in transcript:
        if isinstance(item, str):
            note = f"# {jsonio.printable(item)}"
            data = (
                b"\n" * (not at_line_start)
                + (click.style(note, "yellow") if terminal else note).encode()
                + b"\n"
            )
        elif terminal:  # A scenario's text must not drive the terminal.
            data = "\n".join(
                map(jsonio.printable, item.decode("utf-8", "backslashreplace").split("\n"))
            ).encode()
        else:
            data = item
        out.write(data)
        at_line_start = data.endswith(b"\n") if data else at_line_start
    out.write(b"\n" * (not at_line_start))
    out.flush()
