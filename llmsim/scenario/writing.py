"""JSON values as YAML that llmsim reads back unchanged."""

import sys
from typing import Any

import yaml


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True


def _represent_text(dumper: _Dumper, text: str) -> yaml.ScalarNode:
    style = None
    if text.endswith("\n") and not text[0].isspace() and text.replace("\n", "").isprintable():
        style = "|"
    # PyYAML knows only YAML 1.1, which has other line breaks than 1.2 and fewer numbers.
    elif not text.isprintable() or text.startswith(tuple("+-.0123456789")):
        style = '"'
    return dumper.represent_scalar("tag:yaml.org,2002:str", text, style)


_Dumper.add_representer(str, _represent_text)


def to_yaml(value: dict[str, Any] | list[Any]) -> str:
    text = yaml.dump(
        value,
        Dumper=_Dumper,
        allow_unicode=True,
        sort_keys=False,
        default_flow_style=None,
        width=sys.maxsize,
        explicit_end=True,
    )
    return text.removesuffix("...\n")  # Without the document's end, so that more can follow.
