"""The fields of a request to SGLang's native route that change the answer."""

import json

from llmsim.protocols import fields
from llmsim.protocols.fields import field

FIELDS = [
    *fields.sampling("sampling_params."),
    *fields.penalties("sampling_params."),
    field("text", fields.ODD_QUESTION, "prompt", fields.prompt),
    field("sampling_params.max_new_tokens", None, "max_tokens", fields.limit),
    field("sampling_params.min_new_tokens", 3, "min_tokens"),
    field("sampling_params.top_k", 40),
    field("sampling_params.min_p", 0.125),
    field("sampling_params.repetition_penalty", 1.25),
    field("sampling_params.sampling_seed", 7, "seed"),
    field("sampling_params.n", 2),
    field("sampling_params.stop", fields.STOPS, read=fields.stops),
    field("sampling_params.stop_token_ids", [1734]),
    field("sampling_params.no_stop_trim", True, "include_stop_str_in_output"),
    field("sampling_params.skip_special_tokens", False),
    field("sampling_params.json_schema", json.dumps(fields.SCHEMA), "schema", fields.schema),
    field("return_logprob", True, "logprobs", fields.wants_logprobs),
    field("top_logprobs_num", 2, "top_logprobs", beside={"return_logprob": True}),
]
