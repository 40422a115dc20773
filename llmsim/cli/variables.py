"""Options that can be given in the environment, as a container's are."""

from typing import Any

import click


class OptionOrVariable(click.Option):
    """An option that is also the variable LLMSIM_<OPTION>."""

    def __init__(self, names: list[str], **settings: Any) -> None:
        variable = f"LLMSIM_{names[0].removeprefix('--').replace('-', '_').upper()}"
        super().__init__(names, envvar=variable, show_envvar=True, show_default=True, **settings)

    def resolve_envvar_value(self, ctx: click.Context) -> str | None:
        value = super().resolve_envvar_value(ctx)
        # Beside a Service named llmsim, Kubernetes sets LLMSIM_PORT to tcp://ADDRESS:PORT in every pod.
        return None if self.name == "port" and value and value.startswith("tcp://") else value
