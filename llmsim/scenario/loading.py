"""From bytes or Python values to a checked `Scenario` or `Rule`."""

import json
from collections.abc import Callable
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from llmsim import limits
from llmsim.scenario.bulk import errors_by_portion, with_models
from llmsim.scenario.checks import check_reply
from llmsim.scenario.mistakes import Mistake, ScenarioError
from llmsim.scenario.nodes import Node, Unreadable, from_python
from llmsim.scenario.portions import Portions
from llmsim.scenario.schema import Reply, Rule, Scenario
from llmsim.tokens.huggingface import find_tokenizer
from llmsim.tokens.tokenizer import Tokenizer

M = TypeVar("M", bound=Reply)
FindTokenizer = Callable[[str | None], Tokenizer]

_MOST_ERRORS = 1000  # Of one kind. The search for them ends there.


def load_file(path: Path) -> Scenario:
    try:
        with path.open("rb") as file:
            data = file.read(limits.SCENARIO_BYTES + 1)
    except OSError as error:
        raise ScenarioError(str(path), [Mistake(0, f"cannot be read: {error.strerror}")]) from None

    def resolved(name: str) -> str:
        return str(path.parent / name) if (path.parent / name).exists() else name

    scenario = load_scenario(data, str(path), lambda name: find_tokenizer(name and resolved(name)))
    if scenario.tokenizer is not None:
        return scenario.model_copy(update={"tokenizer": resolved(scenario.tokenizer)})
    return scenario


def load_scenario(
    source: Any, origin: str = "scenario", tokenizers: FindTokenizer = find_tokenizer
) -> Scenario:
    """Load YAML or JSON given as bytes, or Python values. Raises ScenarioError."""
    return _load(Scenario, source, origin, tokenizers)


def load_rule(source: Any, tokenizer: Tokenizer) -> Rule:
    return _load(Rule, source, "rule", lambda _: tokenizer)


def load_reply(source: Any, tokenizer: Tokenizer) -> Reply:
    return _load(Reply, source, "reply", lambda _: tokenizer)


def _load(model: type[M], source: Any, origin: str, tokenizers: FindTokenizer) -> M:
    mistakes: list[Mistake] = []
    try:
        root = _read(source, origin, mistakes) if isinstance(source, bytes) else from_python(source)
        if not isinstance(root.value, dict):
            what = "there is nothing here" if root.value is None else "this is not a map"
            raise Unreadable(root.line, f"{what}: write keys such as `text: Hello`, or {{}} for the defaults")
    except Unreadable as error:
        raise ScenarioError(origin, [*mistakes[:_MOST_ERRORS], error.mistake]) from None

    loaded, data, errors = _validate(model, root)
    tokenizer = Tokenizer()
    try:
        name = data.get("tokenizer")
        tokenizer = tokenizers(name if isinstance(name, str) else None)
    except ValueError as error:
        mistakes.append(Mistake(root.follow(["tokenizer"]).line, f"tokenizer: {error}"))
    conflicts = [*islice(check_reply(data, tokenizer), _MOST_ERRORS + 1)]
    if loaded is not None and not conflicts and not mistakes:
        return loaded

    from llmsim.scenario.explain import explain, path_text

    is_partial = max(len(mistakes), len(errors), len(conflicts)) > _MOST_ERRORS
    del mistakes[_MOST_ERRORS:], errors[_MOST_ERRORS:], conflicts[_MOST_ERRORS:]
    mistakes += [Mistake(root.follow(error["loc"]).line, explain(error, root, model)) for error in errors]
    mistakes += [
        Mistake(root.follow(path).line, f"{path_text(path)}: {problem}") for path, problem in conflicts
    ]
    if is_partial:
        last = max([mistake.line for mistake in mistakes])
        mistakes.append(Mistake(last, "there are more mistakes than are listed: mend these first"))
    raise ScenarioError(origin, mistakes)


def _validate(model: type[M], root: Node) -> tuple[M | None, dict[str, Any], list[ErrorDetails]]:
    """Validate. Where a string was expected, take the scalar as it was typed and try again."""
    data = root.data()
    if is_large := (portions := Portions(data)).is_large(data):
        found = (one for one in errors_by_portion(model, data, portions) if not _is_mended(one, root))
        if len(errors := [*islice(found, _MOST_ERRORS + 1)]) > _MOST_ERRORS:
            return None, data, errors
        data = root.data()
    while True:
        try:
            return model.model_validate(with_models(data, model, {}) if is_large else data), data, []
        except ValidationError as failure:
            errors = failure.errors(include_url=False)
        if not sum([root.follow(error["loc"]).spell() for error in errors if error["type"] == "string_type"]):
            return None, data, errors
        data = root.data()


def _is_mended(error: ErrorDetails, root: Node) -> bool:
    """If it is about a scalar that should be a string, make it one. An alias may have done that already."""
    if error["type"] != "string_type":
        return False
    node = root.follow(error["loc"])
    return node.spell() or (isinstance(node.value, str) and not isinstance(error["input"], str))


def _read(data: bytes, origin: str, mistakes: list[Mistake]) -> Node:
    if len(data) > limits.SCENARIO_BYTES:
        raise Unreadable(
            1, f"over {limits.SCENARIO_BYTES // limits.MIB} MiB: use `tokens` or `loop` for long output"
        )
    text = decode(data).replace("\r\n", "\n").replace("\r", "\n")
    if origin.lower().endswith(".json") or text.lstrip().startswith("{"):
        from llmsim.scenario.json_reader import read_json, syntax_error

        try:
            return read_json(text, mistakes)
        except json.JSONDecodeError as error:
            # YAML reads the rest of what is nearly JSON, but would take such a comment for text.
            if origin.lower().endswith(".json") or text.startswith(("//", "/*"), error.pos):
                raise syntax_error(error) from None

    from llmsim.scenario.yaml_reader import read_yaml

    return read_yaml(text, mistakes)


def decode(data: bytes) -> str:
    """Text as editors save it: UTF-8, UTF-16 or UTF-32, with a byte order mark or without."""
    try:
        return data.decode(json.detect_encoding(data)).lstrip("\ufeff")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise Unreadable(
            line,
            f"byte 0x{error.object[error.start]:02X} is not {error.encoding.upper()}: save the file as UTF-8",
        ) from None
