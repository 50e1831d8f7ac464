"""Jobs whose runs are claimed over HTTP."""

import uuid

import pytest

from harness import COMMIT, concurrently, eventually, in_background

sqlite = pytest.mark.databases("sqlite")
servers = pytest.mark.databases("mysql", "postgres")


def claim(node, **request):
    return node.command("claim", **{"id": uuid.uuid4().hex} | request)["runs"]


def renew(node, *runs):
    """The handles that are lost."""
    return node.command("renew", handles=[run["handle"] for run in runs])["lost"]


def finish(node, *runs, error=None):
    """The handles that are lost."""
    return node.command("finish", results=[{"handle": run["handle"], "error": error} for run in runs])["lost"]


def start_waiting_claim(node, db):
    """Returns once hotrow has the claim, which shows when it fails a task that has a bad payload."""
    id = uuid.uuid4().hex
    db.insert("hotrow_task (job, id, due_ms, payload)", [("j", id, 0, "{")])
    waiting = in_background(lambda: node.send("claim", id=id, wait_ms=30_000))
    node.task_in("failed", id)
    return waiting


def test_every_call_of_a_worker_can_be_sent_again_to_any_instance(app):
    one, other = (app.serve(app.job(worker=True, lease="1m", retries=1, backoff="1h")) for _ in range(2))
    for year, id in enumerate(["a:1", "b", "c"], start=2001):
        one.command("enqueue", id=id, at=f"{year}-01-01T00:00:00Z", payload=[year])
    answer = one.command("claim", id="first", max=2)
    a, b = answer["runs"]
    assert answer["lease_ms"] == 60_000 and answer["waited_ms"] >= 0
    told = {"job": "j", "id": "a:1", "tick": "2001-01-01T00:00:00.000Z", "attempt": 1, "payload": [2001]}
    assert a == told | {"handle": a["handle"], "token": a["token"], "traceparent": None}
    assert sorted(claim(other, id="first", max=2), key=lambda run: run["id"]) == [a, b]
    assert [run["id"] for run in claim(other, max=5)] == ["c"] and claim(one) == []

    for node in (one, other):
        assert renew(node, a, b) == []
    for node in (other, one):
        assert finish(node, a) == finish(node, b, error="no\0 luck") == []
    assert renew(one, a, b) == [a["handle"], b["handle"]]
    assert finish(one, a, error="late") == [a["handle"]] and finish(one, b) == [b["handle"]]
    assert one.task("a:1")["state"] == "succeeded"
    assert (one.task("b")["state"], one.task("b")["error"]) == ("waiting", "no")


def test_a_dead_workers_task_goes_to_another_and_has_one_success(app):
    node = app.serve(app.job(worker=True, lease="300ms"))
    node.command("enqueue", id="a")
    (dead,) = claim(node)
    (alive,) = claim(node, wait_ms=30_000)
    assert (alive["id"], alive["attempt"]) == ("a", 2) and alive["token"] > dead["token"]
    assert renew(node, dead) == finish(node, dead) == [dead["handle"]]
    assert node.task("a")["state"] == "running"
    assert finish(node, alive) == [] and finish(node, dead) == [dead["handle"]]
    assert node.task("a")["state"] == "succeeded"


@sqlite
def test_a_task_that_kills_its_workers_is_given_up(app):
    node = app.serve(app.job(worker=True, lease="100ms"))
    node.command("enqueue", id="a")
    assert [claim(node, wait_ms=30_000)[0]["attempt"] for _ in range(3)] == [1, 2, 3]
    eventually(lambda: claim(node) == [] and node.task("a")["state"] == "failed")
    assert "lease" in node.task("a")["error"] and node.task("a")["attempts"] == 3


@sqlite
def test_renewals_keep_a_run_until_its_timeout(app):
    node = app.serve(app.job(worker=True, lease="1s", timeout="2500ms"))
    node.command("enqueue", id="a")
    (run,) = claim(node)
    while not renew(node, run):
        assert claim(node, wait_ms=50) == []
    task = node.task("a")
    assert (task["state"], task["attempts"], task["error"]) == ("failed", 1, "timed out after 2500 ms")


def test_a_worker_gets_ticks_before_tasks_and_one_at_a_time(app):
    jobs = app.job(worker=True, every="100ms", payload="for ticks", lease="1m")
    one, other = app.serve(jobs), app.serve(jobs)
    (first,) = claim(one, id="first", wait_ms=30_000, worker="kim:7")
    assert (first["id"], first["payload"], first["token"]) == (None, "for ticks", 1)
    for id in "ab":
        one.command("enqueue", id=id)
    assert claim(other, id="first") == [first]
    assert [run["id"] for run in claim(other)] == ["a"]
    assert renew(other, first) == [] and one.status()["running"]["instance"] == "kim:7"
    assert finish(other, first) == finish(one, first) == []

    one.command("run")
    (second,) = claim(other, max=10)
    assert second["id"] is None and second["tick"] > first["tick"]
    assert [run["state"] for run in one.runs()] == ["succeeded", "running"]


