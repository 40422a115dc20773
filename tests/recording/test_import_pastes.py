"""Text copied from a terminal or a bug report."""

import json
from textwrap import indent

import pytest

from tests.support.client import fetch
from tests.support.importing import CHUNKS, FRAMES, KEY, STREAM, UNARY, imported

PATH = "/v1/chat/completions"
URL = f"http://localhost:8000{PATH}"
CURL = f"curl {URL} -H 'Authorization: Bearer {KEY}' -d '{{\"a\": 1}}'"
PROMPTS = [
    *("$ ", "% ", "# ", "> ", "❯ ", "λ ", "(venv) me@box:~/p$ ", "[me@box p]$ ", "me@box ~/p (main)> "),
    *(
        "(base) ➜  p git:(main) ✗ ",
        "PS C:\\Users\\me> ",
        "C:\\Users\\me>",
        "~/p on main\n❯ ",
        "┌──(me㉿kali)-[~]\n└─$ ",
    ),
]


@pytest.mark.parametrize("prompt", PROMPTS)
def test_any_shells_prompt_is_left_out(prompt):
    for shown, body in [(STREAM, STREAM), (UNARY, UNARY), (f"{UNARY}%\n", UNARY), (f"{UNARY}⏎\n", UNARY)]:
        result = imported(f"{prompt}{CURL}\n{shown}{prompt}")
        assert (result.reply.body.decode(), result.captures[0].asked.path) == (body, PATH)
        assert "What the shell wrote" in result.notes
    assert imported(STREAM + prompt).reply.body.decode() == STREAM


@pytest.mark.parametrize(
    "above",
    [
        f"$ curl {URL} \\\n> -H 'x-api-key: {KEY}' \\\n> -d '{{\n> \"a\": \"it'\\''s\"\n> }}'",
        f'curl {URL} -u me:{KEY} \\\n  -d \'{{\n"messages": [\n{{"role": "user"}}]\n}}\'\n',
        f"$ curl '{URL}?key={KEY}' -d @- <<'EOF'\n{{\"a\": 1}}\nEOF",
        f'$ export OPENAI_API_KEY={KEY}\n$ curl {URL} -H "Authorization: Bearer $OPENAI_API_KEY" -d @a.json',
        f"$ curl http://me:{KEY}@localhost{PATH} --json '{{}}' | jq .",
        f'$ curl -sXPOST {URL} --data-raw $\'{{"api_key": "{KEY}"}}\'; echo',
        f'PS C:\\> curl.exe {URL} `\r\n>> -H "Authorization: Bearer {KEY}" `\r\n>> -d \'{{\\"a\\":1}}\'\r',
        f'C:\\>curl {URL} ^\r\nMore? -H "api-key: {KEY}" -d "{{\\"a\\":1}}"\r',
    ],
    ids=["continued", "lines of JSON", "here document", "variable", "login", "body key", "PowerShell", "cmd"],
)
def test_a_command_gives_its_route_and_its_key_to_be_masked(above):
    result = imported(f'{above}\n{{"error": "Wrong key {KEY}"}}')
    (rule,) = result.scenario.rules
    assert (rule.when.method, rule.when.path) == ("POST", PATH)
    assert json.loads(rule.http.body) == {"error": f"Wrong key {'*' * len(KEY)}"}
    assert KEY not in result.text + result.notes


def test_a_url_with_a_variable_gives_no_route():
    assert "when" not in imported(f"$ curl $BASE/chat/completions -d @a.json\n{STREAM}").text


def test_each_of_several_commands_answers_its_own_request(llmsim):
    streamed = f"curl {URL} -d '{{\"stream\": true}}'"
    llmsim.load(imported(f"$ {CURL}\n{UNARY}$ {streamed}\n{STREAM}$ ").scenario)
    assert [fetch(llmsim.url, PATH, body).body.decode() for body in ({"stream": True}, {"a": 1})] == [
        STREAM,
        UNARY,
    ]


