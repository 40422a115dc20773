"""Helpers for building a payload, whose keys must come in the real server's order."""

from collections.abc import Callable, Iterable, Sequence
from itertools import chain, islice
from typing import Any

from llmsim.generation.outcome import Outcome
from llmsim.jsonio import Json
from llmsim.wire.long_values import LongList, derived

_FEW_CHOICES = 8


def some(**values: Any) -> Json:
    """The keys whose values are not None, for splicing into a payload."""
    return {key: value for key, value in values.items() if value is not None}


def with_last(payload: Json, key: str) -> Json:
    """The payload with one of its keys moved to the end."""
    payload[key] = payload.pop(key)
    return payload


def of_each_choice(entry: Callable[[Outcome], Json], choices: Sequence[Outcome]) -> Any:
    if len(choices) <= _FEW_CHOICES:
        return [*map(entry, choices)]
    return LongList(lambda: map(entry, choices), all_matter=True)


def without_first(items: Iterable[Any], blank: Callable[[Any], Any] = lambda first: None) -> Iterable[Any]:
    """What logprobs say of a prompt, whose first token nothing predicts. It is long if `items` is."""

    def blanked(all_items: Iterable[Any]) -> Iterable[Any]:
        coming = iter(all_items)
        return chain(map(blank, islice(coming, 1)), coming)

    return derived(blanked, items)


def version_spans(choice: Outcome) -> list[Json]:
    """Which version of the weights generated which tokens, as SGLang and vLLM both write it."""
    return [span._asdict() for span in choice.versions.spans(choice.tokens)]
