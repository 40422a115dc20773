"""Properties over generated schemas, with jsonschema and re as the judges."""

import json
import re

from hypothesis import given
from hypothesis import strategies as st
from jsonschema import Draft202012Validator

from llmsim.documents.effort import Effort
from llmsim.documents.errors import DeadEnd, NoDocument
from llmsim.documents.keywords import VALIDATING
from llmsim.documents.making import make_document
from llmsim.documents.patterns.matching import search
from llmsim.documents.patterns.parsing import parse_pattern
from llmsim.seeds import Seed

seeds = st.integers(0, 999).map(lambda number: Seed(str(number)))
names = st.sampled_from("abc")
counts = st.integers(0, 4)
bounds = st.integers(-5, 5) | st.sampled_from([0.5, -1.25, 0.3, 1e15])
types = st.sampled_from(["string", "integer", "number", "boolean", "null", "array", "object"])
patterns = st.sampled_from(["^a", "b$", "^[a-c]{2}$", r"\d", "^(?!a)", "^$"])
values = st.recursive(
    st.none() | st.booleans() | bounds | st.text("abc1", max_size=3),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(names, inner, max_size=3),
    max_leaves=4,
)


def some_of(keywords):
    chosen = st.lists(st.sampled_from(sorted(keywords)), max_size=4, unique=True)
    return chosen.flatmap(lambda keys: st.fixed_dictionaries({key: keywords[key] for key in keys}))


PLAIN = {
    **dict.fromkeys(["minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"], bounds),
    **{
        end + what: counts for end in ("min", "max") for what in ("Length", "Items", "Properties", "Contains")
    },
    "multipleOf": st.sampled_from([2, 3, 0.5, 0.1, 0.01]),
    "enum": st.lists(values, min_size=1, max_size=3),
    "const": values,
    "pattern": patterns,
    "uniqueItems": st.booleans(),
    "required": st.lists(names, unique=True),
    "dependentRequired": st.dictionaries(names, st.lists(names, unique=True), max_size=2),
}


def around(inner):
    single = "not if then else items contains additionalProperties unevaluatedProperties propertyNames"
    nested = {
        **dict.fromkeys(single.split(), inner),
        **dict.fromkeys(["allOf", "anyOf", "oneOf", "prefixItems"], st.lists(inner, min_size=1, max_size=3)),
        "properties": st.dictionaries(names, inner | st.just({"$ref": "#"})),
        "patternProperties": st.dictionaries(patterns, inner, max_size=2),
    }
    return st.builds(lambda one, other: one | other, leaves, some_of(nested))


typed = st.fixed_dictionaries({}, optional={"type": types | st.lists(types, min_size=1, unique=True)})
leaves = st.builds(lambda one, other: one | other, typed, some_of(PLAIN))
schemas = st.recursive(leaves | st.booleans(), around, max_leaves=6)


@given(schemas, seeds, st.lists(values, max_size=8))
def test_a_document_is_valid_and_a_schema_that_is_called_unmeetable_is_so(schema, seed, others):
    judge = Draft202012Validator(schema)
    try:
        judge.validate(make_document(schema, seed))
    except DeadEnd as end:
        assert not end.proven or not any(map(judge.is_valid, [*others, None, True, 0, 0.5, "", [], {}]))


@st.composite
def met_by(draw, value):
    """A schema that this value meets."""
    slack = draw(counts)
    if isinstance(value, dict):
        properties = {name: draw(met_by(item)) for name, item in value.items()}
        kind, facts = "object", {"properties": properties, "required": [*value], "maxProperties": len(value)}
        facts |= {"minProperties": len(value), "propertyNames": {"maxLength": 1}}
    elif isinstance(value, list):
        items = [draw(met_by(item)) for item in value]
        kind, facts = "array", {"minItems": len(value), "maxItems": len(value) + slack}
        facts |= {"prefixItems": items, "items": {"anyOf": items}, "contains": items[0]} if items else {}
    elif isinstance(value, str):
        kind, facts = "string", {"minLength": len(value), "maxLength": len(value) + slack}
        facts["pattern"] = f"^{value[:slack]}"
    elif value is None or isinstance(value, bool):
        kind, facts = "null" if value is None else "boolean", {"const": value}
    else:
        kind, facts = "number", {"minimum": value, "maximum": value + slack, "exclusiveMinimum": value - 1}
        facts["multipleOf"] = abs(value) or 7
    schema = {"type": kind} | draw(some_of({key: st.just(fact) for key, fact in facts.items()}))
    wrapped = [
        {"anyOf": [{"not": {}}, schema]},
        {"allOf": [schema, {"type": kind}]},
        {"oneOf": [schema, False]},
    ]
    return draw(st.sampled_from([schema, *wrapped]))


@given(values.flatmap(met_by), seeds)
def test_a_schema_that_was_built_around_a_value_is_never_refused(schema, seed):
    Draft202012Validator(schema).validate(make_document(schema, seed))


keys = st.sampled_from(sorted({*VALIDATING, "then", "format", "$id", "discriminator", "additionalItems"}))
anything = st.recursive(
    values | st.floats() | st.integers() | st.text() | types | st.text(r"#/()[]{}\?*+|^$-,<=!1adp"),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(keys, inner, max_size=3),
    max_leaves=8,
)


@given(anything | st.dictionaries(keys, anything, max_size=3), seeds)
def test_any_json_gives_a_valid_document_or_one_clause(schema, seed):
    try:
        document = make_document(schema, seed)
    except NoDocument as error:
        assert re.fullmatch(r"at (the root|/.*), .*[^.]", str(error))
        return
    json.dumps(document, allow_nan=False)
    if Draft202012Validator(Draft202012Validator.META_SCHEMA).is_valid(schema) and "attern" not in str(
        schema
    ):
        Draft202012Validator(schema).validate(document)


expressions = st.recursive(
    st.sampled_from(["a", "b", ".", "[^a]", r"\d", r"[\w-]", r"\W", "^", "$", r"\b", "(?<=a)", "(?<!b)", ""]),
    lambda inner: st.builds(
        str.format,
        st.sampled_from(["{}{}", "({}|{})", "({})*{}", "({})+?{}", "({}){{2,3}}{}", "(?={}){}", "(?!{}){}"]),
        inner,
        inner,
    ),
    max_leaves=8,
)


@given(expressions, st.lists(st.text("ab1 ", max_size=6), min_size=3, max_size=6))
def test_patterns_match_what_re_matches(pattern, texts):
    for text in texts:
        assert search(parse_pattern(pattern, ()), text, Effort(Seed(""))) == bool(re.search(pattern, text))
