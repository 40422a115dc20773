"""The `llmsim` command, run as a user runs it."""

import os
import re
import subprocess
import sys
from contextlib import contextmanager

from tests.support.client import PATIENCE

COMMAND = [sys.executable, "-W", "error", "-m"]


def _environment(extra):
    return {name: value for name, value in os.environ.items() if not name.startswith("LLMSIM_")} | (
        extra or {}
    )


def run(*arguments, module="llmsim", cwd=None, env=None, timeout=4 * PATIENCE):
    command = [*COMMAND, module, *map(str, arguments)]
    settings = {"cwd": cwd, "env": _environment(env), "encoding": "utf-8", "errors": "replace"}
    return subprocess.run(command, capture_output=True, timeout=timeout, check=False, **settings)


@contextmanager
def started(*arguments, module="llmsim", cwd=None, env=None):
    """A command that prints a URL on its first line. The process has that as `url`."""
    command, pipe = [*COMMAND, module, *map(str, arguments)], subprocess.PIPE
    with subprocess.Popen(
        command, stdout=pipe, stderr=pipe, cwd=cwd, env=_environment(env), text=True
    ) as process:
        try:
            found = re.search(r"https?://[\w.:\[\]]+", process.stdout.readline())
            assert found, process.stderr.read()
            process.url = found[0]
            yield process
        finally:
            process.kill()


def serving(*arguments, cwd=None, env=None):
    return started("serve", "--port", 0, *arguments, cwd=cwd, env=env)
