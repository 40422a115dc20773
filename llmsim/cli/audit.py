"""`llmsim audit`."""

import json
import logging
import sys
from pathlib import Path
from typing import Any

import click

from llmsim.audit.cases import audited_scenarios, cases_by_route
from llmsim.audit.driver import Driver
from llmsim.audit.report import AuditReport
from llmsim.audit.settings import AuditError, Settings
from llmsim.audit.waiting import USUAL_WAIT, WAIT_FOR_A_SIGN
from llmsim.cli import options, verdicts
from llmsim.cli.listening import listen
from llmsim.client.connection import Target
from llmsim.jsonio import printable
from llmsim.judging.gateway import KINDS
from llmsim.judging.patterns import UNTESTED
from llmsim.protocols.registry import PROTOCOLS, client_headers
from llmsim.scenario.library import EDITION
from llmsim.server.clock import run_command
from llmsim.server.log import LOG
from llmsim.wire.http import HeaderList


@click.command("audit", context_settings={"show_default": True})
@click.option(
    "--via",
    required=True,
    metavar="URL",
    callback=options.target,
    help="The gateway's URL, such as http://127.0.0.1:4000.",
)
@click.option(
    "--host",
    default="127.0.0.1",
    metavar="ADDRESS",
    help="The address on which llmsim listens for the gateway.",
)
@click.option(
    "--port",
    default=8000,
    type=click.IntRange(1, 65535),
    metavar="PORT",
    help="The port on which llmsim listens for the gateway.",
)
@click.option(
    "--model",
    default="sim-model",
    metavar="NAME",
    help="The model to ask for. The gateway must route it to llmsim.",
)
@click.option(
    "--api-key",
    envvar="LLMSIM_API_KEY",
    show_envvar=True,
    metavar="KEY",
    help="The API key that the gateway requires.",
)
@click.option(
    "--header",
    "headers",
    multiple=True,
    metavar="'NAME: VALUE'",
    help="Send this header with each request. Can be repeated.",
)
@click.option(
    "--only",
    multiple=True,
    metavar="PATTERN",
    help="Send only the cases that match, such as chat/stream or aborted. Can be repeated.",
)
@click.option(
    "--edition",
    type=click.IntRange(1, EDITION),
    metavar="N",
    help="The version of the bundled scenarios. Later ones have more cases and more APIs. The default is 1.",
)
@click.option(
    "--accept",
    multiple=True,
    metavar="PATTERN",
    help="Let a known finding pass, such as usage_changed/chat, or cases that cannot be tested, such as "
    "untested/chat. Can be repeated.",
)
@verdicts.ACCEPT_FROM
@verdicts.JSON
@verdicts.JUNIT
@click.option(
    "--timeout",
    default=30.0,
    type=verdicts.SECONDS,
    metavar="SECONDS",
    help="How long a reply may take, with the gateway's retries.",
)
@click.option(
    "--patience",
    default=2.0,
    type=verdicts.SECONDS,
    metavar="SECONDS",
    help="How long the gateway may take to pass on a token, or the news that a client has left.",
)
@click.option(
    "--wait",
    type=click.FloatRange(0, 3600),
    metavar="SECONDS",
    help=f"How long to wait for the gateway to see that llmsim is up. The default is {USUAL_WAIT:g} for one "
    f"that says it has no healthy upstream, and {WAIT_FOR_A_SIGN:g} for one that does not listen yet.",
)
@click.option(
    "--concurrency",
    default=24,
    type=click.IntRange(1, 256),
    metavar="N",
    help="How many requests may overlap.",
)
def command(
    via: Target, host: str, port: int, model: str, as_json: bool, junit: Path | None, **given: Any
) -> None:
    """Find out whether a gateway changes what passes through it.

    llmsim plays both the client in front of your proxy or router and the model server behind it, and compares
    what went in with what came out. So first start the gateway, with http://HOST:PORT/v1 as its upstream.

    A case is one such request, and a finding is a change that matters, such as a hidden error or a dropped
    field. The exit status is 1 if there is a finding. Otherwise it is 2 if any case could not be tested.

    \b
    Example:
      llmsim audit --via http://127.0.0.1:4000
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
        wait=given["wait"],
        concurrency=given["concurrency"],
    )
    LOG.setLevel(logging.ERROR)  # Its warnings are for the author of a scenario.
    edition = given["edition"] or 1
    routes = cases_by_route(edition)  # Before llmsim listens, so that no health check has to wait for this.
    try:
        driver = Driver(settings, listen(host, port, verdicts.NoVerdict), verdicts.show_progress, _tell)
        audit = run_command(driver.run(routes))
    except AuditError as error:
        raise verdicts.NoVerdict(str(error)) from None
    again = ["llmsim", "audit", "--via", via.url, "--port", str(port), "--model", model]
    again += ["--host", host] * (host != "127.0.0.1") + ["--edition", str(edition)] * (edition > 1)
    report = AuditReport(audit, accepted, again)
    editions = {"edition": edition, "newest_edition": EDITION}
    click.echo(json.dumps(report.json() | editions, indent=2) if as_json else report.text())
    if given["edition"] is None:
        click.echo(_what_is_newer(), err=as_json)
    if not given["only"]:
        verdicts.note_unused(report.unused, [*KINDS, UNTESTED])
    if junit is not None:
        verdicts.write_junit(junit, report.junit())
    sys.exit(report.exit_status)


def _tell(line: str) -> None:
    click.echo(printable(line), err=True)


def _what_is_newer() -> str:
    scenarios = len(audited_scenarios(EDITION)) - len(audited_scenarios(1))
    protocols = ", ".join(name for name, protocol in PROTOCOLS.items() if protocol.edition > 1)
    more = f"{scenarios} more scenarios{protocols and f', and more protocols: {protocols}'}"
    return f"This was edition 1. With --edition {EDITION} there are {more}."


def _headers(key: str | None, given: tuple[str, ...]) -> HeaderList:
    headers = client_headers(key and key.strip())
    for header in given:
        name, colon, value = header.partition(":")
        if not (colon and name.strip() and header.isprintable()):
            raise click.BadParameter("write it on one line, as 'NAME: VALUE'", param_hint="--header")
        headers[name.strip().lower()] = value.strip()
    return list(headers.items())
