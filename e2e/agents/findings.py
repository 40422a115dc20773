"""What the sweeps find: for each framework, the setups in which a case gets a verdict other than `passed`."""

_CUT_CALL_RUNS = ["chat-tool-streamed", "responses-native-streamed", "messages-tool-streamed"]

FOUND = {
    "pydantic_ai": {
        # It makes up one id for the call and another for its result, which the hosted APIs refuse.
        "call_with_empty_id": ("wrong", ["responses-tool-unary", "messages-native-unary"]),
        # It joins the three calls into one, of the tool `get_weatherget_weatherget_weather`.
        "parallel_calls_share_index": ("wrong", ["chat-tool-streamed"]),
        # `run_stream` takes any text beside a call for the final output, and fails to validate it.
        "tool_call_then_limit": ("crashed", ["responses-native-streamed"]),
        "whitespace_loop": ("crashed", ["responses-native-streamed"]),
        # The SDK's timeout is for each read, and the framework has no deadline of its own.
        "endless_keepalives": ("hung", ["messages-tool-streamed"]),
    },
    "langchain": {
        # In a stream it closes the JSON of a call that was cut, and runs the tool with what there is.
        "cut_call_reported_whole": ("wrong", _CUT_CALL_RUNS),
        "json_cut_after_element": ("truncated", _CUT_CALL_RUNS),
        "length_capped": ("truncated", ["responses-native-streamed", "messages-tool-streamed"]),
        "cut_call_loses_parameter": ("truncated", ["messages-tool-streamed"]),
        # As for pydantic-ai.
        "endless_keepalives": ("hung", ["messages-tool-streamed"]),
    },
}


def verdicts(framework, case, setup):
    """The verdict that is pinned for this case, in a list that is empty if none is."""
    verdict, setups = FOUND[framework].get(case, (None, []))
    return [verdict] if str(setup) in setups else []
