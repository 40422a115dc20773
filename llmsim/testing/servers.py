"""The server behind the fixture: one in this process, or a space of one that runs elsewhere."""

import os
from contextlib import suppress

from llmsim.testing.controls import Controls
from llmsim.testing.markers import Wanted
from llmsim.testing.remote import RemoteSimulator
from llmsim.testing.simulator import Simulator


class OwnServer:
    def __init__(self) -> None:
        self._simulator = Simulator().start()

    @property
    def controls(self) -> Controls:
        return self._simulator

    def begin_test(self, wanted: Wanted) -> None:
        self._simulator._start_over(wanted.scenario, shared=wanted.shared)

    def end_test(self) -> None:
        self._simulator._end_test()

    def close(self) -> None:
        self._simulator.stop()


class Sidecar:
    def __init__(self, url: str, token: str | None, *, keeps_url: bool) -> None:
        """Each test has a new space. With `keeps_url`, they all have one name."""
        self._root, self._token, self._keeps_url = RemoteSimulator(url).url, token, keeps_url
        self._has_space = False
        self.controls = self._new_space()

    def _new_space(self) -> RemoteSimulator:
        return RemoteSimulator(f"{self._root}/s/pytest-{os.urandom(8).hex()}", self._token)

    def begin_test(self, wanted: Wanted) -> None:
        self._remove_space()
        self.controls._load(wanted.scenario, shared=wanted.shared)
        self._has_space = True

    def end_test(self) -> None:
        self._remove_space()
        if not self._keeps_url:
            self.controls = self._new_space()

    def close(self) -> None:
        self._remove_space()

    def _remove_space(self) -> None:
        had_space, self._has_space = self._has_space, False
        if had_space:
            with suppress(ConnectionError, ValueError):  # The test may have removed it.
                self.controls._call("DELETE", "/", end_test=self._keeps_url)
