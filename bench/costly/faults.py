"""Ingredients that disturb the reply: faults, and what is done to the engine meanwhile."""

from collections.abc import Callable

from bench.costly.ingredient import Ingredient, Shelf
from bench.costly.inputs import HOLD, Draft, Post, fill
from llmsim.jsonio import Json

FAULTS = Shelf()
_RELEASE = Post(f"/_llmsim/holds/{HOLD}/release")


def _many(make: Callable[[int], Json]) -> Ingredient:
    """Each is made from a number that goes round the reply's tokens."""

    def apply(draft: Draft, room: int) -> None:
        draft.add("faults", fill(room, lambda n: make(n % draft.tokens + 1)))

    return Ingredient("faults", apply)


def _one(fault: Json, *, waits: bool = False) -> Ingredient:
    def apply(draft: Draft, room: int) -> None:
        draft.add("faults", [fault])
        draft.waits |= waits

    return Ingredient("ending", apply)


def _interruption(*posts: Post, dialects: str = "") -> Ingredient:
    def apply(draft: Draft, room: int) -> None:
        draft.add("faults", [{"hold": HOLD, "after": f"token {max(1, draft.tokens // 2)}"}])
        draft.interruptions = (*posts, _RELEASE)

    return Ingredient("interruption", apply, dialects=dialects)


FAULTS.update(
    inserts=_many(lambda n: {"insert": {"a": n}, "after": f"token {n}"}),
    inserts_at_bytes=_many(lambda n: {"insert": " ", "after": f"byte {n}"}),
    inserts_from_the_end=_many(lambda n: {"insert": " ", "before": f"frame -{n}"}),
    inserts_everywhere=_many(lambda n: {"insert": " ", "at": "frame"}),
    stalls=_many(lambda n: {"stall": "0.01ms", "after": f"token {n}"}),
    drops=_many(lambda n: {"drop": f"text {n}"}),
    repeats=_many(lambda n: {"repeat": f"token {n}", "with": {"/id": "a"}}),
    repeats_everywhere=_many(lambda n: {"repeat": "frame"}),
    sets=_many(lambda n: {"set": {"/a": n}, "at": f"frame {n}"}),
    sets_everywhere=_many(lambda n: {"set": {f"/a{n}": n}, "at": "frame"}),
    unsets=_many(lambda n: {"unset": "/id", "at": f"token -{n}"}),
    splits=_many(lambda n: {"split": "0.01ms", "in": f"token {n}"}),
    cuts=_many(lambda n: {"cut": "clean", "after": f"byte -{n}"}),
    aborts=_many(lambda n: {"abort": True, "after": f"token -{n}"}),
    errors=_many(lambda n: {"error": "no", "after": f"frame -{n}"}),
    unreached_holds=_many(lambda n: {"hold": f"h{n}", "after": f"error {n}"}),
    early_cut=_one({"cut": "close", "after": "token 2"}),
    late_cut=_one({"cut": "close", "after": "byte -5"}),
    late_abort=_one({"abort": True, "before": "token -1"}),
    late_drop=_one({"drop": "frame -2"}),
    one_set=_one({"set": {"/a": 1}, "at": "finish"}),
    drop_all=_one({"drop": "frame"}),
    long_stall=_one({"stall": "24h", "keepalive": "10ms", "in": "token 1"}, waits=True),
    endless_pings=_one({"stall": "forever", "keepalive": "1ms", "before": "finish"}, waits=True),
    abort_midway=_interruption(Post("/_llmsim/abort")),
    pause_midway=_interruption(Post("/_llmsim/pause", b'{"mode":"keep"}'), Post("/_llmsim/resume")),
    update_midway=_interruption(
        Post("/update_weight_version", b'{"new_version":"2","abort_all_requests":false}'),
        dialects="sglang vllm",
    ),
)


@FAULTS.add("faults")
def doubling_sets(draft: Draft, room: int) -> None:
    """Each copies a map into itself."""
    copies = [{"set": {f"/a/{n}": {"$from": "/a"}}, "at": "frame 1"} for n in range(40)]
    draft.add("faults", [{"set": {"/a": {}}, "at": "frame 1"}, *copies])


@FAULTS.add("faults")
def borrowing_set(draft: Draft, room: int) -> None:
    """One edit makes thousands of copies of the frame's choices."""
    copies = fill(room, lambda n: {"$from": "/choices"})
    draft.add("faults", [{"set": {"/a": copies}, "at": "finish"}])


@FAULTS.add("faults", "completions generate")
def abort_in_each_choice(draft: Draft, room: int) -> None:
    draft.output = {"choices": [{"tokens": 4, "faults": {"abort": True, "after": "token 2"}}]}


@FAULTS.add("faults")
def huge_insert(draft: Draft, room: int) -> None:
    draft.add("faults", [{"insert": "a" * room, "at": "frame"}])


@FAULTS.add("faults")
def huge_set(draft: Draft, room: int) -> None:
    draft.add("faults", [{"set": {"/a": fill(room // 2, lambda n: [])}, "at": "frame"}])
