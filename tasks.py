"""Usage: python3 tasks.py TASK [ARGUMENTS]

  serve   Run the server. The arguments are those of `llmsim serve`.
  test    Run the tests. The arguments are pytest's, such as the name of one file.
  lint    Check the code's style, types and layers.
  e2e     Run the tests that install and drive other programs.
  image   Build the container image, and test it.
  bench   Measure speed and memory.

The first run makes .venv. Later ones use it as it is, until pyproject.toml or constraints.txt changes.
LLMSIM_VENV names another folder. LLMSIM_VERSIONS chooses the versions of llmsim's dependencies: `pinned`,
which is the default, `oldest` or `newest`.
"""

import hashlib
import os
import subprocess
import sys
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent
VENV = Path(os.environ.get("LLMSIM_VENV", ROOT / ".venv")).resolve()
BIN = VENV / ("Scripts" if os.name == "nt" else "bin")
VERSIONS = os.environ.get("LLMSIM_VERSIONS", "pinned")

# For each task: whether it needs the development tools, and its commands.
TASKS = {
    "serve": (False, [["llmsim", "serve"]]),
    "test": (True, [["pytest", "-n", "auto", "--maxprocesses", "8"]]),
    "lint": (True, [["ruff", "check"], ["ruff", "format", "--check"], ["mypy"], ["lint-imports"]]),
    "image": (True, [["python", "-m", "e2e.image"]]),
    "e2e": (True, [["python", "-m", "e2e"]]),
    "bench": (True, [["python", "-m", "bench"]]),
}


def run(command: list[str], folder: Path | None = ROOT) -> None:
    if status := subprocess.call(command, cwd=folder):
        sys.exit(status)


def versions(project: dict[str, Any]) -> list[str]:
    """Constraints for pip. Only llmsim's own dependencies vary: the development tools stay pinned."""
    pinned = (ROOT / "constraints.txt").read_text().splitlines()
    if VERSIONS == "pinned":
        return pinned
    tools = {name.lower() for name in project["dependency-groups"]["dev"]}
    kept = [line for line in pinned if line.partition("==")[0].lower().replace("_", "-") in tools]
    if VERSIONS == "newest":
        return kept
    own = [*project["project"]["dependencies"], *project["project"]["optional-dependencies"]["tokenizer"]]
    return kept + [requirement.replace(">=", "==") for requirement in own]


def set_up(for_development: bool) -> None:
    import tomllib

    text = (ROOT / "pyproject.toml").read_text("utf-8")
    project = tomllib.loads(text)
    constraints = "\n".join(versions(project))
    state = hashlib.sha256(f"{text}{constraints}{ROOT}".encode()).hexdigest()
    stamp = VENV / ("llmsim-dev.stamp" if for_development else "llmsim.stamp")
    if stamp.exists() and stamp.read_text() == state and VERSIONS != "newest":
        return
    what = "llmsim and the development tools" if for_development else "llmsim"
    print(f"Installing {what} into {VENV}. This can take a minute or two.", file=sys.stderr)
    if not (BIN / "pip").exists() and not (BIN / "pip.exe").exists():
        run([sys.executable, "-m", "venv", str(VENV)])
    (VENV / "constraints.txt").write_text(constraints)
    wanted = [".[tokenizer]", *project["dependency-groups"]["dev"]] if for_development else ["."]
    pip = [str(BIN / "python"), "-m", "pip", "install", "--quiet", "--disable-pip-version-check"]
    upgrade = ["--upgrade", "--upgrade-strategy", "eager"] if VERSIONS == "newest" else []
    run([*pip, *upgrade, "--constraint", str(VENV / "constraints.txt"), "--editable", *wanted])
    stamp.write_text(state)


def main(name: str = "", *arguments: str) -> None:
    if name in ("-h", "--help"):
        print(__doc__)
        return
    if name not in TASKS:
        sys.exit(__doc__)
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("llmsim needs Python 3.11 or later.")
    if VERSIONS not in ("pinned", "oldest", "newest"):
        sys.exit(f"LLMSIM_VERSIONS is pinned, oldest or newest, not {VERSIONS!r}.")
    for_development, commands = TASKS[name]
    set_up(for_development)
    os.environ["PATH"] = f"{BIN}{os.pathsep}{os.environ.get('PATH', '')}"
    for program, *fixed in commands:
        command = [str(BIN / program), *fixed, *arguments]
        if name == "serve" and os.name == "posix":
            os.execv(command[0], command)  # So that signals reach the server.
        run(command, None if name == "serve" else ROOT)


if __name__ == "__main__":
    main(*sys.argv[1:])
