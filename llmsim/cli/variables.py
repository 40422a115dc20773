"""Options that can be given in the environment, as a container's are."""

import os
from typing import Any

import click


class OptionOrVariable(click.Option):
    """An option that is also the variable LLMSIM_<OPTION>."""

    def __init__(self, names: list[str], **settings: Any) -> None:
        variable = f"LLMSIM_{names[0].removeprefix('--').replace('-', '_').upper()}"
        super().__init__(names, envvar=variable, show_envvar=True, show_default=True, **settings)

    def resolve_envvar_value(self, ctx: click.Context) -> str | None:
        value = os.environ.get(str(self.envvar)) or None  # click 8.2 itself reads `false` as true.
        # Beside a Service named llmsim, Kubernetes sets LLMSIM_PORT to tcp://ADDRESS:PORT in every pod.
        return None if self.name == "port" and value and value.startswith("tcp://") else value
