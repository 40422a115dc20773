"""What curl, Node's `http2` and AWS's JavaScript SDK see of each kind of cut, with TLS and without."""

import json
import subprocess

import pytest

from e2e.installing import node_packages, program
from e2e.running import ROOT, output
from llmsim import Simulator
from tests.support.client import asking
from tests.support.fox import FIVE, FOX

CUTS = {
    "whole": None,
    "clean": {"cut": "clean"},
    "reset": {"cut": "reset"},
    "cancel": {"cut": "reset", "http2": "cancel"},
    "goaway": {"cut": "reset", "http2": "goaway"},
    "close": {"cut": "close"},
}


@pytest.fixture(params=[False, True], ids=["plain", "tls"])
def serve(request):
    """Gives a server that cuts its reply in that way, and the variables by which a client trusts it."""
    with Simulator(tls=request.param) as simulator:

        def serve(kind):
            simulator.reply(text=FOX, faults=[CUTS[kind] | {"after": "token 5"}] if CUTS[kind] else [])
            names = ("CURL_CA_BUNDLE", "NODE_EXTRA_CA_CERTS")
            return simulator, dict.fromkeys(names, simulator.ca_file) if request.param else {}

        yield serve
        assert [(one.http_version, one.tls) for one in simulator.journal] == [("2", request.param)]


def node(script, *arguments, env):
    return json.loads(output(program("node", "nodejs"), ROOT / "e2e/node" / script, *arguments, env=env))


@pytest.mark.parametrize(
    ("kind", "fails", "complaint"),
    [
        ("whole", False, ""),
        ("clean", False, ""),
        ("reset", True, "INTERNAL_ERROR"),
        ("cancel", True, "CANCEL"),
        ("goaway", True, "curl: ("),
        ("close", True, "curl: ("),
    ],
)
def test_curl(serve, kind, fails, complaint):
    (simulator, trust), (path, body) = serve(kind), asking()
    options = ["--http2"] if trust else ["--http2-prior-knowledge"]
    command = [
        program("curl", "curl"),
        "-q",
        "-sSN",
        *options,
        "--json",
        json.dumps(body),
        simulator.url + path,
    ]
    done = subprocess.run(command, env=trust, capture_output=True, text=True, timeout=30)
    assert (done.stdout, bool(done.returncode)) == (simulator.journal[0].sent, fails)
    assert complaint in done.stderr


@pytest.mark.parametrize(
    ("kind", "error", "code", "goaway"),
    [
        ("whole", None, 0, None),
        ("clean", None, 0, None),
        ("reset", "ERR_HTTP2_STREAM_ERROR", 2, None),
        ("cancel", None, 8, None),
        ("goaway", None, 8, 0),
        ("close", None, 8, None),
    ],
)
def test_nodes_http2(serve, kind, error, code, goaway):
    simulator, trust = serve(kind)
    seen = node("http2.cjs", simulator.url, env=trust)
    assert seen == {"body": simulator.journal[0].sent, "error": error, "code": code, "goaway": goaway}


@pytest.fixture(scope="module")
def aws():
    modules = node_packages("aws", "@aws-sdk/client-bedrock-runtime@3") / "node_modules"
    return {"NODE_PATH": str(modules), "AWS_EC2_METADATA_DISABLED": "true", "AWS_CONFIG_FILE": "/dev/null"}


@pytest.mark.parametrize(
    ("how", "kind", "text", "error"),
    [
        ("stream", "whole", FOX, None),
        ("stream", "clean", FIVE, None),
        ("stream", "reset", FIVE, "ERR_HTTP2_STREAM_ERROR"),
        ("stream", "cancel", FIVE, None),
        ("stream", "goaway", FIVE, None),
        ("stream", "close", FIVE, None),
        ("unary", "whole", FOX, None),
        ("unary", "clean", "", "SyntaxError"),
        ("unary", "reset", "", "ERR_HTTP2_STREAM_ERROR"),
        ("unary", "close", "", "SyntaxError"),
    ],
)
def test_the_aws_sdk(serve, aws, how, kind, text, error):
    simulator, trust = serve(kind)
    seen = node("bedrock.cjs", simulator.url, how, env=aws | trust)
    assert seen == {"text": text, "reason": "end_turn" if kind == "whole" else None, "error": error}
