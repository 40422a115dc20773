"""`llmsim check`."""

import json
import signal
import sys
from pathlib import Path
from typing import Any, NoReturn

import click

from llmsim.cli import options, verdicts
from llmsim.cli.logs import log_to_stderr
from llmsim.cli.tls import TlsOptions, tls_options
from llmsim.programs.checker import CheckSettings, check_program
from llmsim.programs.foreground import heeded_signals
from llmsim.programs.report import MEANINGS, CheckReport
from llmsim.programs.runner import CheckError
from llmsim.scenario.library import EDITION

_DEFAULTS = {"edition": EDITION, "answer": None, "timeout": 10.0}


def _answer(ctx: click.Context, param: click.Parameter, text: str | None) -> str | None:
    if text is not None and not text.strip():
        raise click.BadParameter("it is empty, so any output would hold it")
    if text is not None and text != text.encode("utf-8", "replace").decode():
        raise click.BadParameter("it is not UTF-8")
    return text


@click.command("check", context_settings={"show_default": True, "allow_interspersed_args": False})
@click.option(
    "--answer",
    metavar="TEXT",
    callback=_answer,
    help="What the model answers, for a program that needs JSON or certain words.",
)
@click.option(
    "--edition",
    default=EDITION,
    type=click.IntRange(1, EDITION),
    help="Of the library. Give it in CI, so that an upgrade adds no case.",
)
@click.option("--only", multiple=True, metavar="NAME|TAG", help="Only these cases. Can be repeated.")
@click.option("--accept", multiple=True, metavar="PATTERN", help="A known finding, as in wrong/aborted.")
@verdicts.ACCEPT_FROM
@verdicts.JSON
@verdicts.JUNIT
@click.option(
    "--timeout",
    default=_DEFAULTS["timeout"],
    type=verdicts.SECONDS,
    help="Seconds for a run, from its first request.",
)
@click.option("--concurrency", default=16, type=click.IntRange(1, 128), help="Cases at once.")
@options.CLIENTS
@tls_options
@options.PROGRAM
def command(
    program: tuple[str, ...], as_json: bool, junit: Path | None, tls: TlsOptions, **given: Any
) -> None:
    """Find out whether a program survives the bundled failures.

    The program asks llmsim a question, prints the answer on stdout, and exits with 0 only if it has all
    of it. It finds llmsim as under `llmsim run`, and is run about a hundred times.

    Exits with 1 on a finding, and with 2 if the program could not be checked.
    """
    certificate = tls.certificate()
    settings = CheckSettings(
        command=program,
        answer=given["answer"],
        edition=given["edition"],
        only=given["only"],
        accepted=[*given["accept"], *given["accept_from"]],
        timeout=given["timeout"],
        concurrency=given["concurrency"],
        clients=given["clients"],
        certificate=certificate,
    )
    _exit_on_signals()
    try:
        with log_to_stderr(quiet=True):
            first, results = check_program(settings, verdicts.show_progress)
    except CheckError as error:
        raise verdicts.NoVerdict(str(error)) from None
    changed = [f"--{key}={given[key]}" for key, usual in _DEFAULTS.items() if given[key] != usual]
    if settings.clients is not None:
        changed.append(f"--clients={','.join(settings.clients) or 'none'}")
    report = CheckReport(settings, first, results, ["llmsim", "check", *changed, *tls.words])
    click.echo(json.dumps(report.json(), indent=2) if as_json else report.text())
    if not settings.only:
        verdicts.note_unused(report.unused, MEANINGS)
    if junit is not None:
        verdicts.write_junit(junit, report.junit())
    sys.exit(report.exit_status)


def _exit_on_signals() -> None:
    """The programs are in groups of their own, which no signal to llmsim reaches. Leaving ends them."""

    def leave(number: int, _: object) -> NoReturn:
        sys.exit(128 + number)

    for number in heeded_signals("SIGINT SIGTERM SIGHUP"):
        signal.signal(number, leave)
