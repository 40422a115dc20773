"""Confirm a finding of `llmsim check` without its judge, its markers or its fitting of cases.

The program meets the bundled scenario itself, and its output is compared with that scenario's text.
"""

import subprocess
from contextlib import suppress

from llmsim import Simulator
from llmsim.scenario.library import bundled

_LONG_ENOUGH = 15  # Seconds. `check` waits for 10.


def confirm(verdict, name, command, env):
    """Raises AssertionError unless the program does what the verdict says."""
    scenario = bundled(name)
    if scenario.needs.max_tokens and scenario.cap is None:  # These programs set no small limit of their own.
        scenario = scenario.model_copy(update={"cap": scenario.needs.max_tokens})
    rules = [rule.model_copy(update={"times": None}) for rule in scenario.rules]  # On every request.
    scenario = scenario.model_copy(update={"rules": rules})
    pipe = subprocess.PIPE
    with (
        Simulator(scenario) as server,
        subprocess.Popen(command, env=server.env | env, stdout=pipe, stderr=pipe, text=True) as program,
    ):
        try:
            stdout, stderr = _outputs(program, server, scenario)
            status, exchanges = program.poll(), server.journal
        finally:
            program.kill()
    facts = f"{verdict}/{name}: status {status}, stdout {stdout!r:.200}, stderr {stderr[-300:]!r}"
    assert exchanges, facts
    truth = exchanges[-1].truth
    if verdict == "hung":
        assert status is None, facts
    elif verdict == "crashed":
        assert status not in (0, None), facts
        assert ("valid" in scenario.tags, exchanges[-1].status, truth.reason) == (True, 200, "stop"), facts
    else:
        assert status == 0, facts
        assert not _is_answer(stdout, scenario, truth), facts
        assert verdict == "wrong" or truth.reason == "length", facts


def _outputs(program, server, scenario):
    if scenario.needs.pause:
        server.wait_held("mid", timeout=60)
        server.pause()
        server.resume()
    waited_since_a_request = False
    while True:
        with suppress(subprocess.TimeoutExpired):
            return program.communicate(timeout=_LONG_ENOUGH)
        if waited_since_a_request:
            return "", ""
        waited_since_a_request = bool(server.journal)


def _is_answer(stdout, scenario, truth):
    """Where the answer is filler or a document, only a reply that ended by itself has it."""
    if scenario.text:
        return stdout.strip() == "".join(scenario.text).strip()
    return truth.complete and bool(truth.text) and stdout.strip() == truth.text.strip()
