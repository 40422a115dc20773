"""A listening socket's life: it accepts connections, runs out of files, refuses, and listens again.

asyncio's server can only close its socket for good, and logs thousands of tracebacks when files run out.
"""

import asyncio
import errno
import logging
import os
import socket
import sys
from collections.abc import Callable
from contextlib import suppress

# With the usual 128, a burst of connections loses some SYNs, and their first tokens come seconds late.
BACKLOG = 4096
_OUT_OF_FILES = (errno.EMFILE, errno.ENFILE, errno.ENOBUFS, errno.ENOMEM)
_SPARE_FILES = 4  # Given up when files run out, so that a protocol that is new can still be imported.
_RETRY = 0.05  # Seconds.
# asyncio allocates 256 KiB for each read and then shrinks that, which leaves megabytes of holes in the heap.
_READ_BYTES = 32 << 10
# On macOS and the BSDs, a socket that is bound and does not listen leaves a client waiting.
_BOUND_PORT_REFUSES = sys.platform in ("linux", "win32")


class Acceptor:
    """It needs a selector loop, which is not the default on Windows."""

    def __init__(self, sock: socket.socket, connect: Callable[[], asyncio.Protocol]) -> None:
        self.socket, self._connect = sock, connect
        self._family, self._address = sock.family, sock.getsockname()
        self._only_ipv6 = sock.family == socket.AF_INET6 and sock.getsockopt(
            socket.IPPROTO_IPV6, socket.IPV6_V6ONLY
        )
        self._loop = asyncio.get_running_loop()
        self._is_listening = self._has_warned = False
        self._spares: list[int] = []
        self._retry: asyncio.TimerHandle | None = None
        self._opening: set[asyncio.Task[None]] = set()

    def listen(self) -> None:
        """Raises OSError if another program has taken the port."""
        if not self._is_listening:
            if self.socket.fileno() < 0:
                self._bind_again()
            self._share_address(True)
            self.socket.listen(BACKLOG)
            self.socket.setblocking(False)
            self._is_listening = True
            self._watch()

    def refuse(self) -> None:
        """Stop listening, and keep the port from others."""
        if self._is_listening:
            self._stop()
            if _BOUND_PORT_REFUSES:
                with suppress(OSError):  # `listen` tries again, and says why not.
                    self._bind_again()
                    self._share_address(False)

    async def close(self) -> None:
        self._stop()
        if self._opening:
            await asyncio.wait(self._opening)

    def _stop(self) -> None:
        if self._is_listening:
            self._unwatch()
            with suppress(OSError):  # A close alone does not stop it while a forked process shares it.
                self.socket.shutdown(socket.SHUT_RD)
        self._is_listening = False
        self.socket.close()

    def _bind_again(self) -> None:
        self.socket = socket.socket(self._family)
        try:
            if self._family == socket.AF_INET6:
                self.socket.setsockopt(socket.IPPROTO_IPV6, socket.IPV6_V6ONLY, self._only_ipv6)
            self._share_address(True)
            self.socket.bind(self._address)
        except OSError:
            self.socket.close()
            raise

    def _share_address(self, shares: bool) -> None:
        """It must, with its own old connections. While it does, another server could listen there."""
        if os.name == "posix":
            self.socket.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, shares)

    def _watch(self) -> None:
        try:
            while len(self._spares) < _SPARE_FILES:
                self._spares.append(os.open(os.devnull, os.O_RDONLY))
        except OSError as error:
            self._wait_for_files(error)
        else:
            self._loop.add_reader(self.socket, self._accept)

    def _unwatch(self) -> None:
        self._loop.remove_reader(self.socket)
        if self._retry is not None:
            self._retry.cancel()
        while self._spares:
            os.close(self._spares.pop())

    def _accept(self) -> None:
        for _ in range(BACKLOG):
            try:
                client, _ = self.socket.accept()
            except OSError as error:  # Any other means that none is waiting, or that this one has left.
                if error.errno in _OUT_OF_FILES:
                    self._wait_for_files(error)
                return
            task = self._loop.create_task(self._open(client, self.socket))
            self._opening.add(task)
            task.add_done_callback(self._opening.discard)

    async def _open(self, client: socket.socket, accepted_by: socket.socket) -> None:
        try:
            # asyncio does so only for a socket that names its protocol. A token would wait for an ACK.
            client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
            transport, _ = await self._loop.connect_accepted_socket(self._connect, client)
        except OSError:  # The client has left.
            client.close()
            return
        transport.max_size = _READ_BYTES  # type: ignore[attr-defined]
        if accepted_by.fileno() < 0:  # The port has closed meanwhile.
            transport.abort()

    def _wait_for_files(self, error: OSError) -> None:
        self._unwatch()
        self._retry = self._loop.call_later(_RETRY, self._watch)
        if not self._has_warned:
            self._has_warned = True
            logging.getLogger("llmsim").error(  # Or `--quiet` would hide why clients stall.
                "llmsim cannot accept more connections (%s), so new ones wait until others close. "
                "Raise the limit on open files, as with `ulimit -n`. This is said only once.",
                error.strerror,
            )
