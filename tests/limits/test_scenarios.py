"""What a scenario may hold."""

import json

import pytest

from llmsim import ScenarioError
from tests.support.answers import said
from tests.support.client import asking, fetch
from tests.support.limits import MIB, assert_refused, limit, nested

pytestmark = pytest.mark.llmsim(strict=False)


def put(llmsim, text):
    return fetch(llmsim.url, "/_llmsim/scenario", text.encode(), "PUT")


@limit("A scenario, with its YAML aliases expanded", 16 * MIB)
def test_size(llmsim, most, tmp_path):
    text, file = "text: Hi\n#".ljust(most, "a"), tmp_path / "large.yaml"
    file.write_bytes(text.encode())
    llmsim.load(file)
    assert said(fetch(llmsim.url, *asking())).text == "Hi"
    assert put(llmsim, text).status == 200
    file.write_bytes(text.encode() + b"a")
    with pytest.raises(ScenarioError, match="16 MiB"):
        llmsim.load(file)
    for path, method in (("/_llmsim/scenario", "PUT"), ("/_llmsim/rules", "POST")):
        assert_refused(fetch(llmsim.url, path, None, method, {"Content-Length": most + 1}), "16 MiB", 413)


@limit("A scenario, with its YAML aliases expanded", 16 * MIB)
def test_size_with_aliases(llmsim, most):
    """A scalar counts for two more than its characters, and so does a list or a map."""

    def expanding_to(size):
        rest = size - (len("httpbody") + 2 * 5) - 15 * (MIB + 2) - 2
        return f"http: {{body: [{'b' * rest}, &a {'a' * MIB}{', *a' * 14}]}}", rest + 15 * MIB

    text, length = expanding_to(most)
    assert (put(llmsim, text).status, len(fetch(llmsim.url, *asking()).body)) == (200, length)
    assert_refused(put(llmsim, expanding_to(most + 1)[0]), "16 MiB")


@limit("Nesting in a request or a scenario", 200)
@pytest.mark.parametrize("innermost", ["[]", "{}", "[1]"])
@pytest.mark.parametrize("form", ["JSON", "YAML", "aliases", "Python"])
def test_nesting(llmsim, most, form, innermost, tmp_path):
    def load(depth):
        value = nested(depth - 5, innermost)
        if form == "aliases":
            half = f'"/half": &a {nested(100, innermost)}'
            text = (
                f'rules: [{{when: {{body: {{{half}, "/extra": {nested(depth - 105, "[*a]")}}}}}, text: Hi}}]'
            )
        else:
            text = f'{{"rules": [{{"when": {{"body": {{"/extra": {value}}}}}, "text": "Hi"}}]}}'
        (file := tmp_path / "deep.yaml").write_text(text if form == "JSON" else f"# YAML\n{text}")
        llmsim.load(json.loads(text) if form == "Python" else file)
        return {"extra": json.loads(value), "half": json.loads(nested(100, innermost))}

    assert said(fetch(llmsim.url, *asking(**load(most)))).text == "Hi"
    with pytest.raises(ScenarioError, match="more than 200 levels"):
        load(most + 1)


@limit("Tokens in one reply, over all choices", 10_000_000)
@pytest.mark.parametrize("key", ["tokens", "reasoning_tokens"])
def test_tokens(llmsim, most, key):
    llmsim.load({key: most})
    assert said(fetch(llmsim.url, *asking(max_tokens=3))).reason == "length"
    with pytest.raises(ScenarioError, match=r"10,?000,?000"):
        llmsim.load({key: most + 1})


@limit("Replies in a scenario's `choices`", 128)
def test_choices(llmsim, most):
    choices = [{"text": f"a{number}"} for number in range(most)]
    llmsim.load({"choices": choices})
    assert said(fetch(llmsim.url, *asking(n=most)), most - 1).text == choices[-1]["text"]
    with pytest.raises(ScenarioError, match="128"):
        llmsim.load({"choices": [*choices, {"text": "more"}]})


@limit("Blocks of a prefix cache", 1_000_000)
def test_blocks(llmsim, most):
    llmsim.load({"prefix_cache": {"block": 1, "blocks": most}})
    for _ in range(2):
        fetch(llmsim.url, *asking(prompt="a b c d"))
    assert [one.truth.cached_tokens > 0 for one in llmsim.journal] == [False, True]
    with pytest.raises(ScenarioError, match=r"1,?000,?000"):
        llmsim.load({"prefix_cache": {"blocks": most + 1}})


@limit("A duration", 365 * 24 * 3600)
@pytest.mark.parametrize("spelled", [int, "{}s".format], ids=["number", "text"])
def test_a_duration(llmsim, most, spelled):
    llmsim.load({"timing": {"ttft": spelled(most)}})
    assert llmsim.scenario.timing.ttft == most
    with pytest.raises(ScenarioError, match="up to a year"):
        llmsim.load({"timing": {"ttft": spelled(most + 1)}})
