"""The fields of a completions request that change the answer."""

from llmsim.protocols import fields
from llmsim.protocols.choices import SHARED_FIELDS
from llmsim.protocols.fields import engine_field, field

FIELDS = [
    *SHARED_FIELDS,
    field("max_tokens", None, read=fields.limit),
    field("prompt", fields.ODD_QUESTION, read=fields.prompt),
    field("echo", True),
    field("logprobs", 2, "top_logprobs"),
    field("logprobs", None, read=fields.wants_logprobs),
    engine_field("response_format", {"type": "json_object"}, "any_json", fields.schema),
    engine_field("thinking_token_budget", 1024, "thinking_budget"),
]
