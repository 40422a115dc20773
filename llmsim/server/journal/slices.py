"""A part of a text that may be far too long to spell out."""

from llmsim.judging.texts import AnyText, segments_of


def slice_of(whole: AnyText, start: int, size: int) -> str:
    text = ""
    for segment, times in segments_of(whole):
        if start < len(segment) * times and len(text) < size:
            skipped, offset = divmod(start, len(segment))
            repeats = min(times - skipped, size // len(segment) + 2)
            text += (segment * repeats)[offset : offset + size - len(text)]
        start = max(0, start - len(segment) * times)
    return text
