"""Wait until the gateway takes llmsim for healthy: at the start, and after a circuit breaker has opened."""

import asyncio
from collections.abc import Callable, Collection
from time import monotonic

from llmsim.audit.cases import AuditCase
from llmsim.audit.results import Result
from llmsim.audit.sender import Sender
from llmsim.audit.settings import AuditError, Settings
from llmsim.audit.upstream import Upstream
from llmsim.client.connection import NotListeningError

# The routers of SGLang and vLLM want two good checks, which come 60 s apart.
USUAL_WAIT = 150.0
# vllm-router listens only once it has seen its worker, which it looks for every 30 s.
WAIT_FOR_A_SIGN = 35.0
_WAIT_AFTER_A_REFUSAL = 2.0  # Or after a 500, which is how LiteLLM answers a request with no key.
_INTERVAL = 0.5
_WRONG_KEY = (401, 403)
_TO_CLOSE_A_BREAKER = 5  # Good requests. One that is half open may want several.


def is_unhealthy(probe: Result) -> bool:
    """Whether the gateway has the route, and it does not work."""
    status = probe.received.status or 0
    return probe.was_put_off or (not probe.reached and status >= 500 and status != 501)


class Waiter:
    """`tell` hears what is being waited for."""

    def __init__(
        self, settings: Settings, sender: Sender, upstream: Upstream, tell: Callable[[str], object]
    ) -> None:
        self._settings, self._sender, self._upstream, self._tell = settings, sender, upstream, tell
        self._told = ""

    async def for_routes(self, plain: list[AuditCase], wanted: Collection[str]) -> dict[str, Result]:
        """The last answer to each route's plain case. Only the `wanted` routes are waited for."""
        started, probes = monotonic(), dict[str, Result]()
        while True:
            todo = [case for case in plain if case.route not in probes or not probes[case.route].reached]
            absence = None
            try:
                probes |= {probe.case.route: probe for probe in await self._sender.send_all(todo)}
            except* NotListeningError as errors:
                absence = str(errors.exceptions[0])
            limit, what = self._for_a_listener() if absence else self._for_answers(probes, wanted)
            if monotonic() - started >= limit:
                break
            self._announce(limit, what)
            await asyncio.sleep(_INTERVAL)
        if absence:
            raise AuditError(f"{absence}.{self._what_llmsim_saw()}")
        if not any(probe.reached for probe in probes.values()):
            first = next(probe for route, probe in probes.items() if route in wanted)
            raise AuditError(
                f"the gateway never called llmsim with a request of the audit's. It answered one on "
                f"{first.case.route} with {first.arrived}.{self._what_llmsim_saw()}\nPoint it at "
                f"{self._upstream.listener.url}/v1, and check --model and --api-key. If it needs longer to "
                f"see that llmsim is up, raise --wait."
            )
        return probes

    async def for_recovery(self, plain: list[AuditCase]) -> set[str]:
        """Wait until these plain cases get through again. Returns the routes of those that never did."""
        started, limit, self._told = monotonic(), self._limit(USUAL_WAIT), ""
        down = await self._kept_back(plain)
        while down and monotonic() - started < limit:
            self._announce(limit, f"the gateway to take llmsim back: {_answers(down)}")
            await asyncio.sleep(_INTERVAL)
            down = await self._kept_back([probe.case for probe in down])
        for _ in range(_TO_CLOSE_A_BREAKER if self._told else 0):
            await self._sender.send_all(plain)
        return {probe.case.route for probe in down}

    async def _kept_back(self, plain: list[AuditCase]) -> list[Result]:
        return [probe for probe in await self._sender.send_all(plain) if not probe.reached]

    def _for_a_listener(self) -> tuple[float, str]:
        url = self._settings.gateway.url
        if self._upstream.was_called:
            return self._limit(USUAL_WAIT), f"the gateway to listen at {url}, now that it has called llmsim"
        return self._limit(WAIT_FOR_A_SIGN), f"the gateway to listen at {url}, or to check on llmsim"

    def _for_answers(self, probes: dict[str, Result], wanted: Collection[str]) -> tuple[float, str]:
        ours = [probe for route, probe in probes.items() if route in wanted]
        is_up, status = any(probe.reached for probe in probes.values()), ours[0].received.status
        put_off = [probe for probe in ours if probe.was_put_off]
        failing = [probe for probe in ours if is_unhealthy(probe)] if is_up else ours[:1]
        if not failing or (not is_up and status in _WRONG_KEY):
            return 0, ""
        if put_off and (is_up or status != 400):
            return self._limit(USUAL_WAIT), f"the gateway to see that llmsim is up: {_answers(put_off)}"
        return self._limit(_WAIT_AFTER_A_REFUSAL), f"the gateway to call llmsim: {_answers(failing)}"

    def _limit(self, default: float) -> float:
        return default if self._settings.wait is None else self._settings.wait

    def _announce(self, limit: float, what: str) -> None:
        if what != self._told:
            self._told = what
            self._tell(f"Waiting up to {limit:g} s (--wait) for {what}.")

    def _what_llmsim_saw(self) -> str:
        asked = ", ".join(self._upstream.asked_for)
        return f"\nllmsim was asked for {asked}." if asked else ""


def _answers(probes: list[Result]) -> str:
    protocols = ", ".join(dict.fromkeys(probe.case.protocol for probe in probes))
    status = probes[0].received.status
    return f"it answers with status {status} on {protocols}" if status else f"no answer comes on {protocols}"
