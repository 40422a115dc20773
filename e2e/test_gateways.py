"""`llmsim audit` on real gateways. Their whole reports are left in .e2e/."""

import json
import time
from contextlib import closing
from http.client import HTTPConnection

import pytest

from e2e.installing import HOME, conda_package, program, python_packages
from e2e.running import free_port, listening
from llmsim.scenario.library import EDITION
from tests.support.pages import assert_generated
from tests.support.processes import run

LITELLM, SGLANG_ROUTER, VLLM_ROUTER = "1.108.22", "0.3.2", "0.1.17"
NGINX_POOL = 'proxy_http_version 1.1; proxy_set_header Connection "";'
NGINX = """
daemon off; master_process off; pid {folder}/pid; error_log stderr; events {{}}
http {{
    access_log off;
    client_body_temp_path {folder}; proxy_temp_path {folder};
    fastcgi_temp_path {folder}; uwsgi_temp_path {folder}; scgi_temp_path {folder};
    upstream llmsim {{ server 127.0.0.1:{upstream} max_fails=0; keepalive 32; }}
    server {{ listen 127.0.0.1:{port}; location / {{ proxy_pass http://llmsim; {settings} }} }}
}}
"""


def audit(port, upstream, *options, edition=EDITION, keep_as=None):
    """The report, with what the audit said on the way as `said`. No case may be left untested."""
    where = ("--via", f"http://127.0.0.1:{port}", "--port", upstream, "--edition", edition)
    result = run("audit", *where, "--json", *options, timeout=900)
    assert result.stdout, result.stderr
    if keep_as:
        (HOME / f"{keep_as}.json").write_text(result.stdout)
    report = json.loads(result.stdout)
    assert (report["untested"], result.returncode) == ({}, not report["passed"])
    return report | {"said": result.stderr}


def scenarios_of(case_ids):
    return {id.rpartition("/")[2] for id in case_ids}


def found(report):
    """By kind and protocol: the names of the fields that the findings are about."""
    fields = {}
    for one in sorted(report["findings"], key=lambda one: (one["kind"], one["protocol"], one["scenario"])):
        names = fields.setdefault((one["kind"], one["protocol"]), [])
        if one["field"] and (name := one["scenario"].removeprefix("field/")) not in names:
            names.append(name)
    return {key: " ".join(names) for key, names in fields.items()}


@pytest.mark.parametrize(
    ("settings", "edition", "kinds"),
    [
        *[("proxy_buffering off;", edition, set()) for edition in range(1, EDITION + 1)],
        ("proxy_buffering off; proxy_http_version 1.1;", EDITION, set()),
        (f"proxy_buffering off; {NGINX_POOL}", EDITION, set()),
        ("proxy_buffering on;", EDITION, {"stream_buffered"}),
        ("proxy_buffering off; proxy_ignore_client_abort on;", EDITION, {"hang_up_ignored"}),
    ],
)
def test_nginx(tmp_path, settings, edition, kinds):
    port, upstream = free_port(), free_port()
    (tmp_path / "conf").write_text(
        NGINX.format(folder=tmp_path, port=port, upstream=upstream, settings=settings)
    )
    with listening(
        port, tmp_path / "log", program("nginx", "nginx-light"), "-e", "stderr", "-c", tmp_path / "conf"
    ):
        report = audit(port, upstream, edition=edition)
    assert {finding["kind"] for finding in report["findings"]} == kinds, report["findings"][:2]
    assert report["not_served"] == {}
    skipped = {"dead_port", "http2_stream_reset", *["stale_connection"] * (NGINX_POOL not in settings)}
    assert scenarios_of(report["skipped"]) == (skipped if edition >= 5 else set())
    if "hang_up_ignored" in kinds:  # A stream's next write fails, and nginx gives up then.
        assert {finding["stream"] for finding in report["findings"]} == {False}
        assert len(report["notes"]) == len(report["findings"])
    elif NGINX_POOL in settings:  # It repeats no POST.
        assert scenarios_of(report["notes"]) == {"stale_connection"}
    else:
        assert report["notes"] == {}


def wait_for_status(port, status):
    """Traefik takes a server for healthy until its first check."""
    deadline = time.monotonic() + 60
    while True:
        with closing(HTTPConnection("127.0.0.1", port, timeout=10)) as connection:
            connection.request("GET", "/health")
            if connection.getresponse().status == status:
                return
        assert time.monotonic() < deadline
        time.sleep(0.1)


