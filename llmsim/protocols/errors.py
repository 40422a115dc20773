"""Error objects: vLLM's, Anthropic's and OpenAI's. A protocol has one of them, unless a dialect differs."""

from llmsim.jsonio import Json
from llmsim.wire.http import Refusal, phrase

ENGINE_TYPES = {400: "BadRequestError", 404: "NotFoundError", 500: "InternalServerError"}
_ANTHROPIC_TYPES = {
    401: "authentication_error",
    402: "billing_error",
    403: "permission_error",
    404: "not_found_error",
    409: "conflict_error",
    413: "request_too_large",
    429: "rate_limit_error",
    503: "overloaded_error",
    504: "timeout_error",
    529: "overloaded_error",
}
_OPENAI_CODES = {401: "invalid_api_key", 429: "rate_limit_exceeded"}
_OPENAI_CAUSES = {"model": "model_not_found", "context": "context_length_exceeded"}


def vllm_error(refusal: Refusal) -> Json:
    type = refusal.type or ENGINE_TYPES.get(refusal.status) or phrase(refusal.status)
    return {
        "error": {"message": refusal.message, "type": type, "param": refusal.param, "code": refusal.status}
    }


def anthropic_error(refusal: Refusal) -> Json:
    fallback = "api_error" if refusal.status >= 500 else "invalid_request_error"
    type = refusal.type or _ANTHROPIC_TYPES.get(refusal.status, fallback)
    return {"type": "error", "error": {"type": type, "message": refusal.message}}


def openai_error(refusal: Refusal) -> Json:
    status = refusal.status
    type = refusal.type or (
        "server_error" if status >= 500 else "tokens" if status == 429 else "invalid_request_error"
    )
    code = refusal.code or _OPENAI_CAUSES.get(refusal.cause) or _OPENAI_CODES.get(status)
    return {"error": {"message": refusal.message, "type": type, "param": refusal.param, "code": code}}
