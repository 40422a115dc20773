"""What users install and deploy: the wheel, the git URL, the image, and the files in examples/."""

import json
import re
import subprocess
import sys
from urllib.request import urlopen

import pytest
import yaml
from openai import OpenAI

from e2e import image
from e2e.installing import conda_program, python_packages
from e2e.running import ROOT, output

TEST = """
import json
from urllib.request import urlopen

import pytest


def ask(url):
    body = b'{"prompt": "Hi", "max_tokens": 16, "ignore_eos": true}'
    with urlopen(f"{url}/completions", body) as response:
        return json.load(response)["usage"]["completion_tokens"]


@pytest.mark.llmsim("short_stop")
def test_it(llmsim):
    assert ask(llmsim.base_url) == llmsim.journal[0].truth.tokens == 3
"""


@pytest.fixture(scope="module", params=["wheel", "git"])
def installed(request, tmp_path_factory):
    """The `bin` folder of a new environment that has only llmsim and pytest."""
    folder = tmp_path_factory.mktemp(request.param)
    wanted = f"git+{ROOT.as_uri()}"
    if request.param == "wheel":
        output(sys.executable, "-m", "build", "--outdir", folder, ROOT)
        wanted = next(folder.glob("*.whl"))
    output(sys.executable, "-m", "venv", folder / "venv")
    output(folder / "venv/bin/pip", "install", wanted, "pytest")
    return folder / "venv/bin"


@pytest.fixture
def url(installed, tmp_path):
    """That of the installed command, serving a bundled scenario from an empty folder."""
    command = [installed / "llmsim", "serve", "--scenario", "short_stop.yaml", "--port", "0"]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield re.search(r"http://\S+", server.stdout.readline())[0]
        finally:
            server.terminate()


def test_a_new_install_serves_the_sdk(url):
    with OpenAI(base_url=f"{url}/v1", api_key="none") as client:
        reply = client.chat.completions.create(
            model="m",
            messages=[{"role": "user", "content": "Hi"}],
            max_tokens=16,
            extra_body={"ignore_eos": True},
        )
    assert (reply.usage.completion_tokens, reply.choices[0].finish_reason) == (3, "stop")


def test_a_new_install_serves_every_file_of_the_page(url):
    files = {path.name: path.read_bytes() for path in (ROOT / "llmsim/server/control/static").iterdir()}
    files[""] = files.pop("index.html")
    described = yaml.safe_load(files.pop("openapi.yaml"))

    def served(name):
        with urlopen(f"{url}/_llmsim/{name}") as response:
            return response.read()

    assert [name for name, content in files.items() if served(name) != content] == []
    assert json.loads(served("openapi.json"))["paths"].keys() == described["paths"].keys()


def test_a_new_install_has_every_command_and_scenario(installed, tmp_path):
    """The help imports each command, and so fails on a dependency that is not declared."""
    assert "Turn saved traffic into a scenario" in output(installed / "llmsim", "--help", cwd=tmp_path)
    listed = json.loads(output(installed / "llmsim", "list", "--json", cwd=tmp_path))
    assert {one["name"] for one in listed} == {path.stem for path in ROOT.glob("scenarios/*.yaml")}


def test_a_new_install_runs_a_command_with_googles_dummy_credentials(installed, tmp_path):
    script = 'test -s "${GOOGLE_APPLICATION_CREDENTIALS:?}" && echo found'
    home = {"HOME": str(tmp_path), "CLOUDSDK_CONFIG": str(tmp_path), "GOOGLE_APPLICATION_CREDENTIALS": ""}
    assert output(installed / "llmsim", "run", "--", "sh", "-c", script, cwd=tmp_path, env=home) == "found\n"


def test_a_new_install_has_the_fixture(installed, tmp_path):
    (tmp_path / "test_it.py").write_text(TEST)
    assert "\n1 passed" in output(installed / "pytest", "-q", "--strict-markers", cwd=tmp_path)


def test_the_image():
    image.build_and_check()


@pytest.mark.parametrize("name", ["compose.yaml", "compose-tls.yaml"])
def test_a_compose_file(name):
    config = output(conda_program("docker-compose"), "-f", ROOT / "examples" / name, "config")
    assert (
        yaml.safe_load(config)["services"]["tests"]["depends_on"]["llmsim"]["condition"] == "service_healthy"
    )


def test_the_workflow():
    assert output(conda_program("actionlint"), ROOT / "examples/github-actions.yaml") == ""


@pytest.mark.parametrize("name", ["sidecar", "deployment"])
def test_the_kubernetes_files(name):
    """kubectl needs a cluster and kubeconform the network. This validator brings the schemas along."""
    validate = python_packages("kubernetes", "kubernetes-validate") / "kubernetes-validate"
    file = ROOT / f"examples/kubernetes-{name}.yaml"
    assert output(validate, "--strict", file).count("passed for") == len(
        [*yaml.safe_load_all(file.read_text())]
    )
