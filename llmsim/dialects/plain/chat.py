"""Chat in vLLM's shapes."""

from llmsim.dialects.plain import chunks
from llmsim.generation.outcome import Outcome
from llmsim.jsonio import Json
from llmsim.protocols.chat.encode import ChatEncoder
from llmsim.protocols.encoding.counts import Counts
from llmsim.protocols.encoding.deltas import Delta
from llmsim.protocols.encoding.plan import ReplyPlan


class PlainChat(ChatEncoder):
    def __init__(self, plan: ReplyPlan) -> None:
        super().__init__(plan)
        self.token_ids = chunks.TokenIds(plan)

    def prompt_logprobs_in(self, choice: Outcome) -> int:
        """A unary reply has them once."""
        top = None if self.request.stream or choice.index else self.request.prompt_logprobs
        return self.count_prompt_scores(choice, top)

    def usage(self, counts: Counts) -> Json:
        return chunks.usage(counts, with_reasoning=counts.reasoning > 0)

    def running_usage(self, counts: Counts) -> Json:
        return chunks.with_details(self.usage(counts))

    def role_chunk(self, delta: Delta) -> Json:
        entry = {
            "index": delta.choice.index,
            "delta": self.role(delta.choice),
            "logprobs": None,
            "finish_reason": None,
        }
        prompt = {"prompt_token_ids": self.token_ids.of_prompt(delta.choice), "prompt_text": None}
        return self.envelope(self.chunk_object, [entry]) | self.usage_in(delta) | prompt

    def entry(self, delta: Delta) -> Json:
        entry, ids = super().entry(delta), self.token_ids.of_delta(delta)
        if not delta.final:
            return entry | {"token_ids": ids}
        if delta.part is None:  # An EOS is a token too.
            entry["logprobs"] = self.logprobs_in(delta)
        versions = chunks.weight_versions(self, delta.choice)
        return entry | {"stop_reason": delta.choice.stop, "token_ids": ids, "weight_versions": versions}

    def chunk(self, delta: Delta) -> Json:
        return super().chunk(delta) | chunks.chunk_extras(self, delta)

    def usage_chunk(self) -> Json:
        return super().usage_chunk() | {"system_fingerprint": chunks.FINGERPRINT}

    def message(self, choice: Outcome) -> Json:
        text = self.detokenizer.text(choice)
        message: Json = {
            "role": "assistant",
            "content": text if text is not None or choice.parts else "",
            "refusal": None,
            "audio": None,
            "function_call": None,
        }
        if (calls := self.calls(choice)) is not None:
            message["tool_calls"] = calls
        return message | self.whole_thought(choice)

    def body_entry(self, choice: Outcome) -> Json:
        return super().body_entry(choice) | {
            "stop_reason": choice.stop,
            "token_ids": self.token_ids.of_choice(choice),
            "routed_experts": None,
            "weight_versions": chunks.weight_versions(self, choice),
        }

    def body(self) -> Json:
        return {
            **chunks.body_start(self),
            "prompt_logprobs": chunks.prompt_logprobs(self, self.choices[0], self.request.prompt_logprobs),
            "prompt_token_ids": self.token_ids.of_prompt(self.choices[0]),
            "prompt_text": None,
            **chunks.TRANSFER_KEYS,
        }
