"""A scenario: server keys, a default reply, and rules."""

from typing import TYPE_CHECKING, Annotated, Any, Literal, get_args

from pydantic import AfterValidator, BeforeValidator, Field, WithJsonSchema

from llmsim import limits
from llmsim.faults.registry import AnyFault
from llmsim.jsonio import printable
from llmsim.scenario.delivery import FrameStyle, Http, Timing, Usage, Wire
from llmsim.scenario.metrics import ScriptedMetrics
from llmsim.scenario.output import OUTPUT_KEYS, Output
from llmsim.scenario.patterns import read_pattern
from llmsim.values import (
    Blocks,
    Count,
    Duration,
    Fraction,
    Length,
    Many,
    Model,
    Pointer,
    Positive,
    Text,
    Vocabulary,
    Whole,
    by_shape,
    shared_default,
    suggest,
)
from llmsim.wire.routes import DEFAULT_PROTOCOL, EMBEDDINGS, ROUTES, find_route

DialectName = Literal[
    "vllm",
    "sglang",
    "dynamo",
    "llamacpp",
    "openai",
    "anthropic",
    "gemini",
    "vertex",
    "bedrock",
    "ollama",
    "azure",
]
Method = Literal["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"]
Ignorable = Literal[
    "ignore_eos",
    "max_tokens",
    "min_tokens",
    "stop",
    "stream",
    "n",
    "thinking",
    "response_format",
    "tool_choice",
    "parallel_tool_calls",
]
DIALECT_NAMES: tuple[str, ...] = get_args(DialectName)

if TYPE_CHECKING:
    ReportedUsage = Usage | Literal["none"]
else:
    ReportedUsage = by_shape(scalar=Literal["none"], map=Usage)


def _route(path: str) -> str:
    if not path.startswith("/"):
        raise ValueError(f"a path starts with a slash: write /{printable(path):.60}")
    if "?" in path:
        raise ValueError(f"a path has no query: write {printable(path.partition('?')[0]):.60}")
    return path


def _target(path: str) -> str:
    """A path that is sent may have a query, by which Gemini's requests choose their framing."""
    _route(path.partition("?")[0])
    return path


def _regex(pattern: str) -> str:
    read_pattern(pattern)
    return pattern


def replica_name(name: str) -> str:
    if not (0 < len(name) <= 200 and name.isprintable() and name == name.strip()):
        raise ValueError(f"{name!r:.60} cannot go in a header: write 1 to 200 printable characters")
    return name


def _protocol(*also: str) -> Any:
    """The type of a protocol's name."""

    def check(name: Any) -> Any:
        if not isinstance(name, str) or name not in (*ROUTES, *also):
            raise ValueError(f"{name!r:.60} is not allowed: {suggest(name, [*ROUTES, *also])}")
        return name

    return Annotated[
        str, BeforeValidator(check), WithJsonSchema({"type": "string", "enum": [*ROUTES, *also]})
    ]


if TYPE_CHECKING:
    KnownProtocol = str
    MatchedProtocol = str
else:
    KnownProtocol = _protocol()
    MatchedProtocol = _protocol(EMBEDDINGS)
RoutePath = Annotated[Text, AfterValidator(_route)]


class Choice(Output):
    """What can differ between the choices of one reply."""

    cap: Length | None = Field(None, description="The server's own limit on output")
    finish_reason: Text | None = Field(None, description="Report this whatever happened; `none` reports none")
    faults: Many[AnyFault] = []

    @property
    def scripts_output(self) -> bool:
        return not OUTPUT_KEYS.isdisjoint(self.model_fields_set)


class Reply(Choice):
    choices: Many[Choice] = Field(
        [], max_length=limits.CHOICES, description="With n > 1: a reply for each choice"
    )
    ignore: Many[Ignorable] = Field([], description="Request fields that the server disregards")
    resume: bool = Field(False, description="Skip the start of the output that the prompt already ends with")
    count_special: bool = Field(
        False, description="The EOS and the reasoning and tool markers are tokens too"
    )
    usage: ReportedUsage | None = Field(None, description="Figures to report instead, or none")
    frames: FrameStyle = shared_default(FrameStyle)
    timing: Timing = shared_default(Timing)
    wire: Wire = shared_default(Wire)
    http: Http = shared_default(Http)


