"""Documents that are made from a schema."""

import json
from collections import Counter

import jsonschema
import pytest

from llmsim import Simulator
from llmsim.documents.effort import Effort, OutOfSteps
from llmsim.documents.validating import SchemaValidation
from llmsim.seeds import Seed
from tests.support.answers import said
from tests.support.client import asking, fetch
from tests.support.limits import assert_refused, limit
from tests.support.tools import in_schema


def ask(simulator, schema, **fields):
    return fetch(simulator.url, *asking(stream=False, **in_schema("chat", schema), **fields))


def assert_made(schema):
    with Simulator({"context": 10**6}) as simulator:
        jsonschema.validate(json.loads(said(ask(simulator, schema)).text), schema)
        simulator.verify()


def assert_not_made(schema, fact):
    with Simulator() as simulator:
        assert_refused(ask(simulator, schema), fact)
        with pytest.raises(AssertionError, match="had no answer"):
            simulator.verify()


@limit("A document made from a schema: steps of work", 300_000)
def test_steps(most):
    """No schema is known to take a given number of steps, so the edge is tried on their counter."""
    effort = Effort(Seed("steps"))
    effort.spend(most)
    with pytest.raises(OutOfSteps):
        effort.spend(1)
    row = {"type": "array", "minItems": 1_000, "items": {"type": "integer"}}
    assert_made({"type": "array", "minItems": 10, "items": row})
    assert_not_made({"type": "array", "minItems": 1_000, "items": row}, "300,000 steps")


@limit("The same: candidates for one value", 40)
def test_candidates(most, monkeypatch):
    """No schema is known to rule out a given number of candidates, so a stand-in for the validator does."""
    tried = Counter()

    def takes_only(wanted):
        def meets_all(validation, *_):
            tried[validation] += 1
            return tried[validation] == wanted

        monkeypatch.setattr(SchemaValidation, "meets_all", meets_all)

    takes_only(most)
    assert_made({"type": "string", "minLength": 1})
    takes_only(most + 1)
    assert_not_made({"type": "string", "minLength": 1}, "40 tries")


def subschemas(depth):
    return (
        {"type": "array", "minItems": 1, "maxItems": 1, "items": subschemas(depth - 1)}
        if depth
        else {"const": 1}
    )


def references(depth):
    links = {str(number): {"$ref": f"#/$defs/{number + 1}"} for number in range(depth)}
    return links["0"] | {"$defs": links | {str(depth): {"const": 1}}}


def groups(depth):
    return {"type": "string", "pattern": f"^{'(' * depth}a{')' * depth}$"}


@limit("The same: depth of subschemas, references or a pattern's groups", 80)
@pytest.mark.parametrize("deep", [subschemas, references, groups])
def test_depth(most, deep):
    assert_made(deep(most))
    assert_not_made(deep(most + 1), "80 levels")


@limit("The same: length of a string, array, object or pattern", 10_000)
@pytest.mark.parametrize(
    "long",
    [
        lambda length: {"type": "string", "minLength": length},
        lambda length: {"type": "array", "minItems": length, "items": {"type": "null"}},
        lambda length: {
            "type": "object",
            "required": [*map(str, range(length))],
            "additionalProperties": {"type": "null"},
        },
        lambda length: {"type": "string", "pattern": "a" * length},
    ],
    ids=["string", "array", "object", "pattern"],
)
def test_length(most, long):
    assert_made(long(most))
    assert_not_made(long(most + 1), "10,000")


@limit("Different documents among one reply's choices", 8)
def test_different_documents(llmsim, most):
    got = ask(llmsim, {"type": "string", "minLength": 40}, n=most + 1)
    texts = [said(got, choice).text for choice in range(most + 1)]
    assert (len(set(texts[:most])), texts[most]) == (most, texts[0])
