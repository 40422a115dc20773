"""Which requests a server that is `unhealthy` refuses, and how."""

from llmsim.dialects.base import Dialect
from llmsim.dialects.calls import Call
from llmsim.wire.http import Refusal
from llmsim.wire.routes import embeddings_parameters

_HEALTH_PATHS = ("/health", "/health_generate", "/ready", "/ping")
_OLLAMA_EMBEDDINGS = ("/api/embed", "/api/embeddings")


def unavailable() -> Refusal:
    return Refusal(503, "Service temporarily unavailable", "engine")


def needs_health(dialect: Dialect, call: Call) -> bool:
    """Whether a request that generates nothing is refused too."""
    method, path = call.http.method, call.http.path
    if dialect.endpoint(method, path) is None:
        return False
    if path == "/":  # That is where the health of Ollama is checked.
        return not dialect.has_route("/health")
    return path in (*_HEALTH_PATHS, *_OLLAMA_EMBEDDINGS) or embeddings_parameters(path) is not None