class When(Model):
    """Which requests a rule answers. All the given keys must match."""

    protocol: Many[MatchedProtocol] | None = None
    path: RoutePath | None = Field(None, description="That route, known or not")
    method: Method | None = None
    model: Text | None = None
    stream: bool | None = None
    reused: bool | None = Field(None, description="Its connection has served a request before")
    headers: dict[str, Text] = Field({}, description="Equal values; names in any case")
    query: dict[str, Text | None] = Field({}, description="Equal values; null: the parameter is not there")
    asks: Many[Text] = Field(
        [], description="The prompt or the last user message, whole. A list: the last few"
    )
    contains: Text | None = Field(None, description="Text in the last user message, or the prompt")
    regex: Annotated[Text, AfterValidator(_regex)] | None = Field(None, description="The same, as a pattern")
    system: Text | None = Field(None, description="Text in the system prompt")
    tool_result: bool | str | None = Field(
        None, description="true or a tool's name: the last turn is its result"
    )
    tool_result_contains: Text | None = Field(None, description="Text in such a result")
    turn: Positive | None = Field(None, description="Assistant turns already in the request, plus one")
    body: dict[Pointer, Any] = Field({}, description="Values in the request, by JSON Pointer")
    exact: bool = Field(False, description="The request has no keys but those that `body` names")
    masked: bool = Field(False, description="In `body` and `asks`, ******** stands for any credential")
    nth: Positive | None = Field(None, description="The nth request that matches the other keys")
    every: Positive | None = Field(None, description="Every nth such request")
    chance: Fraction | None = Field(None, description="A seeded fraction of such requests")

    @property
    def sees_generation(self) -> bool:
        return (self.path is None or find_route(self.path) is not None) and self.protocol != [EMBEDDINGS]

    @property
    def sees_embeddings(self) -> bool:
        return EMBEDDINGS in (self.protocol or ())


class Rule(Reply):
    name: Text | None = None
    when: When = shared_default(When)
    times: Positive | None = Field(None, description="Answer this many requests, then stand aside")


class Example(Model):
    """A request that shows the behaviour."""

    path: Annotated[Text, AfterValidator(_target)] = ROUTES[DEFAULT_PROTOCOL][0]
    body: dict[str, Any]


class Needs(Model):
    """What a request must be for the scenario to show. A sweep skips the scenario for any other."""

    protocol: Many[KnownProtocol] = Field([], description="One of these. Unset: any")
    stream: bool | None = Field(None, description="true: a stream. false: a unary reply")
    tools: bool = Field(False, description="The request offers tools")
    server_tools: bool = Field(False, description="The request offers a tool that the server runs")
    limits_thinking: bool = Field(False, description="The request has a thinking budget, or thinking off")
    n: Positive = Field(1, description="At least so many choices")
    usage: bool = Field(False, description="The reply is due to have usage")
    ignore_eos: bool = Field(False, description="The request has ignore_eos, and a limit")
    max_tokens: Positive | None = Field(
        None, description="The limit that it was written for. A sweep ends the budget at the same place"
    )
    own_answer: bool = Field(False, description="The point is in its text, which a test cannot replace")
    pause: bool = Field(False, description="Its hold waits for a pause, which `check` then sends")
    reused: bool = Field(False, description="The request's connection has served one before")
    http2: bool = Field(False, description="The request comes over HTTP/2")


class CacheSize(Model):
    """The size of the prefix cache."""

    block: Positive = Field(16, description="Tokens in a block")
    blocks: Blocks = Field(1000, description="Blocks that it holds")


class Scenario(Reply):
    """An llmsim scenario: what the model would write, and the lies and faults laid over that."""

    version: Annotated[Literal[1], BeforeValidator(lambda given: 1 if given == "1" else given)] = 1
    description: Text | None = None
    tags: Many[Text] = []
    symptom: Text | None = Field(None, description="What a client that gets this wrong does")
    source: Many[Text] = Field([], description="Where the behaviour was reported")
    example: Example | None = None
    edition: Positive = Field(1, description="The edition of the library that it was added in")
    needs: Needs = shared_default(Needs)
    dialect: DialectName | None = Field(None, description="Speak as that server does, quirks included")
    models: Many[Text] = Field([], description="The names served. Unset: any")
    context: Positive = 131072
    api_key: Text | None = None
    seed: Whole = 0
    replica: Annotated[Text, AfterValidator(replica_name)] | None = Field(
        None, description="This server's name among several. Its ids are then its own"
    )
    tokenizer: Text | None = Field(None, description="A Hugging Face name or a tokenizer.json")
    vocabulary: Vocabulary | None = Field(None, description="All token ids are below this")
    max_running: Positive | None = Field(None, description="Requests that generate at once")
    max_waiting: Count | None = Field(None, description="Requests queued behind them")
    idle_timeout: Duration | None = Field(None, description="Close a connection so long after its last reply")
    prefix_cache: CacheSize | None = Field(None, description="Remember prompts, and report what was cached")
    metrics: ScriptedMetrics = Field({}, description="Series of /metrics to set or add; null hides one")
    rules: Many[Rule] = []
