"""Conversations that the server keeps: store a reply, and go on from a stored one."""

from typing import Any

from llmsim.dialects.storage import Storage
from llmsim.generation.request import ParsedRequest, Turn
from llmsim.pipeline.playback import Playback
from llmsim.pipeline.request_limits import check_recalled_text
from llmsim.protocols.encoding.encoder import Encoder
from llmsim.protocols.parsing import with_earlier_turns
from llmsim.protocols.tools import echoed_call


class _StoredPlayback:
    """It is read when someone asks, so it shows an abort that came after it was stored."""

    def __init__(self, playback: Playback, request: ParsedRequest) -> None:
        self._playback, self.is_large = playback, playback.is_large
        self.cost = 8000 + 8 * len(playback.call.http.body) + 2 * len(request.prompts[0].text)

    @property
    def _encoder(self) -> Encoder:
        assert self._playback.encoded is not None
        return self._playback.encoded.encoder

    def turns(self) -> list[Turn]:
        encoder, choice = self._encoder, self._encoder.choices[0]
        calls = [
            echoed_call(encoder.call_id(choice, part), part.call.name, str(part.text()))
            for part in encoder.detokenizer.parts(choice)
            if part.call is not None and part.shown_as == "tool"
        ]
        text = encoder.detokenizer.text(choice) or ""
        check_recalled_text(len(text))
        return [*encoder.request.turns[1:], Turn("assistant", str(text), calls)]

    def body(self) -> Any:
        return self._encoder.stored(self._playback.failure, ended=self._playback.is_closed)


def store(playback: Playback, request: ParsedRequest) -> None:
    playback.call.storage.add(playback.reply_id, _StoredPlayback(playback, request))


def recall(request: ParsedRequest, id: str, storage: Storage) -> None:
    """Put a stored conversation before the request's own turns."""
    if (stored := storage.find(id)) is None:
        request.sees_all_turns = False
    else:
        with_earlier_turns(request, stored.turns())
