"""`llmsim audit` on real gateways."""

import json
from collections import Counter

import pytest

from e2e.installing import HOME, program, python_packages
from e2e.running import free_port, listening
from tests.support.pages import assert_generated
from tests.support.processes import run

LITELLM = "1.108.22"
NGINX = """
daemon off; master_process off; pid {folder}/pid; error_log stderr; events {{}}
http {{
    access_log off;
    client_body_temp_path {folder}; proxy_temp_path {folder};
    fastcgi_temp_path {folder}; uwsgi_temp_path {folder}; scgi_temp_path {folder};
    server {{ listen 127.0.0.1:{port}; location / {{ proxy_pass http://127.0.0.1:{upstream}; {settings} }} }}
}}
"""


def audit(port, upstream, *options):
    result = run(
        "audit", "--via", f"http://127.0.0.1:{port}", "--port", upstream, "--json", *options, timeout=900
    )
    assert result.returncode in (0, 1), result.stderr
    report = json.loads(result.stdout)
    assert result.returncode == (not report["passed"])
    return report


@pytest.mark.parametrize(
    ("settings", "kinds"),
    [
        ("proxy_buffering off;", set()),
        ("proxy_buffering off; proxy_http_version 1.1;", set()),
        ("proxy_buffering on;", {"stream_buffered"}),
        ("proxy_buffering off; proxy_ignore_client_abort on;", {"hang_up_ignored"}),
    ],
)
def test_nginx(tmp_path, settings, kinds):
    port, upstream = free_port(), free_port()
    (tmp_path / "conf").write_text(
        NGINX.format(folder=tmp_path, port=port, upstream=upstream, settings=settings)
    )
    with listening(
        port, tmp_path / "log", program("nginx", "nginx-light"), "-e", "stderr", "-c", tmp_path / "conf"
    ):
        report = audit(port, upstream)
    assert {finding["kind"] for finding in report["findings"]} == kinds, report["findings"][:2]
    assert (report["not_served"], report["untested"]) == ({}, {})


def test_litellm(tmp_path):
    """The docs list what is found. The whole report is left in .e2e/litellm.json."""
    port, upstream = free_port(), free_port()
    route = {
        "model": "hosted_vllm/sim-model",
        "api_base": f"http://127.0.0.1:{upstream}/v1",
        "api_key": "none",
    }
    config = {
        "model_list": [{"model_name": "sim-model", "litellm_params": route}],
        "litellm_settings": {"telemetry": False},
        "general_settings": {"master_key": "sk-audit-0123456789"},
    }
    (tmp_path / "config.yaml").write_text(json.dumps(config))
    litellm = python_packages("litellm", f"litellm[proxy]=={LITELLM}") / "litellm"
    offline = {
        "LITELLM_LOCAL_MODEL_COST_MAP": "True",
        "LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS": "True",
        "LITELLM_TELEMETRY": "False",
    }
    options = [
        "--config",
        tmp_path / "config.yaml",
        "--host",
        "127.0.0.1",
        "--port",
        port,
        "--telemetry",
        "False",
    ]
    with listening(port, tmp_path / "log", litellm, *options, env=offline):
        report = audit(port, upstream, "--api-key", "sk-audit-0123456789", "--timeout", 90)
    (HOME / "litellm.json").write_text(json.dumps(report, indent=1))
    found = Counter((one["kind"], one["protocol"]) for one in report["findings"])
    rows = [
        f"| `{kind}` | {', '.join(protocol for other, protocol in sorted(found) if other == kind)} |\n"
        for kind in sorted({kind for kind, _ in found})
    ]
    assert_generated("docs/audit.md", "".join([f"| Found in LiteLLM {LITELLM} | On |\n|---|---|\n", *rows]))
