"""Each form that people save, through the command, and read back by an official SDK."""

import ollama
import openai
import pytest
from click.testing import CliRunner

from llmsim.cli.importing import command
from tests.support.client import asking, fetch
from tests.support.importing import SAVED, UNARY

ASKED = {"model": "tiny", "messages": [{"role": "user", "content": "Forecast?"}]}
UNARY_FILES = {
    "polly_gzip_chunks.har": "was unpacked",
    "vcr_cassette.yaml": "Entry 2: The compressed body was unpacked",
    "curl_verbose.txt": "curl's own messages were left out",
    "curl_zsh_percent.txt": "What the shell wrote after the body was left out",
}
STREAM_FILES = {
    "vcr_cassette.yaml": "was unpacked",
    "chunks.jsonl": "[DONE] was added",
    "terminal_paste.txt": "The prompt and the command were left out",
    "sse_no_blank_lines.txt": "Blank lines were added",
    "sse_no_last_newline.txt": "the line ends after it were added",
}
BROKEN_FILES = ["curl_progress_meter.txt", "curl_error_first.txt"]


def run_import(*arguments):
    return CliRunner().invoke(command, [*map(str, arguments)], catch_exceptions=False)


@pytest.fixture
def load(llmsim, tmp_path):
    def load(name):
        result = run_import(SAVED / name, "--out", tmp_path / "out.yaml")
        assert result.exit_code == 0, result.stderr
        assert "not-a-real-key" not in result.stderr + (tmp_path / "out.yaml").read_text("utf-8")
        llmsim.load(tmp_path / "out.yaml")
        return result.stderr

    return load


@pytest.fixture
def create(llmsim):
    with openai.OpenAI(base_url=llmsim.base_url, api_key="dummy", max_retries=0) as client:
        yield client.chat.completions.create


def test_every_sample_is_tried():
    assert {path.name for path in SAVED.iterdir()} == {
        *UNARY_FILES,
        *STREAM_FILES,
        *BROKEN_FILES,
        "curl_ollama.txt",
    }
    assert b"200 OK\r\n" in (SAVED / "curl_ollama.txt").read_bytes()  # Git has left their line ends alone.
    assert b"\r" not in (SAVED / "terminal_paste.txt").read_bytes()


@pytest.mark.llmsim(strict=False)
@pytest.mark.parametrize(("name", "note"), UNARY_FILES.items())
def test_a_json_answer(load, create, name, note):
    assert note in load(name)
    (choice,) = create(**ASKED).choices
    assert (choice.message.content, choice.finish_reason) == ("Rain soon", "length")


@pytest.mark.llmsim(strict=False)
@pytest.mark.parametrize(("name", "note"), STREAM_FILES.items())
def test_a_stream(llmsim, load, create, name, note):
    assert note in load(name)
    choices = [chunk.choices[0] for chunk in create(**ASKED, stream=True)]
    told = [(choice.delta.content, choice.finish_reason) for choice in choices]
    assert told == [("Rain", None), (" soon", None), (None, "length")]
    got = fetch(llmsim.url, "/v1/chat/completions", ASKED | {"stream": True})
    assert (got.chunks[3:], got.ended) == ([] if "no_last" in name else [b"data: [DONE]\n\n"], "clean")


@pytest.mark.parametrize("name", BROKEN_FILES)
def test_a_stream_that_broke(llmsim, load, create, name):
    assert "ends with a close" in load(name)
    texts = []
    with pytest.raises(Exception, match=r"incomplete chunked read|Connection error"):
        texts.extend(chunk.choices[0].delta.content for chunk in create(**ASKED, stream=True))
    got = fetch(llmsim.url, *asking())
    assert (texts, len(got.chunks), got.ended) == (["Rain", " soon"], 2, "close")
    assert got.body.endswith(b"}\n\n")


def test_ollamas_lines(llmsim, load):
    load("curl_ollama.txt")
    client = ollama.Client(llmsim.url)
    with client._client:
        told = [(line.message.content, line.done_reason) for line in client.chat(**ASKED, stream=True)]
    assert told == [("Rain", None), (" soon", None), ("", "length")]
    assert len(fetch(llmsim.url, "/api/chat", ASKED).chunks) == 3


@pytest.mark.parametrize(
    ("text", "options", "cause"),
    [
        (f"{UNARY}\n{UNARY}\n", [], "several replies"),
        ((SAVED / "vcr_cassette.yaml").read_text("utf-8"), ["--timing"], "only a HAR file has times"),
        (f"$ curl localhost:8000/_llmsim/health\n{UNARY}", [], "every exchange in it is left out"),
    ],
    ids=["ambiguous", "no times", "nothing left"],
)
def test_a_refusal_writes_nothing(tmp_path, text, options, cause):
    (tmp_path / "in").write_text(text, "utf-8")
    result = run_import(tmp_path / "in", "--out", tmp_path / "out.yaml", *options)
    assert (result.exit_code, cause in result.stderr, (tmp_path / "out.yaml").exists()) == (1, True, False)
