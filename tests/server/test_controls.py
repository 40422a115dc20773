"""The control routes and spaces, over HTTP."""

import pytest

from llmsim import limits
from tests.support.answers import said
from tests.support.client import asking, fetch


def text_at(url, **keys):
    return said(fetch(url, *asking(), **keys)).text


def test_a_scenario_is_replaced_and_read_back(llmsim):
    assert fetch(llmsim.url, "/_llmsim/scenario", b"text: no", "PUT").status == 200
    assert fetch(llmsim.url, "/_llmsim/scenario").json == {"text": "no"}
    bad = fetch(llmsim.url, "/_llmsim/scenario", b"text: yes\ntokns: 3", "PUT")
    assert bad.status == 400
    assert "scenario:2" in bad.json["error"]
    assert text_at(llmsim.url) == "no"


@pytest.mark.parametrize("name", ["{}", "../{}", "./secret.yaml", "secret"])
def test_a_name_is_never_a_path(llmsim, tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "secret.yaml").write_text("text: secret")
    target = f"/_llmsim/scenario?name={name.format(tmp_path / 'secret.yaml')}"
    assert fetch(llmsim.url, target, b"", "PUT").status == 400
    assert fetch(llmsim.url, "/s/secret/v1/models").status == 404


@pytest.mark.parametrize(
    ("body", "cause"),
    [(b"tokenizer: ./tokenizer.json", "tokenizer"), (b"text: !!python/name:os.getcwd ''", "tag")],
)
def test_a_scenario_over_http_reads_no_file_and_runs_no_code(llmsim, body, cause):
    got = fetch(llmsim.url, "/_llmsim/scenario", body, "PUT")
    assert (got.status, cause in got.json["error"]) == (400, True)


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "http://elsewhere.example"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Origin": "http://rebound.example", "Host": "rebound.example"},
    ],
    ids=str,
)
def test_another_origin_cannot_drive_the_controls(llmsim, headers):
    assert fetch(llmsim.url, "/_llmsim/pause", b"", headers=headers).status == 403
    assert fetch(llmsim.url, *asking()).status == 200


@pytest.mark.llmsim(strict=False)
def test_spaces_share_nothing(llmsim):
    one, two = f"{llmsim.url}/s/one", f"{llmsim.url}/s/two"
    fetch(one, "/_llmsim/scenario", {"text": "1"}, "PUT")
    fetch(two, "/_llmsim/scenario", {"text": "2"}, "PUT")
    assert (text_at(one), text_at(llmsim.url, headers={"x-llmsim-space": "two"})) == ("1", "2")
    fetch(one, "/_llmsim/pause", b"")
    assert [fetch(url, *asking()).status for url in (one, two)] == [503, 200]
    assert llmsim.journal == []
    assert fetch(one, "", method="DELETE").status == 200
    assert fetch(one, *asking()).status == 404


@pytest.mark.llmsim(strict=False)
def test_a_bundled_name_is_a_space(llmsim):
    assert said(fetch(f"{llmsim.url}/s/short_stop", *asking())).tokens == 3
    missing = fetch(f"{llmsim.url}/s/short_stpo", *asking())
    assert (missing.status, b"short_stop" in missing.body) == (404, True)


def test_the_number_of_spaces_is_limited(llmsim, monkeypatch):
    monkeypatch.setattr(limits, "SPACES", 2)
    puts = [fetch(llmsim.url, f"/s/n{number}/_llmsim/scenario", {}, "PUT") for number in range(3)]
    assert [put.status < 400 for put in puts] == [True, True, False]
    assert "spaces" in puts[-1].json["error"]


