"""A burst takes its stages together, and still lets other clients in."""

import asyncio
import socket

from llmsim.server.bursts import let_others_catch_up
from llmsim.server.clock import RealTimeLoop, let_others_run


def turns_until_read(give_way, stages):
    """The turn in which the loop sees a byte that arrived before a task began its stages."""

    async def main():
        loop, turn = asyncio.get_running_loop(), 0
        seen = loop.create_future()
        ours, theirs = socket.socketpair()
        with ours, theirs:
            loop.add_reader(ours, lambda: (seen.set_result(turn), loop.remove_reader(ours)))
            theirs.send(b"x")
            while turn < stages:
                await give_way()
                turn += 1
            return await seen

    with asyncio.Runner(loop_factory=RealTimeLoop) as runner:
        return runner.run(main())


def test_new_bytes_wait_for_a_bursts_last_stage():
    assert turns_until_read(let_others_catch_up, 4) == 4


def test_stages_that_never_end_let_new_bytes_in():
    assert turns_until_read(let_others_catch_up, 1000) == 7


def test_other_work_lets_them_in_at_once():
    assert turns_until_read(let_others_run, 4) == 1
