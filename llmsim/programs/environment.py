"""The environment that a program is given."""

from collections.abc import Collection

from llmsim.dialects.clients import ALL_CLIENTS
from llmsim.testing.controls import Controls
from llmsim.testing.environment import subprocess_environment


def environment_of(
    server: Controls, clients: Collection[str] | None, dialect: str | None = None
) -> dict[str, str]:
    """The variables of `clients`, or of all, and llmsim's own for programs that know none of those."""
    if clients is None:
        # A program may prefer Azure once its variables are there, and another dialect lacks its paths.
        clients = [name for name in ALL_CLIENTS if name != "azure" or dialect is None]
    authority = server._authority()
    own = {"LLMSIM_URL": server.url} | ({} if authority is None else {"LLMSIM_CA_FILE": server.ca_file})
    return subprocess_environment(server.url, [*clients, dialect], authority) | own
