"""Claude's InvokeModel on Bedrock. The shapes are the protocol's own."""

from llmsim.dialects.anthropic.messages import context_reason
from llmsim.generation.outcome import Outcome
from llmsim.protocols.invoke.encode import InvokeEncoder


class BedrockInvoke(InvokeEncoder):
    def reason(self, choice: Outcome) -> str | None:
        return context_reason(self.plan, choice) or super().reason(choice)
