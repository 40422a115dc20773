"""A hub on a port."""

import socket
from functools import partial

from llmsim.server.app import Chooser, handle, note_unreadable
from llmsim.server.hub import Hub
from llmsim.server.transport.port import Port


class Listener(Port):
    def __init__(self, hub: Hub, sock: socket.socket, choose_space: Chooser | None = None) -> None:
        super().__init__(partial(handle, hub, choose_space=choose_space), sock)
        self.hub = hub

    def on_connection(self) -> None:
        self.hub.connections += 1

    def on_unreadable(self, target: str, cause: str) -> None:
        note_unreadable(self.hub, target, cause)

    def on_close(self) -> None:
        self.hub.hang_up()
