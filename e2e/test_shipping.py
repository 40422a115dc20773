"""What users install and deploy: the wheel, the git URL, the image, and the files in examples/."""

import re
import subprocess
import sys

import pytest
import yaml
from openai import OpenAI

from e2e import image
from e2e.installing import conda_program, python_packages
from e2e.running import ROOT, output


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_a_new_install_serves_the_sdk_from_an_empty_folder(tmp_path, source):
    wanted = f"git+{ROOT.as_uri()}"
    if source == "wheel":
        output(sys.executable, "-m", "build", "--outdir", tmp_path, ROOT)
        wanted = next(tmp_path.glob("*.whl"))
    output(sys.executable, "-m", "venv", tmp_path / "venv")
    output(tmp_path / "venv/bin/pip", "install", wanted)
    (tmp_path / "empty").mkdir()
    command = [tmp_path / "venv/bin/llmsim", "serve", "--scenario", "short_stop.yaml", "--port", "0"]
    with subprocess.Popen(command, cwd=tmp_path / "empty", stdout=subprocess.PIPE, text=True) as server:
        try:
            url = re.search(r"http://\S+", server.stdout.readline())[0]
            with OpenAI(base_url=f"{url}/v1", api_key="none") as client:
                reply = client.chat.completions.create(
                    model="m",
                    messages=[{"role": "user", "content": "Hi"}],
                    max_tokens=16,
                    extra_body={"ignore_eos": True},
                )
        finally:
            server.terminate()
    assert (reply.usage.completion_tokens, reply.choices[0].finish_reason) == (3, "stop")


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
