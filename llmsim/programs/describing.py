"""One run of a program in a few lines: what the server did, and what the program made of it."""

import re

from llmsim.programs.runner import ProgramRun
from llmsim.testing.report import brief
from llmsim.testing.trials import ALWAYS

_WIDTH = 90
_NAMES_AN_ERROR = re.compile(r"\S*(error|exception|panic)\S*( \S+)?:", re.IGNORECASE)


def describe_run(run: ProgramRun) -> list[str]:
    ruling, stdout, errors = run.ruling, run.stdout.strip(), run.stderr.strip().splitlines()
    trial = "" if ruling.fault == ALWAYS else f", {ruling.title}"
    printed = f"{brief(stdout, _WIDTH) if stdout else 'nothing'}{', and no stderr' * (not errors)}"
    lines = [f"server   {what_the_server_did(run)}", f"stdout   {printed} ({run.ending}{trial})"]
    if errors:  # Some languages put the cause before the trace, and some behind it.
        cause = next(filter(_NAMES_AN_ERROR.match, reversed(errors)), errors[-1])
        others = f" (1 of {len(errors)} lines)" * (len(errors) > 1)
        lines.append(f"stderr   {brief(cause.strip(), 2 * _WIDTH)}{others}")
    return lines + [f"then     {ruling.why}"] * any(attempt.mishandled for attempt in ruling.attempts)


def what_the_server_did(run: ProgramRun) -> str:
    """With the reply that met the failure, or else the last."""
    attempts = run.ruling.attempts
    if not attempts:
        return " ".join(["No request arrived.", *run.ruling.strays[-1:]])
    attempt = next((one for one in attempts if one.met_failure), attempts[-1])
    problems = [one for got in run.exchanges if got.ordinal == attempt.ordinal for one in got.problems]
    # What follows an endless stall is only how the check ended it.
    problems = [one for one in problems if one.kind == "never_ends"] or problems[:2]
    sent = brief(attempt.sent_text, _WIDTH) if attempt.sent_text else "no text"
    calls = f" and meant to call {', '.join(name for name, _ in attempt.calls)}" if attempt.calls else ""
    others = [f"That was request {attempts.index(attempt) + 1} of {len(attempts)}."] * (len(attempts) > 1)
    return " ".join([f"Sent {sent}{calls}.", *(problem.message for problem in problems), *others])
