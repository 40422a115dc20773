"""Scenario files: what is read, and how mistakes are told."""

import pytest

from llmsim.scenario.loading import load_file, load_scenario
from llmsim.scenario.mistakes import ScenarioError
from llmsim.values import as_data

YAML = "text: café\nfaults:\n  - {cut: reset, after: token 1}\n"
JSON = '{\n\t"text": "café",\n\t"faults": [{"cut": "reset", "after": "token 1"}]\n}\n'


def mistakes(text):
    with pytest.raises(ScenarioError) as caught:
        load_scenario(text.encode(), "s.yaml")
    return caught.value.lines


@pytest.mark.parametrize("text", [YAML, JSON], ids=["yaml", "json"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"])
@pytest.mark.parametrize("eol", ["\n", "\r\n"])
def test_ordinary_files_read_like_clean_ones(tmp_path, text, encoding, eol):
    (tmp_path / "s.yaml").write_bytes(text.replace("\n", eol).encode(encoding))
    assert as_data(load_file(tmp_path / "s.yaml")) == as_data(load_scenario(YAML.encode()))


@pytest.mark.parametrize("typed", ["42", "no", "1.50", "true", "0x1F", "2026-01-01", "1e3", "null"])
def test_a_scalar_is_taken_as_typed(typed):
    assert load_scenario(f"text: {typed}".encode()).text == typed


@pytest.mark.parametrize(("typed", "seconds"), [("250ms", 0.25), ("2s", 2), ("1m", 60), ("1.5", 1.5)])
def test_durations(typed, seconds):
    assert load_scenario(f"timing: {{ttft: {typed}}}".encode()).timing.ttft == seconds


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        ("text: a\ntokns: 3", 2, "tokens"),
        ("text: a\ntext: b", 2, "text"),
        ("dialect: vlm", 1, "vllm"),
        ("tokens: 1\ntext: a b c", 1, "3"),
        ("timing:\n  ttft: soon", 2, "250ms"),
        ("faults:\n  - {cut: reset}", 2, "after"),
        ("faults:\n  - {cutt: reset, after: start}", 2, "cut"),
        ("faults:\n  - {cut: reset, after: tokn 5}", 2, "token"),
        ("rules:\n  - when: {regex: '('}", 2, "regex"),
        ("text: [a", 1, "close the quote or bracket"),
        ("version: 2", 1, "version"),
        ("- a", 1, "map"),
    ],
)
def test_a_mistake_gives_its_line_and_a_fix(text, line, words):
    (mistake,) = mistakes(text)
    assert mistake.startswith(f"s.yaml:{line}: ")
    assert words in mistake


def test_all_mistakes_come_at_once():
    lines = mistakes("tokns: 3\ncap: -1\nrules:\n  - when: {modle: x}\n    times: 0\n")
    assert [line.split(":")[1] for line in lines] == ["1", "2", "4", "5"]


def test_aliases_cannot_expand_past_the_limit():
    levels = [f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 10)}]" for n in range(1, 12)]
    assert "16 MiB" in mistakes("\n".join(["a0: &a0 lol", *levels]))[0]


@pytest.mark.parametrize("wrap", ["http: {{body: {{a: {}}}}}", '{{"http": {{"body": {{"a": {}}}}}}}'])
def test_nesting_is_limited(wrap):
    assert "200" in mistakes(wrap.format("[" * 5000 + "]" * 5000))[0]


@pytest.mark.parametrize(
    ("text", "complaint"),
    [("```yaml\ntext: a\n```\n", ":1: .*Markdown fence"), ("text:\xa0a\ncap: 1\n", ":1: .*no-break space")],
)
def test_text_pasted_from_a_web_page(text, complaint):
    with pytest.raises(ScenarioError, match=complaint):
        load_scenario(text.encode())


def test_the_version_may_be_quoted():
    assert load_scenario(b'version: "1"').version == 1


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        ('```json\n{"text": "a"}\n```\n', 1, "Markdown fence"),
        ('Here it is:\n\n~~~\n{"text": "a"}\n~~~', 3, "Markdown fence"),
        ('{"text": "a"}\n```\n', 2, "Markdown fence"),
        ('// mine\n{"text": "a"}', 1, "no comments"),
        ('{\n"text": "a", # mine\n"cap": 1}', 2, "no comments"),
        ('{\n"cap": 1 /* mine */\n}', 2, "no comments"),
        ('{"text": "a"}\n// mine', 2, "no comments"),
        ('{\n"text": "a",\n}', 2, "trailing comma before }"),
        ('{"text": [\n"a"\n,\n\n]}', 3, "trailing comma before ]"),
        ("{'text': 'a'}", 1, "double quotes, as in"),
        ("{“text”: “a”}", 1, "double quotes, as in"),
        ('{text: "a"}', 1, "put the key in double quotes"),
        ('{"text":\xa0"a"}', 1, "no-break space"),
        ('{"loop": True}', 1, "write true"),
        ('{"text": "C:\\data"}', 1, "double the backslash"),
        ('{"text": "a\nb"}', 1, "line break"),
        ('{"text": "// ```,]"\n"cap": 1}', 2, "check the commas"),
    ],
)
def test_what_is_nearly_json_is_refused_with_its_cause(text, line, cause):
    with pytest.raises(ScenarioError) as caught:
        load_scenario(text.encode(), "s.json")
    assert (str(caught.value).split(":")[1], cause in str(caught.value)) == (str(line), True), caught.value


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        ("text: [Hi, :)]", 1, "quotes around the text that starts with :"),
        ("text: [Hi,\n  @you]", 2, "quotes around the text that starts with @"),
        ("text: [Hi, *]", 1, "quotes around the text that starts with *"),
        ("text: [Hi,, you]", 1, "quotes around the text that starts with ,"),
        ("text: `ls`", 1, "quotes around the text that starts with `"),
        ("text: [Hi, #1]", 1, "# starts a comment"),
        ("~~~\ntext: a\n~~~", 1, "Markdown fence"),
        ("// mine\ntext: a", 1, "write # before"),
        ("/* mine\n   too */\ntext: a", 1, "write # before"),
        ("text: a\n// mine\ncap: 1", 2, "write # before"),
        ('text: "a" // mine', 1, "write # before"),
        ("rules:\n  // mine\n  - text: a", 2, "write # before"),
        ("cap: 1 // mine", 1, "write # before"),
        ("timing: {ttft: 1s /* slow */}", 1, "write # before"),
        ("// note: mine\ntext: a", 1, "write # before"),
        ('{"text": [\n"a",\n// "b",\n"c"]}', 3, "no comments"),  # YAML would make a token of it.
        ("text: |\n  // code\nfaults: [a", 3, "close the quote or bracket"),
        ("text: [http://a, b", 1, "close the quote or bracket"),
    ],
)
def test_what_is_nearly_yaml_is_refused_with_its_cause(text, line, cause):
    (mistake,) = mistakes(text)
    assert (mistake.split(":")[1], cause in mistake) == (str(line), True), mistake


@pytest.mark.parametrize("text", ["text: a // b", '{"text": "a // b",} # mine', "text: |-\n  a // b"])
def test_slashes_in_text_are_text(text):
    assert load_scenario(text.encode()).text == "a // b"
