"""The server behind the fixture: one in this process, or a space of one that runs elsewhere."""

import os
from contextlib import suppress

from llmsim.server.transport.file_limit import PLENTY, raise_file_limit
from llmsim.testing.controls import Controls
from llmsim.testing.markers import Wanted
from llmsim.testing.remote import RemoteSimulator
from llmsim.testing.simulator import Simulator
from llmsim.testing.trust import Tls


class OwnServer:
    def __init__(self, *, tls: bool) -> None:
        """`tls` is for the tests whose markers do not say."""
        raise_file_limit(PLENTY)  # Both ends of each connection are in this process.
        self._usual_tls = tls
        self._tls: Tls = tls
        self._simulator = Simulator(tls=tls).start()

    @property
    def controls(self) -> Controls:
        return self._simulator

    def begin_test(self, wanted: Wanted) -> None:
        if (tls := self._usual_tls if wanted.tls is None else wanted.tls) != self._tls:
            # On the same port, so that a client of an earlier test fails, and is not answered unseen.
            successor = Simulator(port=self._simulator._port, tls=tls)
            self._simulator.stop()
            self._simulator, self._tls = successor, tls
        self._simulator._start_over(wanted.scenario, shared=wanted.shared)

    def end_test(self) -> None:
        self._simulator._end_test()

    def close(self) -> None:
        self._simulator.stop()


class Sidecar:
    def __init__(self, root: RemoteSimulator, *, keeps_url: bool, tls: bool) -> None:
        """Each test has a new space. With `keeps_url`, they all have one name."""
        self._root, self._keeps_url, self._needs_tls = root, keeps_url, tls
        self._has_space = False
        self.controls = self._new_space()

    def _new_space(self) -> RemoteSimulator:
        return self._root._space(f"pytest-{os.urandom(8).hex()}")

    def begin_test(self, wanted: Wanted) -> None:
        tls, url = (self._needs_tls or None) if wanted.tls is None else wanted.tls, self._root.url
        if tls is not None and bool(tls) != url.lower().startswith("https:"):
            raise ValueError(
                f"llmsim: this test asks for {'https' if tls else 'http'}, and --llmsim-url is {url}"
            )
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
