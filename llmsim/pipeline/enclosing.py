"""Keep a streamed JSON array one array, whichever of its frames the faults drop, repeat or add."""

from collections.abc import Iterable, Iterator

from llmsim.faults.base import Item
from llmsim.faults.content import Content, FixedContent
from llmsim.faults.distort import SendHead
from llmsim.wire.frames import Run
from llmsim.wire.json_array import JsonArray
from llmsim.wire.steps import Fired, LetOthersRun

_Items = Iterator[Item | SendHead]


def enclosed(items: Iterable[Item | SendHead], content: Content) -> _Items:
    """The items of that content's body. One that the scenario wrote has its own brackets."""
    if isinstance(content.framing, JsonArray) and not isinstance(content, FixedContent):
        return _opened(_closed_last(iter(items)), content.framing)
    return iter(items)


def enclosed_runs(runs: list[Run], content: Content) -> list[Run]:
    """The same for a generated reply that has no faults."""
    if not isinstance(content.framing, JsonArray):
        return runs
    return [
        run for run in _opened((run for run in runs if run.source), content.framing) if isinstance(run, Run)
    ]


def _opened(items: _Items, framing: JsonArray) -> _Items:
    for item in items:
        if isinstance(item, Run) and (data := framing.as_first(item.slice(0, 1).data())) is not None:
            yield item.holding(data, half=item.half)
            if len(item) > 1:
                yield item.slice(1, len(item))
            break
        yield item
    yield from items


def _closed_last(items: _Items) -> _Items:
    """The closing bracket goes out once, behind the elements that directly follow it."""
    waiting: list[Item] = []  # The bracket, and the faults that have fired since.
    for item in items:
        if isinstance(item, LetOthersRun):
            yield item
            continue
        if not isinstance(item, Run):
            if waiting and isinstance(item, Fired):
                waiting.append(item)
                continue
        elif "done" in item.kinds and item.half is None:
            waiting = waiting or [item]
            continue
        elif waiting and item.payload() is not None:
            yield from waiting[1:]
            del waiting[1:]
            yield item
            continue
        yield from waiting
        waiting = []
        yield item
