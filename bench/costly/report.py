"""Say what a trial measured, and what is wrong with it."""

import re
from collections import Counter
from collections.abc import Iterator

from bench.costly.client import Reply
from bench.costly.trial import Trial

MOST_DELAY = 0.1
GENERATOR_BUG = "BUG IN THE GENERATOR"
# What is in proportion: a fixed amount, so much for each byte of input, and for each byte that was read.
_CPU_SECONDS = (1, 3e-6, 1e-6)
_MEMORY_BYTES = (50e6, 200, 4)
_STATES_A_LIMIT = re.compile(r"llmsim (\w+ at most|reached its limit)")


def figures(trial: Trial, idle_exit: float) -> str:
    reply = trial.replies.get("reply", Reply())
    status = "refused at a limit" if _is_at_a_limit(trial) else reply.status or "no status"
    delays = [f"{name} {seconds * 1000:.0f} ms in {phase}" for name, (seconds, phase) in trial.delays.items()]
    late = "none" if trial.exit_seconds is None else f"{(trial.exit_seconds - idle_exit) * 1000:+.0f} ms"
    size = f"{reply.size:,} bytes{'' if reply.ended else ' so far'}"
    cpu = f"CPU {trial.cpu_seconds:.2f} s ({trial.queued_seconds:.2f} s queued)"
    peak = f"peak +{trial.added_bytes / 1e6:.0f} MB"
    return ", ".join([str(status), size, cpu, peak, *delays, f"exit {late}"])


def flags(trial: Trial, idle_exit: float) -> list[str]:
    """Each is a kind, and may have details behind a colon."""
    return [*_failures(trial), *_answers(trial), *_costs(trial, idle_exit)]


def summary(trials: list[Trial], idle_exit: float) -> Iterator[str]:
    found = {trial.input.name: flags(trial, idle_exit) for trial in trials}
    yield f"{sum(map(bool, found.values()))} of {len(found)} inputs were flagged."
    kinds = Counter(flag.partition(":")[0] for some in found.values() for flag in some)
    yield from (f"{count:5} {kind}" for kind, count in kinds.most_common())
    yield f"An idle server exits in {idle_exit * 1000:.0f} ms. The longest delays:"
    worst = sorted([(max(trial.delays.values()), trial.input.name) for trial in trials], reverse=True)
    yield from (f"{seconds * 1000:7.0f} ms in {phase}: {name}" for (seconds, phase), name in worst[:5])
    yield "To run one again: python -m bench.costly --only NAME"


def _failures(trial: Trial) -> Iterator[str]:
    if trial.exit_seconds is None or trial.exit_status:
        yield f"crash: status {trial.exit_status}"
    if "MemoryError" in trial.log:
        yield "MemoryError"
    elif "Traceback" in trial.log:
        last = re.search(r"^\S.*", trial.log.rpartition("Traceback")[2].partition("\n")[2], re.MULTILINE)
        yield f"traceback: {last[0] if last else '':.200}"


def _answers(trial: Trial) -> Iterator[str]:
    expected = {"reply": (trial.input.status,), "verify": (200, 409), "metrics": (200, 404)}
    for phase, reply in [*trial.replies.items(), *[("interruption", one) for one in trial.interruptions]]:
        if reply.status is None:
            if not (phase == "reply" and trial.input.waits):
                yield f"no answer: {phase}"
        elif reply.status not in expected.get(phase, (200, 204)) and not _states_a_limit(reply):
            kind = "server error" if reply.status >= 500 else GENERATOR_BUG
            yield f"{kind}: {phase} got {reply.status} {reply.text:.300}"
        elif phase != "reply" and not reply.ended:
            yield f"unfinished: {phase}"


def _costs(trial: Trial, idle_exit: float) -> Iterator[str]:
    yield from (f"{name} delayed" for name, (seconds, _) in trial.delays.items() if seconds > MOST_DELAY)
    if (trial.exit_seconds or 0) - idle_exit > MOST_DELAY:
        yield "exit delayed"
    sizes = (
        1,
        len(trial.input.scenario) + len(trial.input.request.body),
        sum(reply.size for reply in trial.replies.values()),
    )
    for name, used, rates in (
        ("CPU", trial.cpu_seconds, _CPU_SECONDS),
        ("memory", trial.added_bytes, _MEMORY_BYTES),
    ):
        if used > sum(size * rate for size, rate in zip(sizes, rates, strict=True)):
            yield f"{name} out of proportion"


def _is_at_a_limit(trial: Trial) -> bool:
    return any(map(_states_a_limit, trial.replies.values()))


def _states_a_limit(reply: Reply) -> bool:
    return reply.status == 400 and bool(_STATES_A_LIMIT.search(reply.text))
