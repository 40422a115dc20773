"""The plain dialect serves every protocol."""

from llmsim.dialects.base import Dialect
from llmsim.dialects.plain.chat import PlainChat
from llmsim.dialects.plain.completions import PlainCompletions


class Plain(Dialect):
    encoders = {"chat": PlainChat, "completions": PlainCompletions}

    def serves(self, protocol: str) -> bool:
        return True