def test_a_zsh_session_saved_by_script_keeps_its_first_line():
    mark = f"\x1b[1m\x1b[7m%\x1b[27m\x1b[0m{' ' * 79}\r \r\r"
    prompt = "\x1b[0m\x1b[Jme@mac p % \x1b[K\x1b[?2004h"
    shown = STREAM.replace("\n", "\r\n")
    assert (
        imported(f"{mark}{prompt}c\x08{CURL}\x1b[?2004l\r\r\n{shown}{mark}{prompt}").reply.body.decode()
        == shown
    )


def test_a_prompt_inside_a_string_that_was_cut_off_is_left_out():
    text = f"me@box:~$ {CURL}\ncurl: (18) transfer closed\n{UNARY[:30]}me@box:~$ "
    assert imported(text).reply.body.decode() == UNARY[:30]


def test_ctrl_c_is_a_stall():
    reply = imported(f"$ {CURL}\n{FRAMES[0]}^C\n$ ").reply
    assert (reply.body.decode(), reply.ended) == (FRAMES[0], "open")


@pytest.mark.parametrize(
    ("text", "note"),
    [
        (f"I ran\n```sh\n{CURL}\n```\nand got:\n```\n{STREAM}```\nWhy?", "Markdown fences"),
        (indent(STREAM, "    "), "indentation"),
        (indent(STREAM, "> ", lambda _: True), "prefix"),
        (f"$ python client.py\n{STREAM}$ ls\n", "lines above"),
        (STREAM.replace("\n\n", " ").strip(), "stood on one line"),
        (STREAM.replace("\n\n", "\n \n"), "Spaces on blank lines"),
        (f"HTTP/2 200\n\n{STREAM}".replace("\n", "\r"), "carriage return"),
        (STREAM.strip(), "line ends after it were added"),
    ],
    ids=["fences", "indented", "quoted", "another program", "one line", "spaces", "returns", "trimmed"],
)
def test_a_copied_stream_is_mended_with_a_note(text, note):
    result = imported(text)
    assert (result.reply.chunks, note in result.notes) == ([frame.encode() for frame in FRAMES], True)


def test_a_frame_cut_inside_its_json_stays_as_it_is():
    result = imported(STREAM[:200])
    assert (result.reply.body.decode(), "cut short" in result.notes) == (STREAM[:200], True)


def test_a_frame_with_several_data_lines_stays_one():
    frame = indent(json.dumps(json.loads(CHUNKS[2]), indent=1), "data: ") + "\n\n"
    result = imported(frame + FRAMES[-1])
    assert (result.reply.chunks[0].decode(), result.notes) == (frame, "")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (f"{STREAM[:80]}\n{STREAM[80:]}", "line 2 of the stream is no field"),
        (f"{FRAMES[0]}...\n\n{FRAMES[2]}", "line 3 of the stream is no field"),
        (f"HTTP/2 200\ncontent-type: application/json\n\n{UNARY[:85]}\n{UNARY[85:]}", "broken by a line end"),
        (STREAM * 2, "several streams"),
        (f"```\n{FRAMES[0]}```\nand later\n```\n{FRAMES[2]}```", "several Markdown blocks"),
        (STREAM.replace('"', "”"), "replaced its quotes"),
        (STREAM.replace("data: ", "data:\xa0"), "replaced its quotes or spaces"),
        (f"data: {CHUNKS[0][:50]}\ndata: {CHUNKS[1]}\ndata: {CHUNKS[2]}\n", "some are not"),
        (f"$ {CURL} | head -2\n{FRAMES[0]}", "went through `head`"),
        (f"$ {CURL} -w '%{{http_code}}'\n{UNARY}200", "without -w"),
        (f"$ {CURL} \\\n{STREAM}", "begins inside the curl command"),
        (f"$ {CURL[:-1]}\n{STREAM}", "never closed"),
        (f"$ {CURL}\n{STREAM}$ cat other\n{STREAM}", "more output follows"),
    ],
    ids=lambda value: value[:20],
)
def test_what_cannot_be_told_is_refused(text, cause):
    with pytest.raises(ValueError, match=cause) as refusal:
        imported(text)
    assert KEY not in str(refusal.value)
