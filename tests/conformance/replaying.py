"""Send a recording's request, with the pauses and aborts that its note describes."""

import re
from contextlib import ExitStack

from tests.support.client import Connection, asking, fetch

_KEY = {"Authorization": "Bearer sim-key"}
_PAUSES = {"vllm": "/pause", "sglang": "/pause_generation", "dynamo": "/engine/pause_generation"}
_RESUMES = {"vllm": "/resume", "sglang": "/continue_generation", "dynamo": "/engine/continue_generation"}


def replay(llmsim, recording):
    scenario, name, request = recording.scenario(), recording.stem, recording.request

    def post(path, body=None):
        assert fetch(llmsim.url, path, body or {}, headers=_KEY).status == 200

    def pause():
        mode = next((mode for mode in ("keep", "retract", "in_place") if mode in name), "abort")
        query = f"?mode={mode}" if recording.dialect == "vllm" else ""
        post(_PAUSES[recording.dialect] + query, {"mode": mode})

    with ExitStack() as stack:

        def occupy(fault):
            llmsim.reply(times=1, faults=fault | {"before": "token 1"})
            return stack.enter_context(Connection(llmsim.url)).send(*asking(), headers=_KEY)

        llmsim.load(scenario)
        if request["path"] == "/detokenize":  # llmsim decodes only the ids that it has handed out.
            (text,) = recording.payloads[0].values()
            post("/tokenize", {"prompt": text, "content": text})
        if re.search("queue_full|abort_requests_all", name):
            occupy({"hold": "busy"})
            llmsim.wait_held("busy")
        elif re.search("engine_dead|after_engine_death", name):
            occupy({"error": {"fatal": True}}).read()
        elif "sleeping" in name:
            post("/sleep?level=0")
        elif re.search("while_paused|is_paused|twice", name):
            pause()

        connection = stack.enter_context(Connection(llmsim.url))
        connection.send(request["path"], recording.body(), request["method"], request.get("headers"))
        if "hold" in scenario.get("faults", {}):
            llmsim.wait_held("mid")
            _steer(llmsim, recording, post, pause)
        elif re.search("resumed|while_sleeping|paused_keep", name) or "/continue" in recording.note:
            while not llmsim.journal:
                pass
            if recording.response["ended"] == "still open":
                return connection.read(chunks=0) if llmsim.journal[-1].status else connection.received
            post(_RESUMES[recording.dialect])
        return connection.read()


def _steer(llmsim, recording, post, pause):
    name = recording.stem
    if "by_id" in name:
        post("/abort_requests", {"request_ids": ["chatcmpl-job1"]})
    elif "/abort_request" in recording.note:
        rid = recording.request["body"].get("rid")
        route = "/abort_requests" if recording.dialect == "vllm" else "/abort_request"
        post(route, {"rid": rid} if rid else {"abort_all": True})
    elif "wait" in name:
        with Connection(llmsim.url) as pausing:
            pausing.send("/pause?mode=wait", {})
            while not fetch(llmsim.url, "/is_paused").json["is_paused"]:
                pass
            llmsim.release("mid")
            assert pausing.read().status == 200
    else:
        pause()
        if not recording.aborted:
            llmsim.release("mid")
            post(_RESUMES[recording.dialect])
