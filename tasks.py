"""Set-up and chores, with nothing but Python: `python3 tasks.py serve|test|lint|e2e|image|bench [ARGUMENTS]`.

The first run makes .venv. Later ones use it as it is, until pyproject.toml or constraints.txt changes.
"""

import hashlib
import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = Path(os.environ.get("LLMSIM_VENV", ROOT / ".venv")).resolve()
BIN = VENV / ("Scripts" if os.name == "nt" else "bin")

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


def set_up(for_development: bool) -> None:
    import tomllib

    project = (ROOT / "pyproject.toml").read_bytes()
    state = hashlib.sha256(project + (ROOT / "constraints.txt").read_bytes() + bytes(ROOT)).hexdigest()
    stamp = VENV / ("llmsim-dev.stamp" if for_development else "llmsim.stamp")
    if stamp.exists() and stamp.read_text() == state:
        return
    print(f"Installing llmsim into {VENV}", file=sys.stderr)
    if not (BIN / "pip").exists() and not (BIN / "pip.exe").exists():
        run([sys.executable, "-m", "venv", str(VENV)])
    tools = tomllib.loads(project.decode())["dependency-groups"]["dev"]
    wanted = [".[tokenizer]", *tools] if for_development else ["."]
    pip = [str(BIN / "python"), "-m", "pip", "install", "--quiet", "--disable-pip-version-check"]
    run([*pip, "--constraint", "constraints.txt", "--editable", *wanted])
    stamp.write_text(state)


def main(name: str = "", *arguments: str) -> None:
    if name not in TASKS:
        sys.exit(__doc__)
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("llmsim needs Python 3.11 or later.")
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
