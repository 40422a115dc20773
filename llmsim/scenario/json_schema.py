"""The JSON Schema of a scenario file."""

from typing import Any

from llmsim.jsonio import Json
from llmsim.scenario.schema import Scenario

_NOTES = ("description", "default")


def json_schema() -> Json:
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        **_loosened(Scenario.model_json_schema()),
    }


def _loosened(node: Any) -> Any:
    """Say what the loader allows and pydantic cannot express: one item may stand for a list."""
    if isinstance(node, list):
        return [_loosened(item) for item in node]
    if not isinstance(node, dict):
        return node
    # The members of a union are told apart by shape, and may overlap as schemas.
    node = {"anyOf" if key == "oneOf" else key: _loosened(value) for key, value in node.items()}
    if isinstance(node.get("title"), str):
        del node["title"]
    if node.pop("x-one-may-stand-alone", False):
        notes = {key: node.pop(key) for key in _NOTES if key in node}
        return {"anyOf": [node, node["items"]], **notes}
    return node
