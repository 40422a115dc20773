import datetime
import enum
import ipaddress
import json
import re
from decimal import Decimal
from fractions import Fraction
from pathlib import Path
from typing import Annotated, Any, Literal
from uuid import UUID

import pydantic
import pytest
from anthropic import transform_schema
from jsonschema import Draft202012Validator
from openai.lib._pydantic import to_strict_json_schema
from pydantic import BaseModel, Field

from llmsim.documents.making import make_document
from llmsim.seeds import Seed


class Color(enum.Enum):
    RED = "red"
    BLUE = "blue"


class Cat(BaseModel):
    kind: Literal["cat"] = "cat"
    lives: int = 9


class Dog(BaseModel):
    kind: Literal["dog", "puppy"] = "dog"
    friend: "Owner | None" = None


class Owner(BaseModel):
    name: str
    color: Color = Field(description="A reference with a sibling.")
    pets: list[Annotated[Cat | Dog, Field(discriminator="kind")]]
    born: datetime.date | None = None


class Sum(BaseModel):
    left: "Sum | int"
    right: "Sum | int"


class Bounded(BaseModel):
    age: int = Field(gt=17, le=10**30)
    debt: float = Field(lt=-1000)
    share: float = Field(gt=0, lt=0.001)
    price: float = Field(multiple_of=0.01, ge=0.07)
    cost: Decimal = Field(max_digits=5, decimal_places=2, gt=0)
    code: str = Field(pattern=r"(?i)^[A-Z]{3}-\d+$", min_length=12)
    essay: str = Field(min_length=200, max_length=201)
    colors: set[Color] = Field(min_length=2)
    dice: set[Annotated[int, Field(ge=1, le=60)]] = Field(min_length=60)
    pair: tuple[int, str]
    scores: dict[Color, float] = Field(min_length=2)
    coded: dict[Annotated[str, Field(pattern=r"^x\d$")], int]
    by_day: dict[datetime.date, Any]
    inner: pydantic.Json[list[int]]


KINDS = [
    *(datetime.datetime, datetime.time, datetime.timedelta, UUID, Path, bytes, re.Pattern, Fraction, Decimal),
    *(getattr(ipaddress, f"IPv{n}{what}") for n in "46" for what in ("Address", "Network", "Interface")),
    *(pydantic.UUID1, pydantic.UUID4, pydantic.UUID7, pydantic.HttpUrl, pydantic.AwareDatetime),
    *(pydantic.IPvAnyAddress, pydantic.IPvAnyNetwork, pydantic.Base64Str, pydantic.SecretStr),
]
Formats = pydantic.create_model("Formats", **{f"field{n}": (kind, ...) for n, kind in enumerate(KINDS)})


@pytest.mark.parametrize(
    ("model", "to_schema"),
    [
        *((model, model.model_json_schema) for model in (Owner, Sum, Bounded, Formats)),
        *((model, lambda m=model: to_strict_json_schema(m)) for model in (Owner, Sum, Bounded, Formats)),
        *((model, lambda m=model: transform_schema(m)) for model in (Owner, Sum)),
    ],
)
def test_a_model_accepts_the_documents_of_its_schema(model, to_schema):
    schema = to_schema()
    judge = Draft202012Validator(schema)
    for number in range(25):
        document = make_document(schema, Seed(str(number)))
        judge.validate(document)
        model.model_validate_json(json.dumps(document))


def test_a_pattern_that_only_pydantic_reads():
    adapter = pydantic.TypeAdapter(Annotated[str, Field(pattern=r"^\p{Lu}\p{Ll}+\z")])
    adapter.validate_python(make_document(adapter.json_schema(), Seed("title")))
