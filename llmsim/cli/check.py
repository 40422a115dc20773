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
    metavar="N",
    help="The version of the bundled scenarios. Give it in CI, so that an upgrade of llmsim adds none.",
)
@click.option(
    "--only",
    multiple=True,
    metavar="NAME|TAG",
    help="Try only the scenarios with this name or tag. Can be repeated.",
)
@click.option(
    "--accept",
    multiple=True,
    metavar="PATTERN",
    help="Let a known finding pass, such as wrong/aborted, hung or aborted. Can be repeated.",
)
@verdicts.ACCEPT_FROM
@verdicts.JSON
@verdicts.JUNIT
@click.option(
    "--timeout",
    default=_DEFAULTS["timeout"],
    type=verdicts.SECONDS,
    metavar="SECONDS",
    help="How long one run of the program may take, from its first request.",
)
@click.option(
    "--concurrency",
    default=16,
    type=click.IntRange(1, 128),
    metavar="N",
    help="How many runs may overlap. Use 1 if they share a file or a port.",
)
@options.CLIENTS
@tls_options
@options.PROGRAM
def command(
    program: tuple[str, ...], as_json: bool, junit: Path | None, tls: TlsOptions, **given: Any
) -> None:
    """Find out whether a program survives the bundled failures.

    The program must ask a model a question, print the answer on stdout, and exit with 0 only if it has the
    whole answer. llmsim runs it about a hundred times, with variables such as OPENAI_BASE_URL pointing at a
    server that plays one bundled scenario after another.

    A finding is a scenario that the program handled badly: its answer was `wrong` or `truncated`, or it
    `crashed` or `hung`. The exit status is 1 if there is one, and 2 if the program could not be checked.

    \b
    Example:
      llmsim check -- node client.js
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
