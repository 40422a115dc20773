"""Schemas in the spellings of zod's converters."""

import pytest
from jsonschema import Draft4Validator, Draft7Validator, Draft202012Validator

from llmsim.documents.making import make_document
from llmsim.seeds import Seed

TEXT = {"type": "string"}


def documents(schema):
    return [make_document(schema, Seed(str(number))) for number in range(20)]


@pytest.mark.parametrize(
    "demands",
    [
        {"format": "email", "pattern": r"^(?!\.)(?!.*\.\.)[\w.]+@([a-z]+\.)+[a-z]{2,}$", "minLength": 30},
        {"format": "email", "pattern": r"@corp\.test$"},
        {"format": "uuid", "pattern": "^[0-9a-f]{8}-[0-9a-f]{4}-7[0-9a-f-]{21}$"},
        {"format": "date", "pattern": "^2031"},
        {"format": "date-time", "pattern": r"^[\d-]{10}T[\d:]{8}\.\d{3}Z$"},
        {"format": "duration", "pattern": r"^P(?!.*W)(?=\d|T\d)(\d+D)?(T(?=\d)(\d+M)?)?$"},
        {"format": "nanoid", "pattern": r"^[\w-]{21}$"},
        {"allOf": [{"pattern": r"^a\..*"}, {"pattern": ".*z$"}, {"pattern": "q"}], "minLength": 9},
        {"pattern": r"^(?=.*[A-Z])(?=.*\d)(?=.*[!@#]).{8,}$"},
        {"pattern": r"^(?!^[-+.]*$)[+-]?0*(?:\d{0,3}|(?=[\d.]{1,6}0*$)\d{0,3}\.\d{0,2}0*$)"},
        {"anyOf": [{"format": "ipv4"}, {"format": "ipv6"}]},
    ],
)
def test_strings_meet_their_patterns_and_formats_together(demands):
    judge = Draft202012Validator(TEXT | demands, format_checker=Draft202012Validator.FORMAT_CHECKER)
    for document in documents(TEXT | demands):
        judge.validate(document)


def test_an_emoji_is_one():
    schema = TEXT | {"pattern": r"^(\p{Extended_Pictographic}|\p{Emoji_Component})+$"}
    assert all(max(document) >= "\U0001f600" for document in documents(schema))


def test_draft_7():
    properties = {
        "pair": {"type": "array", "items": [TEXT, {"type": "null"}], "additionalItems": False, "minItems": 2},
        "again": {"$ref": "#/properties/pair/items/0"},
        "escaped": {"$ref": "#/definitions/a~1b%20c"},
        "optional": {"anyOf": [{"not": {}}, TEXT]},
        "never": {"not": {}},
    }
    schema = {"type": "object", "properties": properties, "definitions": {"a/b c": {"const": 1}}}
    for document in documents(schema):
        Draft7Validator(schema).validate(document)
        assert [*document] == ["pair", "again", "escaped", "optional"]


def test_an_exclusive_bound_may_be_a_boolean():
    schema = {
        "type": "integer",
        "minimum": 0,
        "exclusiveMinimum": True,
        "maximum": 1,
        "exclusiveMaximum": False,
    }
    Draft4Validator.check_schema(schema)
    assert set(documents(schema)) == {1}


def test_nullable_ends_a_recursion():
    link = {"allOf": [{"$ref": "#"}], "nullable": True}
    schema = {"type": "object", "properties": {"next": link}, "required": ["next"]}
    assert documents(schema)[0] == {"next": {"next": {"next": {"next": None}}}}
    assert documents({"enum": ["null"], "nullable": True})[0] is None


def test_an_intersection_has_the_properties_of_both():
    sides = [{"type": "object", "properties": {name: TEXT}, "required": [name]} for name in "ab"]
    assert {(*document,) for document in documents({"allOf": sides, "unevaluatedProperties": False})} == {
        ("a", "b")
    }
