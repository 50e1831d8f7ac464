"""What every client must do with tasks and workers."""

import json

import pytest

from clients.driver import API_KEY, address_of
from clients.front import Front, Reachable
from harness import eventually

CONFIG = f"""
[server]
api_key = "{API_KEY}"

[jobs.remind]
worker = true
lease = "2s"
retries = 0
"""
PAYLOAD = '{"order": 9007199254740993, "note": "김 %s ?"}'

on_sqlite = pytest.mark.databases("sqlite")


@pytest.fixture
def shop(hotrow, db):
    instance = hotrow.serve(db.config + CONFIG)
    instance.headers["Authorization"] = f"Bearer {API_KEY}"
    return instance


def enqueue(client, id, **fields):
    return client.send("enqueue", job="remind", id=id, **fields)


def working(client, concurrency=1):
    client.send("work", job="remind", concurrency=concurrency).ok()
    return client


def next_run(worker):
    run = worker.send("next_run").ok()
    return run["id"], run["attempt"]


def ended(shop, id):
    """The task, once it has ended."""

    def task():
        found = shop.get("/v1/jobs/remind/task", id=id).ok()
        return found["finished_at"] and found

    return eventually(task)


@on_sqlite
def test_a_run_is_renewed_and_goes_to_another_worker_when_its_own_is_killed_or_cut_off(connect, shop, proxy):
    way = proxy(Reachable(shop))
    killed, cut_off, last = working(connect(shop)), connect(way), connect(shop)
    assert enqueue(last, "a", payload=PAYLOAD).ok() == {"id": "a", "state": "waiting", "replayed": False}
    run = killed.send("next_run").ok()
    assert (run["id"], run["attempt"], json.loads(run["payload"])) == ("a", 1, json.loads(PAYLOAD))

    # This task falls due after more than a lease, so it comes first only if the run of "a" is renewed.
    enqueue(last, "later", delay_ms=3000).ok()
    assert next_run(working(cut_off)) == ("later", 1)
    cut_off.send("end_run", id="later", error="no such user").ok()
    failed = ended(shop, "later")
    assert failed["state"] == "failed" and "no such user" in failed["error"]

    killed.kill()
    assert next_run(cut_off) == ("a", 2)

    way.black_hole()
    cut_off.send("run_lost", id="a").ok()
    cut_off.send("end_run", id="a", error="told to stop").ok()
    assert next_run(working(last)) == ("a", 3)
    way.heal()
    last.send("end_run", id="a").ok()
    assert ended(shop, "a")["state"] == "succeeded"


@on_sqlite
def test_lost_replies_neither_lose_nor_repeat_a_run(connect, shop, resources):
    front = resources.enter_context(Front(shop))
    client = connect(front, batching=False)

    def lose_replies(route):
        front.fail_with("done_but_cut", "done_but_unknown", at=route)

    lose_replies("/enqueue")
    assert enqueue(client, "a").ok()["replayed"]
    enqueue(client, "a", payload=PAYLOAD).error("IdReused")

    lose_replies("/claim")
    assert next_run(working(client)) == ("a", 1)
    lose_replies("/renew")
    eventually(lambda: sum(post.path.endswith("/renew") for post in front.posts) > 3)

    enqueue(client, "b").ok()
    lose_replies("/finish")
    client.send("end_run", id="a").ok()
    assert next_run(client) == ("b", 1)
    client.send("end_run", id="b").ok()
    assert [(task["state"], task["attempts"]) for task in (ended(shop, id) for id in "ab")] == [("succeeded", 1)] * 2
    eventually(lambda: not front.faults)


@pytest.mark.databases("mysql", "postgres")
def test_a_task_in_the_callers_transaction_runs_only_if_that_commits(connect, shop, db):
    client = working(connect(shop), concurrency=2)

    def enqueue_in(id, commit, **fields):
        client.send("enqueue_in", database=address_of(db), job="remind", id=id, commit=commit, **fields).ok()

    enqueue_in("rolled back", commit=False)
    enqueue_in("o'81 %s ?", commit=True, payload=PAYLOAD)
    enqueue_in("plain", commit=True)
    runs = {run["id"]: run["payload"] for run in (client.send("next_run").ok() for _ in range(2))}
    assert json.loads(runs.pop("o'81 %s ?")) == json.loads(PAYLOAD) and runs == {"plain": None}
    assert shop.get("/v1/jobs/remind/task", id="rolled back").status == 404
