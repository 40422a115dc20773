"""From launch to the first answer, against importing the libraries."""

import compileall
import subprocess
import sys
from collections.abc import Iterator
from statistics import median
from time import monotonic

from e2e.running import ROOT
from tests.support.client import asking, fetch

RUNS = 21
# pydantic loads almost nothing until a name is used, so both readings of "importing" are measured.
BASELINES = {
    "import aiohttp, pydantic, click": "import aiohttp, pydantic, click",
    "the same, as used": "import aiohttp.web, click; from pydantic import BaseModel",
}


def importing(code: str) -> float:
    began = monotonic()
    subprocess.run([sys.executable, "-c", code], check=True)
    return monotonic() - began


def launching() -> float:
    began = monotonic()
    command = [sys.executable, "-m", "llmsim", "serve", "--port", "0", "--quiet", "--scenario", "short_stop"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        assert fetch(server.stdout.readline().split()[-1], *asking()).status == 200
        seconds = monotonic() - began
        server.terminate()
    return seconds


def measure() -> Iterator[tuple[str, str]]:
    compileall.compile_dir(ROOT / "llmsim", quiet=1)  # As an install does.
    runs = [[launching(), *map(importing, BASELINES.values())] for _ in range(RUNS)]
    own, *others = map(median, zip(*runs, strict=True))
    yield "launch to first answer", f"{own * 1000:.0f} ms"
    for label, seconds in zip(BASELINES, others, strict=True):
        yield label, f"{seconds * 1000:.0f} ms, so {own / seconds:.2f} times"
