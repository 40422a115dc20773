"""The image's health check, run by the Dockerfile's own words."""

import json
import re
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from e2e.running import free_port
from tests.support.client import PATIENCE
from tests.support.pages import ROOT
from tests.support.processes import started

_, *WORDS = json.loads(re.search(r"HEALTHCHECK .* CMD (.*)", (ROOT / "Dockerfile").read_text())[1])
pytestmark = pytest.mark.skipif(not Path("/proc/self").exists(), reason="the image is Linux")


def skip_without(host):
    """Not through llmsim's `bind`, whose faults must fail the test."""
    try:
        socket.create_server((host, 0), family=socket.AF_INET6 if ":" in host else socket.AF_INET).close()
    except OSError:
        pytest.skip(f"this machine lacks {host}")


@pytest.mark.parametrize(
    ("host", "options", "variables"),
    [
        ("127.0.0.1", "", "LLMSIM_PORT={}"),
        ("127.0.0.1", "--tls --port {}", "LLMSIM_PORT=tcp://127.0.0.1:9"),
        ("::1", "--host ::1 --port={}", "LLMSIM_HOST=127.0.0.2"),
        ("127.0.0.2", "", "LLMSIM_HOST=127.0.0.2 LLMSIM_PORT={} LLMSIM_TLS=1"),
    ],
)
def test_it_follows_the_server_unnoticed_beside_a_mounted_module(tmp_path, host, options, variables):
    skip_without(host)
    port = free_port()
    env = dict(word.split("=") for word in variables.format(port).split())
    (tmp_path / "llmsim.py").write_text("raise SystemExit('the wrong llmsim')")

    def check(process):
        command = [sys.executable, *WORDS, str(process.pid)]
        return subprocess.run(
            command, cwd=tmp_path, env=env, capture_output=True, text=True, timeout=PATIENCE
        )

    with started("serve", *options.format(port).split(), env=env) as server:
        healthy = check(server)
        assert (healthy.returncode, healthy.stderr) == (0, "")
        server.terminate()
        assert server.communicate(timeout=PATIENCE) == ("", "")
    env |= {"LLMSIM_HOST": host, "LLMSIM_PORT": str(port)}
    gone = check(server)
    assert (gone.returncode, gone.stderr.startswith("llmsim does not answer")) == (1, True)
