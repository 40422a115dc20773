"""What an audit is told, and how it says that it cannot be made."""

from collections.abc import Collection
from dataclasses import dataclass

from llmsim.client.connection import Target
from llmsim.wire.http import HeaderList


class AuditError(Exception):
    """The audit could not be made, which is neither a pass nor a finding."""


@dataclass(kw_only=True)
class Settings:
    gateway: Target
    model: str
    headers: HeaderList
    only: Collection[str]  # Patterns of case ids. None given: all cases.
    timeout: float  # For a whole reply.
    patience: float  # For the gateway to pass on a token or a hang-up.
    wait: float | None  # For the gateway to take llmsim for healthy. None: by what the gateway answers.
    concurrency: int
