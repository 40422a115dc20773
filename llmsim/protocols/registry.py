"""The generation protocols. Each lives in the module of its name, and loads on first use."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from importlib import import_module

from llmsim.generation.request import ParsedRequest
from llmsim.jsonio import Json
from llmsim.protocols.encoding.encoder import Encoder


@dataclass(frozen=True)
class Protocol:
    parse: Callable[[Json], ParsedRequest]
    encoder: type[Encoder]
    example: Callable[[str, int | None], Json]  # A minimal request body, from a prompt and a budget.


@cache
def protocol_named(name: str) -> Protocol:
    request = import_module(f"llmsim.protocols.{name}.request")
    encoder = getattr(import_module(f"llmsim.protocols.{name}.encode"), f"{name.title()}Encoder")
    return Protocol(request.parse, encoder, request.example)
