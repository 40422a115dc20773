"""Any damaged file is refused in words, or gives a scenario that loads. Neither tells its key."""

import json

from hypothesis import given, settings
from hypothesis import strategies as st

from llmsim.recording.importers import read_captures
from tests.support.importing import CHUNKS, KEY, SAVED, STREAM, imported

FILES = [path.read_bytes().replace(b"not-a-real-key", KEY.encode()) for path in sorted(SAVED.iterdir())]
FILES += [
    f"$ curl -i 'http://a/b?key={KEY}' -H 'x-api-key: {KEY}' -d @- <<EOF\n{{}}\nEOF\n{STREAM}".encode(),
    "\n".join(repr(json.loads(chunk)) for chunk in CHUNKS).encode(),
    "\n".join(map(repr, STREAM.encode().splitlines())).encode(),
    b"HTTP/1.1 200 OK\r\ntransfer-encoding: chunked\r\n\r\n2\r\nab\r\n0\r\n\r\n",
]
MARKS = [
    *(
        b"",
        b"\n",
        b"\r\n",
        b"\r",
        b"\n\n",
        b" ",
        b"\0",
        b"\xff",
        b"\xc3",
        b'"',
        b"'",
        b"\\",
        b"{",
        b"}",
        b"[",
        b"]",
    ),
    *(
        b"$ ",
        b"%",
        b"^C",
        b"* ",
        b"< ",
        b"> ",
        b"| ",
        b"```\n",
        b"\x1b[0m",
        b"data: ",
        b"event: ",
        b"\\ud800",
    ),
    *(b"null", b"-1", b"1e999", b"&a ", b"*a ", b"!!binary ", b"!!python/tuple ", b"- ", b": ", b"curl -v "),
    *(b"curl: (18) closed\n", b"HTTP/2 200\n", b"content-length: 5\n", b"content-encoding: gzip\n"),
]
ODD = [
    None,
    True,
    -1,
    0,
    1e308,
    10**30,
    "",
    "[",
    "\ud800",
    "é",
    "hex",
    "a/b; charset=nope",
    [],
    [[]],
    [1],
    {},
    {"a": 1},
]
MORE = settings(max_examples=4 * settings().max_examples)


def assert_refused_or_imported(data):
    told = []
    try:
        read_captures(data, told.append)
    except ValueError as error:
        told.append(str(error))
        assert len(str(error).split()) > 3  # It says why.
    else:
        result = imported(data)
        assert "left out" in result.notes or len(result.scenario.rules) == len(result.captures) > 0
    assert KEY not in "".join(told)


@MORE
@given(st.sampled_from(FILES), st.randoms(use_true_random=True))
def test_damaged_bytes(data, random):
    for _ in range(random.randint(1, 4)):
        at, other = random.randint(0, len(data)), random.choice(FILES)
        at = random.choice([at, data.rfind(b"\n", 0, at) + 1])
        put = random.choice([*MARKS, *random.choices(other.splitlines(keepends=True), k=9)])
        data = data[:at] + put + data[at + random.choice([0, 0, 1, 5, 50, 5000]) :]
    assert_refused_or_imported(data)


def places_in(value):
    keys = value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()
    return [place for key in keys for place in [(value, key), *places_in(value[key])]]


@MORE
@given(st.booleans(), st.randoms(use_true_random=True))
def test_odd_values(is_har, random):
    if is_har:
        document = json.loads((SAVED / "polly_gzip_chunks.har").read_bytes())
        document["log"]["entries"][0] |= {"timings": {"wait": 1}, "startedDateTime": "2026-01-01T00:00:00Z"}
    else:
        request = {"method": "POST", "uri": f"/a?key={KEY}", "headers": {"api-key": [KEY]}, "body": "{}"}
        response = {"status": {"code": 200}, "headers": {"content-length": ["2"]}, "body": {"string": "{}"}}
        document = {"interactions": [{"request": request, "response": response}]}
    for holder, key in random.sample(places_in(document), random.randint(1, 2)):
        holder[key] = random.choice(ODD)
    assert_refused_or_imported(json.dumps(document).encode())
