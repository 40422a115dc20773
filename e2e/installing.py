"""Install what an end-to-end test needs, under .e2e/. What cannot be had fails: nothing is skipped."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

HOME = Path(__file__).resolve().parents[1] / ".e2e"
NO_TELEMETRY = {"DO_NOT_TRACK": "1", "HF_HUB_DISABLE_TELEMETRY": "1", "NO_UPDATE_NOTIFIER": "1"}


def _run(*command, cwd=None):
    done = subprocess.run(command, cwd=cwd, env=os.environ | NO_TELEMETRY, capture_output=True, text=True)
    if done.returncode:
        pytest.fail(
            f"{' '.join(map(str, command))} failed:\n{done.stdout[-2000:]}{done.stderr[-2000:]}", False
        )


def _once(name, wanted, install):
    folder = HOME / name
    stamp = folder / "installed"
    if not stamp.exists() or stamp.read_text() != repr(wanted):
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        install(folder)
        stamp.write_text(repr(wanted))
    return folder


def python_3(minor):
    """That Python, from the path or from pyenv."""
    found = [shutil.which(f"python3.{minor}"), *Path.home().glob(f".pyenv/versions/3.{minor}.*/bin/python")]
    for python in filter(None, found):
        if subprocess.run([python, "-c", ""], capture_output=True).returncode == 0:
            return python
    return pytest.fail(f"this test needs python3.{minor} on the path", False)


def python_packages(name, *requirements, python=sys.executable):
    """The `bin` folder of a virtual environment that has these packages."""

    def install(folder):
        _run(python, "-m", "venv", folder)
        _run(folder / "bin" / "python", "-m", "pip", "install", "--quiet", *requirements)

    return _once(name, requirements, install) / "bin"


def node_packages(name, *packages):
    """A folder whose node_modules has these packages."""

    def install(folder):
        _run(program("npm", "npm"), "install", "--prefix", folder, "--no-audit", "--no-fund", *packages)

    return _once(name, packages, install)


def program(name, debian_package):
    """The path of a program. As root on Debian it is installed, and otherwise the failure says how."""
    path = f"{os.environ['PATH']}{os.pathsep}/usr/sbin"
    if not shutil.which(name, path=path) and shutil.which("apt-get") and os.geteuid() == 0:
        _run("apt-get", "update")
        _run("env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "install", "-y", debian_package)
    found = shutil.which(name, path=path)
    return found or pytest.fail(f"this test needs {name}: apt-get install {debian_package}", False)


def conda_program(name):
    """The path of a program: one that is installed already, or else conda-forge's."""
    if found := shutil.which(name):
        return found
    return next(conda_package(name).glob(f"**/{name}"))


def conda_package(spec):
    """The folder of an environment that has this package of conda-forge's, such as `nodejs=22`."""
    micromamba = shutil.which("micromamba") or pytest.fail(f"this test needs micromamba, for {spec}", False)

    def install(folder):
        _run(micromamba, "create", "--yes", "--prefix", folder / "env", "--channel", "conda-forge", spec)

    return _once(spec.partition("=")[0], spec, install) / "env"
