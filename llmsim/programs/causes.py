"""Why a program that fails with no fault cannot be checked, and what to do about it."""

from collections.abc import Iterator

from llmsim import jsonio
from llmsim.judging.printed import END_MARKER, START_MARKER, Printed
from llmsim.programs.runner import STARTING, ProgramRun, Runner

_SHOWN_LINES = 20
_OTHER_ANSWER = "If the command needs another answer, such as JSON, give one with --answer."


def explain(runner: Runner, run: ProgramRun) -> str:
    cause = _cause(runner, run) if run.ruling.attempts else _why_no_request(runner, run)
    problems = [f"llmsim's reply: {problem.message}" for one in run.exchanges for problem in one.problems]
    return "\n".join([*cause, *problems[:3], *_output("stdout", run.stdout), *_output("stderr", run.stderr)])


def _why_no_request(runner: Runner, run: ProgramRun) -> Iterator[str]:
    if run.status is None:
        yield f"the command did not ask llmsim for a reply within {STARTING * runner.timeout:g} s."
    else:
        yield f"the command never asked llmsim for a reply, and ended with {run.ending}."
    if run.ruling.strays:
        yield from dict.fromkeys(run.ruling.strays)
    elif runner.root.journal:
        yield "It called llmsim's port, but dropped the path of the URL that it was given. It must keep that."
    else:
        yield "It must take its URL from LLMSIM_URL, or from its SDK's usual variable. Its input is empty."


def _cause(runner: Runner, run: ProgramRun) -> list[str]:
    attempts = run.ruling.attempts
    last = attempts[-1]
    if run.ruling.verdict == "untested":
        return ["llmsim refused the command's request."]
    if run.status is None:
        return [f"with no fault, the command did not end within --timeout {runner.timeout:g}."]
    if last.standing == "limited":
        return ["the answer does not fit the request's limit. Raise that, or give a shorter --answer."]
    if mishandled := next((one.mishandled for one in attempts if one.mishandled), None):
        return [f"with no fault, {mishandled}."]
    sent = jsonio.dumps(last.calls[0][1]).decode() if last.calls else last.intended or ""
    answer, printed = f"The answer was: {sent:.300}", Printed(run.stdout)
    markers = printed.count(START_MARKER), printed.count(END_MARKER)
    if run.status:
        return [f"with no fault, the command failed with {run.ending}.", answer, _OTHER_ANSWER]
    if max(markers) > 1 or printed.count(sent):
        return ["with no fault, the command printed the answer, or a part of it, more than once.", answer]
    if all(markers):
        return ["with no fault, the command printed the answer in pieces, with other text between.", answer]
    return ["with no fault, the command did not print the answer on stdout.", answer, _OTHER_ANSWER]


def _output(name: str, text: str) -> list[str]:
    if not (lines := text.strip().splitlines()):
        return [f"Its {name} was empty."]
    title = f"The end of its {name}:" if len(lines) > _SHOWN_LINES else f"Its {name}:"
    return [title, *(f"  {line:.300}" for line in lines[-_SHOWN_LINES:])]
