"""Build the image `llmsim` and check it: with Docker if an engine runs, else with buildah, as root."""

import json
import os
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path
from urllib.request import urlopen

from e2e.installing import HOME, program
from e2e.running import ROOT, listening, output
from tests.support.certificates import answer, trusting
from tests.support.client import Connection, asking, fetch

IMAGE = "llmsim"


class Docker:
    def build(self):
        output("docker", "build", "--tag", IMAGE, ROOT, timeout=1800)

    @contextmanager
    def run(self, folder, variable):
        """Gives a healthy container's address, and a function that stops it and returns its exit status."""
        volumes = ["--volume", f"{folder}:/scenarios:ro", "--volume", f"{folder}/tls:/tls"]
        options = ["--read-only", "--publish", "127.0.0.1::8000", "--env", variable, *volumes]
        id = output("docker", "run", "--detach", *options, IMAGE).strip()

        def state(template):
            return output("docker", "inspect", "--format", template, id).strip()

        def stop():
            output("docker", "stop", id)
            return int(state("{{.State.ExitCode}}"))

        try:
            while (health := state("{{.State.Health.Status}}")) == "starting":
                time.sleep(0.2)
            assert health == "healthy"
            assert output("docker", "exec", id, "id", "-u").strip() != "0"
            yield output("docker", "port", id, "8000").split()[0], stop
        finally:
            output("docker", "rm", "--force", id)


class Buildah:
    """With no engine, the image's own user, environment and command run in a read-only chroot."""

    def __call__(self, *arguments):
        storage = [
            "--root",
            HOME / "containers",
            "--runroot",
            HOME / "containers-run",
            "--storage-driver",
            "vfs",
        ]
        return output(program("buildah", "buildah"), *storage, *arguments, timeout=1800).strip()

    def build(self):
        if "llmsim-base" not in self("images"):
            self._make_base()
        wanted = ["--python-version", "3.11", "--only-binary", ":all:", ROOT, "hatchling"]
        output(sys.executable, "-m", "pip", "download", "--quiet", "--dest", ROOT / "build/wheels", *wanted)
        self(
            *("build", "--isolation", "chroot", "--pull-never", "--format", "docker", "--tag", IMAGE),
            *("--build-arg", "BASE=localhost/llmsim-base"),
            *("--build-arg", "PIP_OPTIONS=--no-index --find-links=/src/build/wheels", ROOT),
        )
        self("rmi", "--prune")

    def _make_base(self):
        mirror = next(
            word
            for word in output("apt-get", "indextargets", "--format", "$(REPO_URI)").split()
            if "security" not in word
        )
        container = self("from", "scratch")
        packages = "--include=python3,python3-pip,python3-venv"
        output(
            program("debootstrap", "debootstrap"),
            "--variant=minbase",
            packages,
            "bookworm",
            self("mount", container),
            mirror,
            timeout=1800,
        )
        self("commit", "--rm", container, "llmsim-base")

    @contextmanager
    def run(self, folder, variable):
        image = json.loads(self("inspect", "--type", "image", IMAGE))["Docker"]["config"]
        container = self("from", "--pull-never", IMAGE)
        root = self("mount", container)
        chroot = [
            "chroot",
            f"--userspec={image['User']}",
            root,
            "env",
            "-i",
            "-C",
            image["WorkingDir"],
            *image["Env"],
        ]
        script = [
            ["mount", "--bind", "-o", "ro", root, root],
            ["mount", "--bind", "-o", "ro", str(folder), f"{root}/scenarios"],
            ["mount", "--bind", f"{folder}/tls", f"{root}/tls"],
            ["mount", "--rbind", "/proc", f"{root}/proc"],
            ["exec", *chroot, variable, *image["Entrypoint"], *image["Cmd"]],
        ]
        check = [*chroot, *image["Healthcheck"]["Test"][1:]]
        assert Path(root, "tls").stat().st_uid == int(image["User"].partition(":")[0])
        assert subprocess.run(check, capture_output=True).returncode == 1, "port 8000 is in use"
        try:
            with listening(
                8000,
                HOME / "image.log",
                "unshare",
                "--mount",
                "sh",
                "-c",
                " && ".join(map(shlex.join, script)),
            ) as process:
                shutil.copy(f"{folder}/llmsim.py", f"{root}/scenarios")  # The check is outside the mounts.
                output(*check)
                assert "0.0.0.0:8000" in (HOME / "image.log").read_text()
                assert "Uid:\t0" not in Path(f"/proc/{process.pid}/status").read_text()
                assert os.statvfs(f"/proc/{process.pid}/root/tmp").f_flag & os.ST_RDONLY
                yield "127.0.0.1:8000", lambda: process.send_signal(signal.SIGTERM) or process.wait()
        finally:
            self("rm", container)


def build_and_check():
    has_engine = (
        shutil.which("docker") and subprocess.run(["docker", "info"], capture_output=True).returncode == 0
    )
    engine = Docker() if has_engine else Buildah()
    HOME.mkdir(exist_ok=True)
    engine.build()
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o755)
        Path(folder, "tls").mkdir()
        Path(folder, "tls").chmod(0o777)
        Path(folder, "llmsim.py").write_text("raise SystemExit('the wrong llmsim')")
        Path(folder, "mine.yaml").write_text("text: from a mounted file")
        for scenario, expected in [
            ("mine.yaml", b"from a mounted file"),
            ("short_stop", b'"completion_tokens":3'),
        ]:
            with (
                engine.run(folder, f"LLMSIM_SCENARIO={scenario}") as (address, stop),
                Connection(url := f"http://{address}") as held,
            ):
                assert expected in fetch(url, *asking(stream=False)).body
                with urlopen(f"{url}/_llmsim/") as page:
                    assert b"llmsim journal" in page.read()
                held.send(*asking(), headers={"x-llmsim-space": "abort_pause"}).read(chunks=1)
                began = time.monotonic()
                assert stop() == 0
                print(
                    f"{type(engine).__name__}: served {scenario}, stopped in {time.monotonic() - began:.2f} s"
                )
        with engine.run(folder, "LLMSIM_TLS_CA=/tls/ca.pem") as (address, stop):
            assert answer(f"https://{address}", trusting(f"{folder}/tls/ca.pem"))
            assert stop() == 0


if __name__ == "__main__":
    build_and_check()
