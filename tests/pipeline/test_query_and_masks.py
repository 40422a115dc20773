"""`when.query` and `when.masked`, which recordings write."""

import pytest

from tests.support.client import asking, fetch

pytestmark = pytest.mark.llmsim(strict=False)


@pytest.mark.parametrize(
    ("query", "complaint"),
    [
        ("?v=2&other=x", None),
        ("?v=%32", None),
        ("?v=3", 'query v: wants "2", got "3"'),
        ("", 'query v: wants "2", got nothing'),
        ("?v=2&alt=", 'query alt: wants null, got ""'),
        ("?v=2&key=sk-mine", 'query key: wants null, got "***"'),
    ],
)
def test_a_query_is_matched(llmsim, query, complaint):
    llmsim.load({"rules": [{"when": {"query": {"v": 2, "alt": None, "key": None}}, "text": "Yes"}]})
    path, body = asking(stream=False)
    got = fetch(llmsim.url, path + query, body)
    assert got.status == (200 if complaint is None else 404)
    assert complaint is None or complaint in got.json["error"]["message"]


@pytest.mark.parametrize(
    ("wanted", "got", "fits"),
    [
        ("********", "two words", True),
        ("********", None, True),
        ({"a": "********", "b": 1}, {"b": 1}, True),
        ({"a": "********", "b": 1}, {"a": "x", "b": True}, False),
        ({"a": "********"}, {"a": "x", "b": 1}, False),
        (["use [********]?"], ["use [sk-1]?"], True),
        (["use [********]?"], ["use [sk-1]!"], False),
        ("use ********", "use sk-1 twice", False),
        ("use ********", "use ", False),
        ("a *** b ********", "a x b y", False),
    ],
)
def test_a_mask_stands_for_a_credential_only_if_asked(llmsim, wanted, got, fits):
    when = {"body": {"/extra": wanted}}
    llmsim.load({"rules": [{"when": when, "http": {"status": 418}}, {"when": when | {"masked": True}}]})
    assert fetch(llmsim.url, *asking(extra=got)).status == (200 if fits else 404)
