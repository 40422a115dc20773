"""`llmsim audit`."""

import asyncio
import json
import sys
from pathlib import Path
from typing import Any

import click

from llmsim.audit.driver import AuditError, Driver, Settings
from llmsim.audit.report import AuditReport
from llmsim.cli import options, verdicts
from llmsim.cli.running import listen
from llmsim.client.connection import Target
from llmsim.judging.gateway import KINDS
from llmsim.protocols.registry import client_headers
from llmsim.wire.http import HeaderList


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
@verdicts.ACCEPT_FROM
@verdicts.JSON
@verdicts.JUNIT
@click.option("--timeout", default=30.0, type=verdicts.SECONDS, help="Seconds for a reply, retries included.")
@click.option(
    "--patience", default=2.0, type=verdicts.SECONDS, help="Seconds to pass on a token or a hang-up."
)
@click.option("--concurrency", default=24, type=click.IntRange(1, 256), help="Requests at once.")
def command(
    via: Target, host: str, port: int, model: str, as_json: bool, junit: Path | None, **given: Any
) -> None:
    """Find out whether a gateway tells the truth.

    Point the gateway at llmsim's port first. Exits with 1 on a finding, and with 2 if there was no audit.
    """
    accepted = [*given["accept"], *given["accept_from"]]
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
        audit = asyncio.run(
            Driver(settings, verdicts.show_progress).run(listen(host, port, verdicts.NoVerdict))
        )
    except AuditError as error:
        raise verdicts.NoVerdict(str(error)) from None
    again = ["llmsim", "audit", "--via", via.url, "--port", str(port), "--model", model]
    report = AuditReport(audit, accepted, again + ["--host", host] * (host != "127.0.0.1"))
    click.echo(json.dumps(report.json(), indent=2) if as_json else report.text())
    if not given["only"]:
        verdicts.note_unused(report.unused, KINDS)
    if junit is not None:
        verdicts.write_junit(junit, report.junit())
    sys.exit(bool(report.new))


def _headers(key: str | None, given: tuple[str, ...]) -> HeaderList:
    headers = client_headers(key and key.strip())
    for header in given:
        name, colon, value = header.partition(":")
        if not (colon and name.strip() and header.isprintable()):
            raise click.BadParameter("write it on one line, as 'NAME: VALUE'", param_hint="--header")
        headers[name.strip().lower()] = value.strip()
    return list(headers.items())
