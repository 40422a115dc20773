import pytest

from llmsim.documents.errors import NoDocument
from llmsim.documents.making import make_document
from llmsim.seeds import Seed

STEPS = "llmsim reached its limit of 300,000 steps"
TRIES = "llmsim reached its limit of 40 tries without finding a valid value"


def refusal(schema):
    with pytest.raises(NoDocument) as caught:
        make_document(schema, Seed("refused"))
    return str(caught.value)


def holding(**properties):
    return {"type": "object", "properties": properties, "required": [*properties]}


def text(pattern, **more):
    return {"type": "string", "pattern": pattern, **more}


def chain(length, link, last):
    links = {str(n): link({"$ref": f"#/$defs/{n + 1}"}) for n in range(length)}
    return {"$ref": "#/$defs/0", "$defs": links | {str(length): last}}


def nested(depth, wrap):
    value = {}
    for _ in range(depth):
        value = wrap(value)
    return value


@pytest.mark.parametrize(
    ("schema", "message"),
    [
        (False, "at the root, no value is allowed"),
        (
            holding(age={"type": "integer", "minimum": 5, "maximum": 3}),
            "at /properties/age, no integer is at least 5 and at most 3",
        ),
        (
            {"type": "number", "exclusiveMinimum": 0, "maximum": 1, "multipleOf": 1.5},
            "at the root, no number is above 0 and at most 1 and a multiple of 1.5",
        ),
        (text("^a{5}$", maxLength=2), "at the root, no string has at least 5 and at most 2 characters"),
        (
            {"type": "array", "items": {"type": "boolean"}, "minItems": 3, "uniqueItems": True},
            "at the root, no array has 3 different items of this kind",
        ),
        (holding(again={"$ref": "#"}), "at the root, no value ends, since each must hold another"),
        (
            {"type": "string", "enum": [1]},
            "at the root, no value of the enum or const meets the rest of the schema",
        ),
        ([], "at the root, the schema is malformed (expected an object or a boolean)"),
        ({"minimum": "1"}, "at /minimum, the schema is malformed (expected a number)"),
        ({"$ref": "#/a"}, 'at /$ref, the schema is malformed (nothing is at "#/a")'),
        ({"$ref": "#"}, "at the root, the schema is malformed (its references go round in a circle)"),
        (text("(a"), "at /pattern, the schema is malformed (the pattern leaves a group open)"),
        (text(r"(a)\1"), r'at /pattern, llmsim does not support "\1" in a pattern'),
        (
            {"unevaluatedItems": False},
            "at /unevaluatedItems, llmsim does not support the keyword unevaluatedItems",
        ),
        ({"maximum": 10**5000}, "at /maximum, llmsim does not support numbers beyond the range of a double"),
        (
            {"$ref": "a.json"},
            'at /$ref, llmsim does not support the reference "a.json", which is no pointer into this schema',
        ),
        (text("^(?=a)b"), f"at the root, {TRIES}"),
        ({"type": "string", "format": "uuid", "maxLength": 5}, f"at the root, {TRIES}"),
        # 0.3 / 0.1 is not whole in doubles, so validators disagree about the one candidate.
        ({"type": "number", "minimum": 0.3, "maximum": 0.3, "multipleOf": 0.1}, f"at the root, {TRIES}"),
    ],
)
def test_a_refusal_names_its_place_and_its_cause(schema, message):
    assert refusal(schema) == message


HOSTILE = {
    "reference bomb": (chain(30, lambda ref: holding(a=ref, b=ref), {}), STEPS),
    "union bomb": (chain(40, lambda ref: {"anyOf": [ref, ref]}, False), STEPS),
    "checking bomb": (chain(30, lambda ref: {"allOf": [ref, ref]}, {}), STEPS),
    "many items": ({"type": "array", "minItems": 10**9}, "10,000 items in an array"),
    "many properties": ({"type": "object", "minProperties": 1e300}, "10,000 properties in an object"),
    "long string": ({"type": "string", "minLength": 10**9}, "10,000 characters in a string"),
    "long match": (text("((a{999}){999}){999}"), "10,000 characters in a string"),
    "long pattern": (text("a" * 10**6), "10,000 characters in a pattern"),
    "deep pattern": (text("(" * 5000), "80 levels of nesting"),
    "catastrophic pattern": (text("^(a+)+(?=b)$", minLength=5000), STEPS),
    "deep schema": (nested(3000, lambda inner: holding(a=inner)), "80 levels of nesting"),
    "deep const": ({"const": nested(3000, lambda inner: [inner])}, "80 levels of nesting"),
    "long const": ({"type": "array", "minItems": 999, "items": {"const": "a" * 10**5}}, STEPS),
    "long key": (holding(**{"\n" * 10**4: {"type": "string", "minLength": 10**9}}), "characters in a string"),
}


@pytest.mark.parametrize("name", HOSTILE)
def test_a_hostile_schema_reaches_a_limit(name):
    schema, ending = HOSTILE[name]
    message = refusal(schema)
    assert message.endswith(ending)
    assert message.isprintable()
    assert len(message) < 250
