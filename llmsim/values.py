"""The kinds of value that scenario keys take, shared by the schema and the faults."""

import re
from collections.abc import Callable
from difflib import get_close_matches
from functools import cache, reduce
from operator import or_
from typing import Annotated, Any, TypeVar, get_args, get_origin

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Discriminator, Field, Tag
from pydantic import WithJsonSchema as Shown

from llmsim import limits
from llmsim.jsonio import printable

T = TypeVar("T")

_DURATION = r"^\s*(\d+\.?\d*|\.\d+)\s*(us|ms|s|m|h)?\s*$"
_UNITS = {"us": 1e-6, "ms": 1e-3, "s": 1, "m": 60, "h": 3600, None: 1}


class Model(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True, allow_inf_nan=False)


def shared_default(model: type[Model]) -> Any:
    """A field whose default has no key set. It is frozen, so one serves all, and rules load faster."""
    empty = cache(model.model_construct)
    return Field(default_factory=lambda: empty())


def as_data(model: BaseModel) -> dict[str, Any]:
    """The keys that were written, as JSON values. Loading them again gives an equal model."""
    if not isinstance(model, Model):
        return model.model_dump(by_alias=True, exclude_unset=True, warnings=False)
    return _written(model, type(model))


def _written(model: Model, kind: type[Model]) -> dict[str, Any]:
    """This is what `model_dump` gives, but that would stop every other thread until it is done."""
    given = model.model_fields_set
    return {key: _plain(getattr(model, name), item) for name, key, item in _fields(kind) if name in given}


def _plain(value: Any, kind: type[Model] | None = None) -> Any:
    if isinstance(value, list):
        return [_plain(item, kind) for item in value]
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if value is None or isinstance(value, str | int | float):
        return value
    return _written(value, kind or type(value)) if isinstance(value, Model) else value


@cache
def _fields(model: type[Model]) -> list[tuple[str, str, type[Model] | None]]:
    """Each one's name and key, and the model that it lists. Its items are written as that and no more."""
    found = []
    for name, field in model.model_fields.items():
        item = get_args(field.annotation)[0] if get_origin(field.annotation) is list else None
        is_model = isinstance(item, type) and issubclass(item, Model)
        found.append((name, field.alias or name, item if is_model else None))
    return found


def keys_of(model: type[BaseModel]) -> list[str]:
    """A model's keys, as a scenario spells them."""
    return [field.alias or name for name, field in model.model_fields.items()]


def suggest(word: object, known: Any) -> str:
    """The likely fix for a misspelt word, to follow a colon."""
    names = list(known)
    close = get_close_matches(str(word)[:80].lower(), names, n=1)
    return f"did you mean `{close[0]}`?" if close else f"use one of {', '.join(names)}"


def by_shape(**forms: Any) -> Any:
    """A union that picks its member by the value's shape (`map`, `list`, else `scalar`).

    A plain union would report a mistake once for every member.
    """

    def shape(value: Any) -> str:
        name = (
            "map"
            if isinstance(value, dict | BaseModel)
            else "list"
            if isinstance(value, list | tuple)
            else ""
        )
        return f"<{name if name in forms else 'scalar'}>"

    return tagged(forms, shape)


def tagged(forms: dict[str, Any], pick: Callable[[Any], str | None]) -> Any:
    members = [Annotated[form, Tag(f"<{name}>")] for name, form in forms.items()]
    return Annotated[reduce(or_, members), Discriminator(pick)]


def _listed(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


def _no_bool(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError(f"{str(value).lower()} is not a number")
    return value


def seconds(value: Any) -> float:
    if isinstance(value, str) and (match := re.match(_DURATION, value[:80])):
        value = float(match[1]) * _UNITS[match[2]]
    if isinstance(value, bool) or not isinstance(value, int | float) or not 0 <= value <= limits.SECONDS:
        raise ValueError(
            f"{value!r:.60} is not a duration: write 250ms, 2s, 1m or a number of seconds, up to a year"
        )
    return float(value)


def _pointer(value: str) -> str:
    if not value.startswith("/"):
        meant = printable(value.replace(".", "/"))
        raise ValueError(f"{value!r:.60} is not a JSON Pointer: write /{meant:.60}")
    return value


DURATION_SCHEMA = {"type": ["number", "string"], "minimum": 0, "pattern": _DURATION}

# The loader turns any scalar into the string that was typed, so editors should accept any scalar too.
Text = Annotated[str, Shown({"type": ["string", "number", "boolean"]})]
Many = Annotated[list[T], BeforeValidator(_listed), Field(json_schema_extra={"x-one-may-stand-alone": True})]
Whole = Annotated[int, Field(ge=-(2**63), le=2**63), BeforeValidator(_no_bool)]
Count = Annotated[int, Field(ge=0, le=2**53), BeforeValidator(_no_bool)]
Positive = Annotated[int, Field(ge=1, le=2**53), BeforeValidator(_no_bool)]
Length = Annotated[int, Field(ge=0, le=limits.REPLY_TOKENS), BeforeValidator(_no_bool)]
Blocks = Annotated[int, Field(ge=1, le=limits.CACHE_BLOCKS), BeforeValidator(_no_bool)]
Vocabulary = Annotated[int, Field(ge=128, le=2**31), BeforeValidator(_no_bool)]
Status = Annotated[int, Field(ge=200, le=599), BeforeValidator(_no_bool)]
Fraction = Annotated[float, Field(ge=0, le=1), BeforeValidator(_no_bool)]
Duration = Annotated[float, BeforeValidator(seconds), Shown(DURATION_SCHEMA)]
Pointer = Annotated[str, AfterValidator(_pointer)]