def test_the_journal_sets_the_truth_beside_the_report(llmsim):
    llmsim.load("reasoning_budget_lie")
    fetch(llmsim.url, "/v1/models")
    got = fetch(llmsim.url, *asking(max_tokens=64), headers={"Authorization": "Bearer k"})
    journal = fetch(llmsim.url, "/_llmsim/journal?count=1&last=5").json
    (exchange,) = journal["exchanges"]
    assert journal["dropped"] == 0
    assert exchange["request"]["headers"]["Authorization"] == "Bearer k"
    assert exchange["sent"] == got.body.decode()
    assert "sent_bytes" not in exchange
    assert exchange["reported"] == {"finish_reason": "stop", "completion_tokens": 64}
    wanted = {"reason": "length", "tokens": 64, "reasoning_tokens": 64, "text": "", "complete": False}
    assert exchange["truth"] == exchange["truth"] | wanted


def test_a_long_body_is_truncated_in_the_journal(llmsim):
    llmsim.reply(tokens=10_000)
    got = fetch(llmsim.url, *asking())
    exchange = llmsim.journal[-1]
    assert (exchange.truncated, exchange.sent_bytes) == (True, got.body[: limits.SENT_BYTES])
    assert (exchange.reported.finish_reason, exchange.reported.completion_tokens) == ("stop", 10_000)


def test_verify_names_each_false_green(llmsim):
    fetch(llmsim.url, "/_llmsim/rules", {"name": "wanted", "times": 1, "when": {"model": "other"}})
    assert fetch(llmsim.url, *asking()).status == 404
    got = fetch(llmsim.url, "/_llmsim/verify")
    assert (got.status, len(got.json["problems"])) == (409, 2)
    fetch(llmsim.url, "/_llmsim/reset", b"")
    assert fetch(llmsim.url, "/_llmsim/verify").status == 200


@pytest.mark.parametrize(
    ("method", "path", "body", "status"),
    [
        ("GET", "/_llmsim/journal?count=1&timeout=0", None, 408),
        ("GET", "/_llmsim/holds/mid?timeout=0", None, 408),
        ("GET", "/_llmsim/journal?last=-1", None, 400),
        ("GET", "/_llmsim/journal?timeout=nan", None, 400),
        ("GET", "/_llmsim/journal?lst=1", None, 400),
        ("POST", "/_llmsim/pause", {"mode": "kep"}, 400),
        ("GET", "/_llmsim/pause", None, 405),
        ("GET", "/_llmsim/jornal", None, 404),
    ],
)
def test_a_bad_call_is_refused(llmsim, method, path, body, status):
    got = fetch(llmsim.url, path, body, method)
    assert (got.status, bool(got.json["error"])) == (status, True)


def test_health_can_be_scripted_but_the_control_route_cannot(llmsim):
    llmsim.reply(when={"path": "/health"}, http={"status": 503})
    assert [fetch(llmsim.url, path).status for path in ("/health", "/_llmsim/health")] == [503, 200]


def test_token_ids_are_remembered_by_one_space_until_its_reset(llmsim):
    def decoded(space=""):
        return fetch(llmsim.url, f"{space}/detokenize", {"tokens": ids}).json["prompt"]

    ids = fetch(llmsim.url, "/tokenize", {"prompt": "Zyzzyva"}).json["tokens"]
    llmsim.load({"text": "another scenario"})
    assert decoded() == "Zyzzyva"
    elsewhere = decoded("/s/short_stop")
    llmsim.reset()
    assert decoded() == elsewhere != "Zyzzyva"


def test_journaled_headers_keep_their_case(llmsim):
    fetch(llmsim.url, *asking(), headers={"X-Tenant-ID": "a"})
    assert ("X-Tenant-ID", "a") in llmsim.journal[0].request.headers.items()


def test_the_end_of_one_spaces_test_refuses_no_retry_in_another(llmsim):
    retry, urls = {"x-stainless-retry-count": "1"}, [f"{llmsim.url}/s/{name}" for name in ("one", "two")]
    for url in urls:
        fetch(url, "/_llmsim/scenario?name=rate_limited", method="PUT")
        fetch(url, *asking())
    fetch(urls[0], "?end_test=true", method="DELETE")
    fetch(urls[0], "/_llmsim/scenario?name=rate_limited", method="PUT")
    assert [fetch(url, *asking(), headers=retry).status for url in urls] == [400, 429]
