"""Schemas that the first candidate is likely to break."""

import pytest
from jsonschema import Draft202012Validator

from llmsim.documents.making import make_document
from llmsim.seeds import Seed

DIGIT = {"type": "integer", "minimum": 1, "maximum": 4}
PAIR = {"type": "object", "properties": {"a": DIGIT, "b": DIGIT}}


@pytest.mark.parametrize(
    "schema",
    [
        DIGIT | {"not": {"enum": [1, 2, 3]}},
        DIGIT | {"oneOf": [{"minimum": 2}, {"maximum": 3}]},
        DIGIT | {"if": {"minimum": 3}, "then": {"const": 4}, "else": {"const": 1}},
        {"type": "number", "multipleOf": 0.1},
        {"type": "array", "items": DIGIT, "minItems": 4, "uniqueItems": True},
        {"type": "array", "items": DIGIT, "minItems": 5, "contains": {"const": 2}, "maxContains": 1},
        PAIR | {"oneOf": [{"required": ["a"]}, {"required": ["b"]}]},
        PAIR | {"maxProperties": 1, "dependentRequired": {"a": ["b"]}},
        PAIR | {"minProperties": 4, "propertyNames": {"maxLength": 1}},
        PAIR | {"required": ["c"], "unevaluatedProperties": DIGIT},
    ],
)
def test_the_document_is_valid_for_every_seed(schema):
    judge = Draft202012Validator(schema)
    for number in range(20):
        judge.validate(make_document(schema, Seed(str(number))))
