"""The dialects by name."""

from llmsim.dialects.anthropic.dialect import Anthropic
from llmsim.dialects.base import Dialect
from llmsim.dialects.dynamo.dialect import Dynamo
from llmsim.dialects.llamacpp.dialect import LlamaCpp
from llmsim.dialects.openai.dialect import OpenAi
from llmsim.dialects.plain.dialect import Plain
from llmsim.dialects.sglang.dialect import Sglang
from llmsim.dialects.vllm.dialect import Vllm

PLAIN = Plain()
DIALECTS: dict[str | None, Dialect] = {
    None: PLAIN,
    "vllm": Vllm(),
    "sglang": Sglang(),
    "dynamo": Dynamo(),
    "llamacpp": LlamaCpp(),
    "openai": OpenAi(),
    "anthropic": Anthropic(),
}
