"""Anthropic's SDK moves bounds into descriptions, and still holds the answer to them."""

import pytest
from anthropic import transform_schema
from pydantic import BaseModel, Field

from llmsim.documents.making import make_document
from llmsim.seeds import Seed


class Booking(BaseModel):
    nights: int = Field(ge=200, lt=203, description="How long, {roughly}")
    price: float = Field(gt=0, le=1, multiple_of=0.25)
    code: str = Field(pattern=r"^[A-Z]{2,3}-\d$")
    note: str = Field(min_length=40, max_length=44)
    guests: set[int] = Field(min_length=5, max_length=5)


@pytest.mark.parametrize("seed", "abcdefgh")
def test_the_model_accepts_the_document(seed):
    assert Booking.model_validate(make_document(transform_schema(Booking), Seed(seed))).nights in (
        200,
        201,
        202,
    )


@pytest.mark.parametrize("wish", ["{minimum: 9}", "{minimum: true}", "{minimum: many}", "{uniqueItems: [}"])
def test_a_wish_that_cannot_be_met_is_dropped(wish):
    assert make_document({"type": "integer", "maximum": 3, "description": wish}, Seed("a")) <= 3
