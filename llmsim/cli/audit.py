"""`llmsim audit`."""

import asyncio
import json
import sys
from difflib import get_close_matches
from pathlib import Path
from typing import Any, BinaryIO

import click

from llmsim.audit.driver import AuditError, Driver, Settings
from llmsim.audit.report import AuditReport
from llmsim.cli import options
from llmsim.cli.running import listen
from llmsim.client.connection import Target
from llmsim.jsonio import printable
from llmsim.judging.gateway import KINDS
from llmsim.protocols.registry import client_headers
from llmsim.scenario.loading import decode
from llmsim.scenario.nodes import Unreadable
from llmsim.wire.http import HeaderList

_SECONDS = click.FloatRange(0, 3600, min_open=True)


class _NoAudit(click.ClickException):
    exit_code = 2


@click.command("audit", context_settings={"show_default": True})
@click.option("--via", required=True, metavar="URL", callback=options.target, help="The gateway's root.")
@click.option("--host", default="127.0.0.1", help="Where llmsim listens for the gateway.")
@click.option("--port", default=8000, type=click.IntRange(1, 65535))
@click.option("--model", default="sim-model", help="A model that the gateway sends to llmsim.")
@click.option("--api-key", envvar="LLMSIM_API_KEY", show_envvar=True, help="The gateway's key.")
@click.option(
    "--header", "headers", multiple=True, metavar="'NAME: VALUE'", help="Send this too. Can be repeated."
)
@click.option(
    "--only", multiple=True, metavar="PATTERN", help="Only such cases, as in chat/stream or aborted."
)
@click.option("--accept", multiple=True, metavar="PATTERN", help="A known finding, as in usage_changed/chat.")
@click.option("--accept-from", type=click.File("rb"), help="Such patterns, one to a line.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON, not the table.")
@click.option(
    "--junit", type=click.Path(dir_okay=False, path_type=Path), help="Write JUnit XML to this file too."
)
@click.option("--timeout", default=30.0, type=_SECONDS, help="Seconds for a reply, retries included.")
@click.option("--patience", default=2.0, type=_SECONDS, help="Seconds to pass on a token or a hang-up.")
@click.option("--concurrency", default=24, type=click.IntRange(1, 256), help="Requests at once.")
def command(
    via: Target, host: str, port: int, model: str, as_json: bool, junit: Path | None, **given: Any
) -> None:
    """Find out whether a gateway tells the truth.

    Point the gateway at llmsim's port first. Exits with 1 on a finding, and with 2 if there was no audit.
    """
    accepted = [*given["accept"], *_patterns(given["accept_from"])]
    if junit is not None and not junit.parent.is_dir():
        raise _NoAudit(f"cannot write {junit}: there is no folder {junit.parent}")
    headers = _headers(given["api_key"], given["headers"])
    settings = Settings(
        gateway=via,
        model=model,
        headers=headers,
        only=given["only"],
        timeout=given["timeout"],
        patience=given["patience"],
        concurrency=given["concurrency"],
    )
    try:
        audit = asyncio.run(Driver(settings, _progress).run(listen(host, port, _NoAudit)))
    except AuditError as error:
        raise _NoAudit("\n".join(map(printable, str(error).splitlines()))) from None
    again = ["llmsim", "audit", "--via", via.url, "--port", str(port), "--model", model]
    report = AuditReport(audit, accepted, again + ["--host", host] * (host != "127.0.0.1"))
    click.echo(json.dumps(report.json(), indent=2) if as_json else report.text())
    for pattern in report.unused if not given["only"] else ():
        close = get_close_matches(pattern.partition("/")[0], KINDS, n=1)
        hint = f" Did you mean {close[0]}?" if close and not pattern.startswith(close[0]) else ""
        click.echo(printable(f"No finding matches the accepted {pattern}.{hint}"), err=True)
    if junit is not None:
        try:
            junit.write_bytes(report.junit())
        except OSError as error:
            raise _NoAudit(f"cannot write {junit}: {error.strerror}") from None
    sys.exit(bool(report.new))


def _patterns(file: BinaryIO | None) -> list[str]:
    try:
        lines = [] if file is None else decode(file.read()).splitlines()
    except Unreadable as error:
        raise click.BadParameter(error.mistake.message, param_hint="--accept-from") from None
    return [pattern for line in lines if (pattern := line.partition("#")[0].strip())]


def _headers(key: str | None, given: tuple[str, ...]) -> HeaderList:
    headers = client_headers(key and key.strip())
    for header in given:
        name, colon, value = header.partition(":")
        if not (colon and name.strip() and header.isprintable()):
            raise click.BadParameter("write it on one line, as 'NAME: VALUE'", param_hint="--header")
        headers[name.strip().lower()] = value.strip()
    return list(headers.items())


def _progress(done: int, total: int) -> None:
    if sys.stderr.isatty():
        click.echo(f"{done} of {total} cases\r" if done < total else "\x1b[K", nl=False, err=True)
    elif done * 5 // total > (done - 1) * 5 // total:
        click.echo(f"{done} of {total} cases", err=True)
