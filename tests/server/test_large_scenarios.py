"""Large scenarios are loaded aside, in portions, and in time and memory that grow with their text."""

import json
import subprocess
import sys
import threading

import pytest

from llmsim import Simulator
from llmsim.judging import idle_keys
from llmsim.scenario.library import bundled, bundled_files
from llmsim.scenario.loading import load_scenario
from llmsim.scenario.mistakes import ScenarioError
from llmsim.scenario.schema import Reply, Rule, Scenario
from llmsim.server import prepared
from llmsim.server.control import loading, routes
from llmsim.values import as_data
from tests.support.answers import said
from tests.support.client import Connection, asking, fetch

MANY = {"text": "none", "rules": [{"when": {"contains": f"<{n}>"}, "text": f"{n}"} for n in range(300)]}


class Slow:
    """A function whose first call waits for `go`."""

    def __init__(self, monkeypatch, module, name):
        self.begun, self.go, self._function = threading.Event(), threading.Event(), getattr(module, name)
        monkeypatch.setattr(module, name, self)

    def __call__(self, *arguments, **keys):
        if not self.begun.is_set():
            self.begun.set()
            assert self.go.wait(10)
        return self._function(*arguments, **keys)


@pytest.fixture
def space(llmsim):
    url = f"{llmsim.url}/s/large"
    assert fetch(url, "/_llmsim/scenario", MANY, "PUT").status == 200
    return url


def text_at(url):
    return said(fetch(url, *asking(prompt="<7>"))).text


