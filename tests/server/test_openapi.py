"""The OpenAPI description against the server, and the routes that the journal page reads."""

import re

import jsonschema
import pytest

from llmsim.server.control.routes import CONTROLS
from tests.support.client import Connection, asking, fetch
from tests.support.processes import serving


def operations(description):
    for path, item in description["paths"].items():
        yield from ((method.upper(), path, one) for method, one in item.items() if method != "parameters")


def closed(schema):
    """The schema, allowing no keys that it does not describe."""
    if isinstance(schema, list):
        return [*map(closed, schema)]
    if not isinstance(schema, dict):
        return schema
    return ({"additionalProperties": False} if "properties" in schema else {}) | {
        k: closed(v) for k, v in schema.items()
    }


@pytest.fixture
def description(llmsim):
    return fetch(llmsim.url, "/_llmsim/openapi.json").json


def test_it_has_every_route_and_parameter(description):
    described = {
        (method, re.sub(r"\{\w+\}", "*", path).replace("/s/*", "/")): {
            parameter["name"] for parameter in one.get("parameters", ()) if parameter["in"] == "query"
        }
        for method, path, one in operations(description)
    }
    assert described == {key: set(control.parameters) for key, control in CONTROLS.items()}


@pytest.mark.llmsim(strict=False)
def test_every_answer_fits(llmsim, description):
    held = {
        "reasoning": "a",
        "tool_calls": {"name": "f"},
        "wire": {"gzip": True},
        "faults": {"hold": "one", "before": "finish"},
    }
    bodies = {"putScenario": held, "putCase": held, "addRule": {"times": 1}, "pause": {"mode": "keep"}}
    bodies["down"] = {"mode": "unhealthy", "for": "1m"}
    bodies["setMetrics"] = {"vllm:kv_cache_usage_perc": 0.9}
    components, statuses = closed(description["components"]), {}
    for method, path, operation in operations(description):
        for space in ("one", "missing"):
            fetch(llmsim.url, "/s/one/_llmsim/scenario", held, "PUT")
            if operation["operationId"] in ("getTrial", "endTrial"):
                fetch(llmsim.url, "/s/one/_llmsim/trial", method="PUT")
            with Connection(llmsim.url) as connection:
                connection.send(*asking(), headers={"x-llmsim-space": "one"})
                fetch(llmsim.url, "/s/one/_llmsim/holds/one")
                target = path.format(name=space, ordinal=1)
                got = fetch(
                    llmsim.url,
                    target,
                    bodies.get(operation["operationId"]),
                    method,
                    {"x-llmsim-space": space},
                )
            response = operation["responses"].get(str(got.status)) or operation["responses"]["default"]
            response = (
                components["responses"][response["$ref"].split("/")[-1]]
                if "$ref" in response
                else closed(response)
            )
            jsonschema.validate(
                got.json, response["content"]["application/json"]["schema"] | {"components": components}
            )
            statuses.setdefault(operation["operationId"], []).append(got.status)
            for name in ("one", "missing"):
                fetch(llmsim.url, f"/s/{name}", method="DELETE")
    assert {first for first, _ in statuses.values()} == {200}
    assert {second for _, second in statuses.values()} == {200, 404}


@pytest.mark.llmsim(strict=False)
@pytest.mark.parametrize(
    ("scenario", "flags"),
    [
        ("tool_call_then_limit", []),
        ("reasoning_budget_lie", ["wrong reason"]),
        ("usage_mismatch", ["wrong count"]),
        ("reset_mid_stream", ["broke"]),
        ("clean_end_mid_stream", ["wrong reason", "not all sent"]),
        ("aborted", ["aborted"]),
        ("rate_limited", ["error"]),
        ({"rules": {"when": {"contains": "other"}}}, ["unmatched"]),
        ({"faults": {"drop": "tool"}}, ["unfired"]),
    ],
)
def test_the_overview_flags_what_is_amiss_and_repeats_nothing(llmsim, scenario, flags):
    llmsim.load(scenario)
    fetch(llmsim.url, *asking(max_tokens=64))
    overview = fetch(llmsim.url, "/_llmsim/overview").json
    assert [brief["flags"] for brief in overview["exchanges"]] == [flags]
    assert fetch(llmsim.url, f"/_llmsim/overview?since={overview['now']}").json["exchanges"] == []


def test_the_page_needs_no_token_and_its_data_does():
    with serving("--control-token", "secret") as server:
        statuses = [
            fetch(server.url, f"/_llmsim{path}").status
            for path in ("", "/", "/page.js", "/overview", "/spaces", "/journal/1", "/openapi.yaml")
        ]
    assert statuses == [308, 200, 200, 401, 401, 401, 401]