def test_workers_on_two_instances_get_each_task_once(app, db):
    nodes = [app.serve(app.job(worker=True, lease="1m")) for _ in range(2)]
    ids = [f"{number:04}" for number in range(2000)]
    db.insert("hotrow_task (job, id, due_ms)", [("j", id, 0) for id in ids])

    def work(node):
        got = []
        while node.status()["tasks"]["due"]:
            if runs := claim(node, max=40):
                assert len(runs) <= 40 and finish(node, *runs) == []
            got += [run["id"] for run in runs]
        return got

    assert sorted(id for got in concurrently(work, nodes * 3) for id in got) == ids
    assert db.column("SELECT DISTINCT state FROM hotrow_task") == ["succeeded"]


@servers
def test_a_claim_whose_commit_is_unknown_gives_its_runs_when_it_is_sent_again(app, db, proxy):
    network = proxy(db)
    node = app.serve(app.job(worker=True, lease="1m"), store=network)
    node.command("enqueue", id="a")
    network.drop_reply(rb"(?s)INSERT INTO hotrow_task.*" + COMMIT)
    node.send("claim", id="mine").problem(504, "outcome_unknown")
    assert claim(node) == []
    (run,) = claim(node, id="mine")
    assert run["attempt"] == 1


@servers
def test_a_locked_task_delays_no_other(app, db):
    node = app.serve('[server]\ndeadline = "1s"\n' + app.job(worker=True))
    for id in "ab":
        node.command("enqueue", id=id)
    with db.transaction() as other:
        other.query("SELECT id FROM hotrow_task WHERE job = 'j' AND id = 'a' FOR UPDATE")
        assert [run["id"] for run in claim(node, max=2)] == ["b"]
        assert node.command("enqueue", id="a")["replayed"]
        node.send("cancel", id="a").problem(503, "unavailable")
    assert [run["id"] for run in claim(node, wait_ms=30_000)] == ["a"]


@sqlite
def test_advancing_waits_for_a_worker_only_while_there_is_one(app):
    node = app.serve(app.job(worker=True, lease="1m"), testing=True)
    for hours in (1, 2):
        node.command("enqueue", id=hours, delay_ms=hours * 3_600_000)
    node.advance(3_600_000)
    assert node.task(1)["state"] == "waiting"

    (first,) = claim(node)
    advancing = in_background(lambda: node.advance(3_600_000))
    (second,) = claim(node, wait_ms=30_000, max=2)
    assert second["id"] == "2" and renew(node, first) == finish(node, first) == []
    assert claim(node, wait_ms=200) == [] and not advancing.done()
    finish(node, second)
    advancing.result()


@sqlite
def test_a_waiting_claim_ends_with_a_task_a_reload_or_a_shutdown(app, db):
    jobs = app.job(worker=True)
    node = app.serve(jobs)
    waiting = start_waiting_claim(node, db)
    node.command("enqueue", id="a", delay_ms=300)
    answer = waiting.result().ok()
    assert len(answer["runs"]) == 1 and answer["waited_ms"] >= 299

    waiting = start_waiting_claim(node, db)
    assert node.instance.reload(db.config + jobs) is None
    assert waiting.result(timeout=20).ok()["runs"] == []
    assert finish(node, *answer["runs"]) == []

    waiting = start_waiting_claim(node, db)
    assert node.instance.stop() == 0
    waiting.result(timeout=20).problem(503, "unavailable")


@sqlite
def test_bad_calls_of_a_worker_name_their_cause(app):
    node = app.serve(app.job(worker=True))
    for word, request, cause in [
        ("claim", {}, "id is required"),
        ("claim", {"id": "a", "max": 0}, "max must be"),
        ("claim", {"id": "a", "max": 1001}, "max must be"),
        ("claim", {"id": "a", "wait_ms": 60_001}, "wait_ms must be"),
        ("claim", {"id": "a", "worker": "x" * 256}, "worker is longer"),
        ("renew", {"handles": []}, "from 1 to 1000"),
        ("renew", {"handles": ["1"] * 1001}, "from 1 to 1000"),
        ("renew", {"handles": ["1", "nonsense"]}, "index 1"),
        ("finish", {"results": [{"handle": "1:\0"}]}, "index 0"),
        ("finish", {"results": [{"handle": "1", "eror": ""}]}, 'did you mean "error"'),
    ]:
        assert cause in node.send(word, **request).problem(400, "invalid_request")["detail"]
    assert finish(node, {"handle": "7:gone"}, {"handle": "7"}) == ["7:gone", "7"]
