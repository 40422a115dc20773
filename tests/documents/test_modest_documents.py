import json

import pytest
from jsonschema import Draft202012Validator

from llmsim.documents.making import make_document
from llmsim.seeds import Seed
from llmsim.tokens.tokenizer import WORDS

SEEDS = [Seed(str(number)) for number in range(20)]
PERSON = {
    "type": "object",
    "properties": {
        "name": {"type": "string"},
        "age": {"type": "integer", "minimum": -(2**53), "maximum": 2**53},
        "email": {"anyOf": [{"type": "null"}, {"type": "string", "format": "email"}]},
        "scores": {"type": ["array", "null"], "items": {"type": "number"}},
        "code": {"type": "string", "pattern": r"^[A-Z]{2}\d{3}$"},
    },
    "required": ["age"],
}


def record(properties):
    return {"type": "object", "properties": properties, "required": [*properties]}


def test_a_seed_gives_the_same_document_everywhere():
    assert make_document(PERSON, Seed("pinned")) == {
        "name": "history word",
        "age": 36,
        "email": "event@example.com",
        "scores": [31.7, 22.7],
        "code": "CN881",
    }


def test_documents_differ_and_are_small_full_and_in_order():
    documents = [make_document(PERSON, seed) for seed in SEEDS]
    assert len({json.dumps(document) for document in documents}) == len(SEEDS)
    for document in documents:
        assert [*document] == [*PERSON["properties"]]
        assert set(document["name"].split()) <= set(WORDS)
        assert 0 < document["age"] <= 50
        assert document["email"].endswith("@example.com")
        assert 1 <= len(document["scores"]) <= 3


@pytest.mark.parametrize("seed", SEEDS[:5])
def test_schemas_that_say_little(seed):
    assert 1 <= len(make_document({"type": "object"}, seed)) <= 2
    assert make_document({"type": "object", "properties": {}}, seed) == {}
    assert isinstance(make_document({}, seed), str)
    assert isinstance(make_document(True, seed), str)


def test_a_document_shares_nothing_with_its_schema():
    schema = {"const": [[1]]}
    make_document(schema, SEEDS[0])[0].clear()
    assert schema == {"const": [[1]]}


def test_five_thousand_properties():
    maybe = {"anyOf": [{"type": "string"}, {"type": "null"}]}
    schema = record({f"a{n}": record({f"b{m}": maybe for m in range(99)}) for n in range(50)})
    Draft202012Validator(schema).validate(make_document(schema, SEEDS[0]))


def test_thirty_levels():
    schema = {"type": "integer"}
    for _ in range(15):
        schema = record({"inner": {"type": "array", "items": schema, "minItems": 1}})
    Draft202012Validator(schema).validate(make_document(schema, SEEDS[0]))


def test_what_is_optional_and_too_costly_is_left_out():
    square = {"type": "array", "minItems": 9000, "items": {"type": "array", "minItems": 9000}}
    assert make_document({"type": "object", "properties": {"square": square}}, SEEDS[0]) == {}
