"""Spaces, and what each keeps: stored responses, and the names and calls that its engine is given."""

from contextlib import ExitStack
from select import POLLIN, poll

import pytest

from llmsim import Simulator
from llmsim.scenario.loading import load_scenario
from tests.support.client import PATIENCE, Connection, asking, fetch
from tests.support.limits import MIB, assert_refused, limit

pytestmark = pytest.mark.llmsim(strict=False)

GROUP = {"master_address": "a", "master_port": 1, "rank_offset": 1, "world_size": 2}
NAMED = {
    "vllm adapter": ("vllm", "/v1/load_lora_adapter", lambda name: {"lora_name": name, "lora_path": "p"}),
    "sglang adapter": ("sglang", "/load_lora_adapter", lambda name: {"lora_name": name, "lora_path": "p"}),
    "dynamo adapter": ("dynamo", "/v1/loras", lambda name: {"lora_name": name, "source": {"uri": "p"}}),
    "group": ("sglang", "/init_weights_update_group", lambda name: GROUP | {"group_name": name}),
    "tag": ("sglang", "/release_memory_occupation", lambda name: {"tags": [name]}),
}
OTHER_TEXTS = {
    "vllm path": ("vllm", "/v1/load_lora_adapter", lambda path: {"lora_name": "a", "lora_path": path}),
    "sglang path": ("sglang", "/load_lora_adapter", lambda path: {"lora_name": "a", "lora_path": path}),
    "dynamo path": ("dynamo", "/v1/loras", lambda path: {"lora_name": "a", "source": {"uri": path}}),
    "model's path": ("sglang", "/update_weights_from_disk", lambda path: {"model_path": path}),
    "vllm version": ("vllm", "/update_weight_version", lambda text: {"new_version": text}),
    "sglang version": ("sglang", "/update_weight_version", lambda text: {"new_version": text}),
    "dynamo version": ("dynamo", "/engine/control/update_weight_version", lambda text: {"new_version": text}),
}


def each_of(cases):
    return pytest.mark.parametrize(("dialect", "path", "body"), cases.values(), ids=cases)


@limit("Spaces", 10_000)
def test_spaces(most):
    """All but the last are made without HTTP, which would take seconds."""
    simulator, scenario = Simulator(), load_scenario({})
    for number in range(most - 1):
        simulator._hub.create(str(number), scenario, shared=False)
    with simulator:
        assert fetch(simulator.url, "/s/last/_llmsim/scenario", {}, "PUT").status < 400
        assert fetch(f"{simulator.url}/s/last", *asking()).status == 200
        assert_refused(fetch(simulator.url, "/s/more/_llmsim/scenario", {}, "PUT"), "10,000 spaces")


@limit("Characters in a space's name", 200)
def test_a_spaces_name(llmsim, most):
    space = f"{llmsim.url}/s/{'a' * most}"
    assert fetch(space, "/_llmsim/scenario", {}, "PUT").status < 400
    assert fetch(space, *asking()).status == 200
    assert_refused(fetch(f"{space}a", "/_llmsim/scenario", {}, "PUT"), "200 printable characters")
    fetch(space, "/", None, "DELETE")


def store(connection, **fields):
    return connection.send(*asking("responses", False, 1, **fields)).read().json["id"]


def assert_one_more_drops_the_oldest(connection, ids, fact):
    def read(id):
        return connection.send(f"/v1/responses/{id}").read()

    assert read(ids[0]).json["id"] == ids[0]
    store(connection)
    assert_refused(read(ids[0]), fact)
    assert read(ids[1]).json["id"] == ids[1]
    assert_refused(connection.send(*asking("responses", previous_response_id=ids[0])).read(), fact)


@limit("Responses stored in one space", 1_000)
def test_stored_responses(llmsim, most):
    with Connection(llmsim.url) as connection:
        assert_one_more_drops_the_oldest(connection, [store(connection) for _ in range(most)], "1,000")


@limit("The memory that they take", 64 * MIB)
def test_the_memory_of_stored_responses(llmsim, most):
    """The estimate for each is eight times its request's body, and some 9,000 bytes."""
    with Connection(llmsim.url) as connection:
        ids = [store(connection, padding="a" * (most // 8 // 8 - 1_200)) for _ in range(8)]
        assert_one_more_drops_the_oldest(connection, ids, "64 MiB")


@limit("LoRA adapters in one space; update groups; tags of released memory", 1_000)
@each_of(NAMED)
def test_the_number_of_names(llmsim, most, dialect, path, body):
    llmsim.load({"dialect": dialect})
    with Connection(llmsim.url) as connection:
        for number in range(most):
            assert connection.send(path, body(str(number))).read().status == 200
        assert_refused(connection.send(path, body("one more")).read(), "1,000")
    assert fetch(llmsim.url, "/v1/models").json["data"]


@limit("LoRA adapters in one space; update groups; tags of released memory", 1_000)
def test_tags_in_one_call(llmsim, most):
    def release(count):
        return fetch(llmsim.url, "/release_memory_occupation", {"tags": [*map(str, range(count))]})

    llmsim.load({"dialect": "sglang"})
    assert_refused(release(most + 1), "1,000")
    assert fetch(llmsim.url, *asking()).status == 200
    assert release(most).status == 200


@limit("Unloaded adapters that a space remembers", 1_000)
def test_unloaded_adapters(llmsim, most):
    """A model that was never loaded is served, and one that was unloaded is not."""

    def unload_and_ask(numbers):
        for number in numbers:
            for path in ("/v1/load_lora_adapter", "/v1/unload_lora_adapter"):
                assert (
                    connection.send(path, {"lora_name": f"a{number}", "lora_path": "p"}).read().status == 200
                )
        return [fetch(llmsim.url, *asking(model=name)).status for name in ("a0", "a1")]

    llmsim.load({"dialect": "vllm"})
    with Connection(llmsim.url) as connection:
        assert unload_and_ask(range(most)) == [404, 404]
        assert unload_and_ask([most]) == [200, 404]


@limit(
    "Characters in the name of one of those, in a model's or adapter's path, or in a weight version", 4_096
)
@each_of(NAMED | OTHER_TEXTS)
def test_the_length_of_a_name(llmsim, most, dialect, path, body):
    llmsim.load({"dialect": dialect})
    assert_refused(fetch(llmsim.url, path, body("v" * (most + 1))), "4,096")
    got = fetch(llmsim.url, *asking(stream=False))
    assert (got.status, b"vvv" in got.body) == (200, False)
    assert fetch(llmsim.url, path, body("v" * most)).status == 200


@limit("Updates and other calls that wait for requests in flight", 1_000)
def test_calls_that_wait(llmsim, most):
    llmsim.load({"dialect": "sglang", "faults": {"hold": "mid", "after": "token 1"}})
    with ExitStack() as stack:
        stack.enter_context(Connection(llmsim.url)).send(*asking())
        llmsim.wait_held("mid")
        calls, answers = [stack.enter_context(Connection(llmsim.url)) for _ in range(most + 1)], poll()
        for call in calls:
            answers.register(call.send("/update_weights_from_disk", {"model_path": "p"}).socket, POLLIN)
        assert answers.poll(1000 * PATIENCE)
        llmsim.release("mid")
        *served, refused = sorted([call.read() for call in calls], key=lambda got: got.status)
    assert [got.status for got in served] == [200] * most
    assert_refused(refused, "1,000")