@pytest.mark.parametrize(
    ("method", "route", "body", "module", "name", "status"),
    [
        ("PUT", "scenario", MANY, prepared, "idle_in_scenario", 200),
        ("PUT", "case", MANY, prepared, "Overlay", 200),
        ("POST", "reset", b"", prepared, "Rules", 200),
        ("POST", "rules", {"text": ["a"] * 1000}, loading, "load_rule", 200),
        ("PUT", "metrics", {f"m{n}": 1 for n in range(300)}, loading, "idle_metrics", 200),
        ("GET", "scenario", None, loading, "as_data", 200),
        ("GET", "verify", None, routes, "unused_rules", 200),
        ("POST", "holds/none/release", b"", routes, "faults_in", 404),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_requests_are_served_meanwhile(space, monkeypatch, method, route, body, module, name, status):
    slow = Slow(monkeypatch, module, name)
    with Connection(space) as connection:
        connection.send(f"/_llmsim/{route}", body, method)
        assert slow.begun.wait(10)
        assert text_at(space) == "7"
        slow.go.set()
        assert connection.read().status == status


@pytest.mark.parametrize(("route", "body"), [("reset", b""), ("rules", {"text": "a"})])
def test_a_space_that_is_removed_meanwhile_stays_removed(space, monkeypatch, route, body):
    slow = Slow(monkeypatch, loading, "Prepared" if route == "reset" else "load_rule")
    with Connection(space) as connection:
        connection.send(f"/_llmsim/{route}", body)
        assert slow.begun.wait(10)
        assert fetch(space, "", method="DELETE").status == 200
        slow.go.set()
        assert connection.read().status == 404


def test_a_rule_joins_the_scenario_that_came_meanwhile(space, monkeypatch):
    slow = Slow(monkeypatch, loading, "load_rule")
    with Connection(space) as connection:
        connection.send("/_llmsim/rules", {"when": {"reused": True}, "text": "a"})
        assert slow.begun.wait(10)
        fetch(space, "/_llmsim/scenario", {"idle_timeout": 0}, "PUT")
        slow.go.set()
        assert connection.read().json == {"name": "added[0]"}
    [warning] = fetch(space, "/_llmsim/verify").json["warnings"]
    assert warning.startswith("added[0]: `reused: true` cannot be counted on")


def test_a_case_lies_over_the_scenario_that_came_meanwhile(space, monkeypatch):
    slow = Slow(monkeypatch, prepared, "Overlay")
    with Connection(space) as connection:
        connection.send("/_llmsim/case", {"tags": ["a"] * 1000}, "PUT")
        assert slow.begun.wait(10)
        fetch(space, "/_llmsim/scenario", {"text": "new"}, "PUT")
        slow.go.set()
        assert connection.read().status == 200
    assert fetch(space, "/_llmsim/scenario").json == {"text": "new", "tags": ["a"] * 1000}


def test_a_control_starts_the_space_of_a_large_file_aside(monkeypatch):
    with Simulator() as simulator, Connection(f"{simulator.url}/s/file") as connection:
        simulator._hub.launch("file", load_scenario(MANY))
        slow = Slow(monkeypatch, prepared, "Rules")
        connection.send("/_llmsim/scenario")
        assert slow.begun.wait(10)
        assert fetch(simulator.url, "/_llmsim/spaces").json == {"spaces": [""]}
        slow.go.set()
        assert connection.read().json == MANY


def test_a_small_scenario_needs_no_worker(monkeypatch):
    monkeypatch.setattr(prepared, "aside", None)
    monkeypatch.setattr(routes, "aside", None)
    with Simulator() as simulator:
        simulator.load({"text": "a"})
        simulator.reply(text="b")
        assert text_at(simulator.url) == "b"
        simulator.verify()
        simulator.reset()


def test_numbers_among_many_tokens_are_as_they_were_typed():
    scenario = load_scenario(b"text: [%s]" % (b"1.50, true, " * 5000))
    assert scenario.text == ["1.50", "true"] * 5000


def test_a_mistake_among_many_rules_keeps_its_place():
    with pytest.raises(ScenarioError) as caught:
        load_scenario(b"rules:\n" + b"- text: 1\n" * 5000 + b"- tokens: x\n")
    assert caught.value.lines == ["scenario:5002: rules[5000].tokens: got 'x', expected a whole number"]


@pytest.mark.parametrize("count", [1000, 1001])
def test_only_so_many_mistakes_are_listed(count):
    with pytest.raises(ScenarioError) as caught:
        load_scenario(b"rules:\n- {}\n- text:\n" + b"  - a\n" * 9000 + b"  - []\n" * count)
    lines = caught.value.lines
    assert lines[999].startswith("scenario:10003: rules[1].text[9999]: got a list")
    more = "scenario:10003: there are more mistakes than are listed: mend these first"
    assert lines[1000:] == [more] * (count - 1000)


def test_what_aliases_repeat_is_made_once_but_for_faults():
    parts, choices = b"[%s]" % (b"{text: a}," * 100), b"[{faults: {drop: finish}}]"
    text = (
        b"rules:\n- {parts: &p %s, choices: &c %s}\n" % (parts, choices)
        + b"- {parts: *p, choices: *c}\n" * 50
    )
    first, *_, last = load_scenario(text).rules
    assert first == last
    assert first.parts[0] is last.parts[0]
    assert first.choices[0].faults[0] is not last.choices[0].faults[0]


def test_the_first_of_many_merged_maps_wins():
    scenario = load_scenario(b"json: {<<: [{a: 1, b: 1}, %s {b: 2, c: 2}], a: 0}" % (b"{}," * 100))
    assert [*scenario.document.items()] == [("b", 1), ("c", 2), ("a", 0)]


def test_each_rule_inherits_only_what_tells_whether_a_key_is_idle(monkeypatch):
    merge, sizes = idle_keys.with_defaults, []

    def counting(rule, top):
        sizes.append(len(top.parts) + len(top.http.headers) + len(top.timing.gaps))
        return merge(rule, top)

    monkeypatch.setattr(idle_keys, "with_defaults", counting)
    scenario = {
        "needs": {"protocol": ["chat"] * 100},
        "parts": [{"text": "a"}] * 100 + [{"block": {"type": "b"}}, {"text": "a"}],
        "http": {"headers": {f"h{n}": "a" for n in range(100)}},
        "timing": {"gaps": [0] * 100 + [1, 0]},
        "rules": {"timing": {"catch_up": False}},
    }
    found = idle_keys.idle_in_scenario(load_scenario(scenario))
    assert found == ["rules[0]: `block` shows nothing on the protocol chat"]
    assert max(sizes) == 3


def test_a_scenario_is_written_as_pydantic_would():
    lifted = Reply.model_construct(parts=[Rule.model_construct(text="a", times=1)])
    for model in (*map(bundled, bundled_files()), lifted, Scenario.model_construct()):
        dumped = model.model_dump(by_alias=True, exclude_unset=True, warnings=False)
        assert json.dumps(as_data(model)) == json.dumps(dumped)


COLLECTED = """
import gc, json, threading, weakref
from urllib.request import Request, urlopen
from llmsim import Simulator
from llmsim.server import collector

with Simulator() as simulator:
    collector.take_over()
    body = json.dumps({"rules": [{"text": "a"}] * 10_000}).encode()
    urlopen(Request(f"{simulator.url}/s/a/_llmsim/scenario", body, method="PUT")).close()
    print(len(gc.get_objects()) < 50_000)
    freed = threading.Event()
    weakref.finalize(simulator._hub.spaces["a"].starting[0], freed.set)
    urlopen(Request(f"{simulator.url}/s/a", method="DELETE")).close()
    print(freed.wait(10))
"""


def test_collections_pass_over_a_large_scenario_and_it_is_freed_all_the_same():
    ran = subprocess.run(
        [sys.executable, "-c", COLLECTED], capture_output=True, text=True, timeout=60, check=True
    )
    assert ran.stdout.split() == ["True", "True"]
