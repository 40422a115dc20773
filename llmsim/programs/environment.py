"""The environment that a program is given."""

from llmsim.testing.controls import Controls


def environment_of(controls: Controls) -> dict[str, str]:
    """The fixture's variables, and llmsim's root for programs that know none of those."""
    return controls.env | {"LLMSIM_URL": controls.url}
