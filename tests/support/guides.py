"""Follow the README and the guides as a reader does, one section at a time.

A block whose first line is a comment with a file's name is saved as that file. An `sh` block has commands.
A `console` block has commands behind `$ `, each with its whole output. There `...` stands for any part of a
line, or by itself for any lines. Commands must succeed, or fail in a block that opens with `console fails`.
A Python test file that no command of its page names is run with pytest.
"""

import os
import re
import signal
import subprocess
import sys
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

from tests.support.pages import ROOT

GUIDES = ["README.md", "docs/getting-started.md", "docs/recipes.md"]
# These need more than the development tools, so e2e/test_recipes.py follows them.
END_TO_END = [
    "llmsim",
    "Around any command",
    "As a sidecar",
    "Install",
    "pydantic-ai",
    "LangChain",
    "Vitest or Jest",
]
_PYTEST = "pytest -q -W error::DeprecationWarning"
_USUAL_URL = "http://127.0.0.1:8000"


@dataclass
class Command:
    line: str
    shown: str = "..."
    fails: bool = False


@dataclass
class Section:
    title: str
    files: dict[str, str]  # With those of the page's earlier sections.
    commands: list[Command] = field(default_factory=list)
    blocks: int = 0


def sections_of(text):
    """Those that have a block. One that could not be run is an error."""
    sections = [Section("", {})]
    parts = re.findall(r"^#+ ([^\n]*)|^```([^\n]*)\n(.*?)^```", text, re.MULTILINE | re.DOTALL)
    named = "".join(code for _, language, code in parts if language.startswith(("sh", "console")))
    for title, language, code in parts:
        section = sections[-1]
        if title:
            sections.append(Section(title, dict(section.files)))
            continue
        section.blocks += 1
        if language == "sh":
            section.commands += map(Command, code.splitlines())
        elif language in ("console", "console fails") and code.startswith("$ "):
            for part in re.split(r"^\$ ", code, flags=re.MULTILINE)[1:]:
                line, _, shown = part.partition("\n")
                section.commands.append(Command(line, shown, fails=language != "console"))
        elif name := re.match(r"(?:#|//) ([\w.]+\.\w+)\n", code):
            section.files[name[1]] = code
            if name[1].startswith("test_") and name[1] not in named:
                section.commands.append(Command(f"{_PYTEST} {name[1]}", "...\n... passed..."))
        else:
            raise ValueError(f"this block is neither a named file nor commands:\n{code}")
    return [section for section in sections if section.blocks]


SECTIONS = [section for page in GUIDES for section in sections_of((ROOT / page).read_text("utf-8"))]


def is_shown(output, shown):
    pattern = "".join(
        r"(?:.*\n)*" if line == "..." else ".*".join(map(re.escape, line.split("..."))) + r"\n"
        for line in shown.splitlines()
    )
    return re.fullmatch(pattern, output.rstrip("\n") + "\n") is not None


def follow(section, folder, programs=(), env=None):
    """`programs` are folders to look in first. A server gets a free port, which then stands for 8000."""
    for name, code in section.files.items():
        (folder / name).write_text(code, "utf-8")
    env = {name: value for name, value in os.environ.items() if not name.startswith("LLMSIM_")} | {
        "PATH": os.pathsep.join(map(str, [*programs, Path(sys.executable).parent, os.environ["PATH"]])),
        "LLMSIM_PORT": "0",
        "NO_COLOR": "1",
        "PYTEST_ADDOPTS": "-p no:asyncio -p no:aiohttp",  # A reader does not have our plugins.
        **(env or {}),
    }
    url, activation = None, ""
    with ExitStack() as running:
        for command in section.commands:
            if _USUAL_URL in command.line.partition("#")[0]:
                assert url, f"no server was started for {command.line}"
            line = command.line.replace(_USUAL_URL, url or _USUAL_URL).replace("/path/to/llmsim", str(ROOT))
            process = running.enter_context(_started(activation + line, folder, env))
            if re.match(r"(llmsim|python3 tasks\.py) serve", line):
                url, output = _until_it_serves(process)
            else:
                output = process.communicate(timeout=900)[0]
                assert process.returncode == command.fails, f"$ {line}\n{output}"
            assert is_shown(output, command.shown), f"$ {line}\n{output}\nThe page shows:\n{command.shown}"
            if line.startswith(". "):  # Each command has a shell of its own.
                activation = f"{line}\n"


@contextmanager
def _started(script, folder, env):
    settings = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with subprocess.Popen(
        ["sh", "-ec", script], cwd=folder, env=env, text=True, start_new_session=True, **settings
    ) as process:
        try:
            yield process
        finally:
            if process.poll() is None:
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)


def _until_it_serves(process):
    """Its URL, and its output as it would be on port 8000."""
    output = ""
    for line in process.stdout:
        output += line
        if found := re.fullmatch(r"llmsim is serving on (\S+)\n", line):
            return found[1], output.replace(found[1], _USUAL_URL)
    raise AssertionError(f"the server did not start:\n{output}")
