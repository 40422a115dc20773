"""Choose inputs by a seed. A name such as `gzip+loop@vllm/chat/unary` says all that there is to one."""

from random import Random

from bench.costly.faults import FAULTS
from bench.costly.ingredient import GROUPS
from bench.costly.inputs import Draft, Input, Target
from bench.costly.known import KNOWN
from bench.costly.requests import REQUESTS
from bench.costly.scenarios import SCENARIOS
from llmsim import limits
from llmsim.dialects.registry import DIALECTS
from llmsim.protocols.registry import PROTOCOLS

INGREDIENTS = SCENARIOS | FAULTS | REQUESTS
TARGETS = [
    Target(name or "plain", protocol, mode)
    for name, dialect in DIALECTS.items()
    for protocol in (dialect.encoders if name else PROTOCOLS)
    for mode in ("streamed", "unary")
]
ROOM = limits.MIB - 4096  # The rest is for the keys around what ingredients add.


def names(seed: int, count: int) -> list[str]:
    """The known inputs, each ingredient alone, and `count` combinations."""
    random, combinations = Random(seed), []
    while len(combinations) < count:
        chosen = random.sample([*INGREDIENTS], random.choice((2, 3)))
        if _go_together(chosen):
            combinations.append("+".join(chosen))
    return [placed(name, seed) for name in (*KNOWN, *INGREDIENTS, *combinations)]


def placed(name: str, seed: int) -> str:
    """The name with a target, if it lacks one. Raises ValueError if it names no input."""
    if name in KNOWN:
        return name
    joined, _, given = name.partition("@")
    if unknown := [one for one in joined.split("+") if one not in INGREDIENTS]:
        raise ValueError(f"{unknown[0]} is none of these: {' '.join([*KNOWN, *INGREDIENTS])}")
    targets = [text for text in map("/".join, _targets(joined.split("+"))) if text.startswith(given)]
    if not targets:
        raise ValueError(f"no dialect and protocol fit {name}")
    return f"{joined}@{Random(f'{seed} {joined}').choice(targets)}"


def input_named(name: str, room: int = ROOM) -> Input:
    if name in KNOWN:
        return KNOWN[name]
    joined, _, target = name.partition("@")
    chosen, draft = [INGREDIENTS[one] for one in joined.split("+")], Draft(Target(*target.split("/")))
    for ingredient in sorted(chosen, key=lambda one: GROUPS.index(one.group)):
        ingredient.apply(draft, room // len(chosen))
    made = draft.finished(name)
    assert max(len(made.scenario), len(made.request.body)) <= limits.MIB, f"{name} is over 1 MiB"
    return made


def _targets(chosen: list[str]) -> list[Target]:
    return [target for target in TARGETS if all(INGREDIENTS[name].suits(target) for name in chosen)]


def _go_together(chosen: list[str]) -> bool:
    groups = {INGREDIENTS[name].group for name in chosen}
    if "other route" in groups and not groups <= {"other route", "rules", "yaml", "server"}:
        return False  # The others would not touch its reply.
    return len(groups) == len(chosen) and bool(_targets(chosen))
