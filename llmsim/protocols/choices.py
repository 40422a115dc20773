"""What chat and completions share in their requests."""

from llmsim.generation.request import ParsedRequest, Prompt
from llmsim.jsonio import Json
from llmsim.protocols.parsing import Body, Int, SamplingFields, strings


class StreamOptions(Body):
    include_usage: bool | None = None
    continuous_usage_stats: bool | None = None


class ChunkFields(SamplingFields):
    max_tokens: Int | None = None
    stop: str | list[str] | None = None
    stop_token_ids: list[Int] | None = None
    include_stop_str_in_output: bool | None = None
    n: Int | None = None
    echo: bool | None = None
    stream_options: StreamOptions | None = None

    def request(self, protocol: str, body: Json, prompts: list[Prompt]) -> ParsedRequest:
        request = super().request(protocol, body, prompts)
        request.max_tokens = self.max_tokens
        request.stop = strings(self.stop)
        request.stop_ids = self.stop_token_ids or ()
        request.keeps_stop = bool(self.include_stop_str_in_output)
        request.n = 1 if self.n is None else self.n
        request.echo = bool(self.echo)
        if self.stream_options is not None and self.stream_options.include_usage:
            request.include_usage = True
            request.continuous_usage = bool(self.stream_options.continuous_usage_stats)
        return request
