"""What vLLM and SGLang have in common because FastAPI and uvicorn serve both."""

from typing import Any, ClassVar, TypeVar

from llmsim.dialects.base import Dialect
from llmsim.dialects.calls import Call
from llmsim.protocols.parsing import Body, validated
from llmsim.wire.http import DATE, Answer, HeaderList, Refusal, phrase

B = TypeVar("B", bound=Body)


class FastApi(Dialect):
    chunked_header: ClassVar[str] = "transfer-encoding"

    def credentials(self, call: Call) -> list[str]:
        return super().credentials(call)[:1]

    def refuse(self, refusal: Refusal, call: Call) -> Answer:
        body: Any
        if refusal.cause == "api_key":
            body = {"error": "Unauthorized"}
        elif refusal.cause in ("path", "method"):
            body = {"detail": phrase(refusal.status)}
        else:
            body = self.error_body(refusal, call)
        return Answer(body, refusal.status, headers=self.allow(refusal, call))

    def methods(self, path: str) -> list[str]:
        return super().methods(path)[:1]  # FastAPI names only those of the first route that fits.

    def cors_grant(self, call: Call) -> HeaderList:
        """For a request with an Origin."""
        return []

    def stream_headers(self, call: Call) -> HeaderList:
        return []

    def headers(self, call: Call, status: int, content: HeaderList, delimiting: HeaderList) -> HeaderList:
        own: HeaderList = []
        rest = content
        if call.http.method == "OPTIONS" and self.preflight(call) is not None:
            own, rest = content[1:], content[:1]
        elif status != 401:
            own = [header for header in content if header[0] == "allow"]
            rest = [header for header in content if header[0] != "allow"]
            rest += self.cors_grant(call) if "origin" in call.http.headers else ()
            rest.append(("vary", "Origin"))
        if delimiting and delimiting[0][0] == "content-length":
            return [("date", DATE), ("server", "uvicorn"), *own, *delimiting, *rest]
        chunked = [(self.chunked_header, value) for _, value in delimiting]
        return [("date", DATE), ("server", "uvicorn"), *self.stream_headers(call), *rest, *chunked]


def query_fields(kind: type[B], call: Call) -> B:
    try:
        return validated(kind, call.query)
    except Refusal as refusal:
        refusal.details["in"] = "query"
        raise


def bare_text(text: str, status: int = 200) -> Answer:
    """A body with no Content-Type."""
    return Answer(text.encode(errors="replace"), status, None)


def schema_message(refusal: Refusal, location: object) -> str:
    kind, problem = refusal.details.get("kind", "json_invalid"), refusal.details.get("problem")
    error = {"type": kind, "loc": location, "msg": problem or "JSON decode error"}
    return f"1 validation error:\n  {error}"