@pytest.mark.parametrize("scheme", ["http", "h2c"])
def test_traefik_with_a_health_check(tmp_path, scheme):
    port, upstream = free_port(), free_port()
    balancer = {
        "servers": [{"url": f"{scheme}://127.0.0.1:{upstream}"}],
        "healthCheck": {"path": "/health", "interval": "5s", "timeout": "3s"},
    }
    routing = {
        "routers": {"llm": {"rule": "PathPrefix(`/`)", "service": "llm"}},
        "services": {"llm": {"loadBalancer": balancer}},
    }
    (tmp_path / "routes.yaml").write_text(json.dumps({"http": routing}))
    options = [
        f"--entrypoints.web.address=127.0.0.1:{port}",
        f"--providers.file.filename={tmp_path / 'routes.yaml'}",
        "--global.checknewversion=false",
        "--global.sendanonymoususage=false",
    ]
    with listening(port, tmp_path / "log", conda_package("traefik=3.7.1") / "bin/traefik", *options):
        wait_for_status(port, 503)
        report = audit(port, upstream, keep_as=f"traefik-{scheme}")
    assert "it answers with status 503" in report["said"]
    assert (found(report), report["not_served"], scenarios_of(report["notes"])) == (
        {},
        {},
        {"stale_connection"},
    )
    assert scenarios_of(report["skipped"]) == {"dead_port", *["http2_stream_reset"] * (scheme == "http")}


def audit_router(name, command, folder):
    """The router has its default health checks, retries and circuit breaker, and starts before llmsim."""
    port, upstream, metrics = free_port(), free_port(), free_port()
    options = ["--host", "127.0.0.1", "--port", port, "--worker-urls", f"http://127.0.0.1:{upstream}"]
    options += ["--prometheus-host", "127.0.0.1", "--prometheus-port", metrics]
    no_downloads = {
        "HF_HUB_OFFLINE": "1",
        "HF_HOME": str(folder),
        "HF_ENDPOINT": f"http://127.0.0.1:{upstream}",
    }
    with listening(metrics, folder / "log", *command, *options, env=no_downloads):
        report = audit(port, upstream, edition=3, keep_as=name)
    assert "Waiting up to" in report["said"]
    return report


def test_sglang_router(tmp_path):
    python = python_packages("sglang-router", f"sglang-router=={SGLANG_ROUTER}") / "python"
    report = audit_router("sglang-router", [python, "-m", "sglang_router.launch_router"], tmp_path)
    assert found(report) == {
        ("failure_invented", "responses"): "reasoning/effort/none tool_choice/named",
        (
            "field_dropped",
            "chat",
        ): "add_generation_prompt include_stop_str_in_output nvext/max_thinking_tokens "
        "structured_outputs/json thinking_budget_tokens thinking_token_budget",
        (
            "field_dropped",
            "responses",
        ): "chat_template_kwargs/enable_thinking conversation/image min_tokens seed thinking_token_budget",
        ("nvext_changed", "chat"): "",
    }
    assert [*report["not_served"]] == ["messages/stream", "messages/unary"]
    assert {id.partition("/")[2] for id in report["notes"]} == {"stream/hang_up"}


def test_vllm_router(tmp_path):
    router = python_packages("vllm-router", f"vllm-router=={VLLM_ROUTER}") / "vllm-router"
    report = audit_router("vllm-router", [router], tmp_path)
    assert found(report) == {
        ("field_dropped", "chat"): "tools/strict",
        ("field_dropped", "generate"): "sampling_params/min_new_tokens sampling_params/n "
        "sampling_params/sampling_seed top_logprobs_num",
    }
    assert (report["not_served"], report["notes"]) == ({}, {})


def test_litellm(tmp_path):
    """The docs list what is found."""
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
        options = ("--api-key", "sk-audit-0123456789", "--timeout", 90)
        report = audit(port, upstream, *options, edition=3, keep_as="litellm")
    places = {}
    for (kind, protocol), names in found(report).items():
        fields = ", ".join(f"`{name}`" for name in names.split())
        places.setdefault(kind, []).append(f"{protocol} ({fields})" if fields else protocol)
    rows = [f"| `{kind}` | {', '.join(where)} |\n" for kind, where in places.items()]
    assert_generated("docs/audit.md", "".join([f"| Found in LiteLLM {LITELLM} | On |\n|---|---|\n", *rows]))
