"""The Node SDK, and a client that is generated from the OpenAPI description."""

import json

from e2e.installing import program, python_packages
from e2e.running import ROOT, output
from tests.support.client import fetch


def node(node_modules, script, *arguments):
    return output(
        program("node", "nodejs"),
        ROOT / "e2e/node" / script,
        *arguments,
        env={"NODE_PATH": str(node_modules)},
    )


def test_the_sdk_drives_a_space_and_a_hold(llmsim, node_modules):
    results = json.loads(node(node_modules, "hold.cjs", llmsim.url))
    assert results == [["one two three four", "stop", True], ["one two", "abort", False]]


def test_a_client_generated_from_the_openapi_description_works(llmsim, tmp_path):
    tools = python_packages("openapi", "openapi-spec-validator", "openapi-python-client")
    (tmp_path / "openapi.json").write_bytes(fetch(llmsim.url, "/_llmsim/openapi.json").body)
    output(tools / "openapi-spec-validator", "openapi.json", cwd=tmp_path)
    output(
        tools / "openapi-python-client",
        "generate",
        "--path",
        "openapi.json",
        "--meta",
        "none",
        "--output-path",
        "made",
        cwd=tmp_path,
    )
    fetch(llmsim.url, "/v1/completions", {"prompt": "Hi", "max_tokens": 3})
    script = (
        "import sys, made, made.api.default.get_journal as get\n"
        "print(get.sync(client=made.Client(sys.argv[1])).exchanges[0].truth.reason)"
    )
    assert output(tools / "python", "-c", script, llmsim.url, cwd=tmp_path) == "length\n"
