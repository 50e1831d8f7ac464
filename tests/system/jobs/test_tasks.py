"""Tasks that hotrow runs itself."""

import time
from datetime import datetime

import pytest

from harness import COMMIT, concurrently, eventually
from harness.metrics import Metrics

sqlite = pytest.mark.databases("sqlite")
postgres = pytest.mark.databases("postgres")
servers = pytest.mark.databases("mysql", "postgres")

INSERT = "INSERT INTO hotrow_task (job, id, due_ms, payload) VALUES (?, ?, ?, ?)"
NOTE = "INSERT INTO note VALUES (:id, :payload)"
TRACEPARENT = f"00-{'a' * 32}-{'b' * 16}-01"
HOUR_MS = 3_600_000


@pytest.fixture
def notes(db):
    """Reads the table that NOTE fills."""
    db.execute("CREATE TABLE note (id VARCHAR(255), payload TEXT)")
    return lambda: sorted(db.query("SELECT id, payload FROM note"))


def test_a_task_runs_once_and_not_before_its_time(app, endpoint):
    node = app.serve(app.job(post=endpoint.url))
    request = {"id": "order-81", "delay_ms": 400, "payload": {"order": 81, "by": "O'Neil \\"}}
    sent_ms = time.time() * 1000
    task = node.instance.request("POST", "/v1/jobs/j/enqueue", request, {"traceparent": TRACEPARENT}).ok()
    at_ms = round(datetime.fromisoformat(task["at"]).timestamp() * 1000)
    assert at_ms + 1 >= sent_ms + 400
    assert (task["state"], task["payload"], task["replayed"]) == ("waiting", request["payload"], False)

    done = node.task_in("succeeded", "order-81")
    assert (done["at"], done["attempts"], done["error"]) == (task["at"], 1, None) and done["finished_at"]
    assert node.command("enqueue", **request) == done | {"replayed": True}
    assert node.command("enqueue", id="order-81", at=task["at"], payload={"by": "O'Neil \\", "order": 81})["replayed"]
    for other in ({"payload": 1}, {"payload": None}, {"delay_ms": None, "at": "2020-01-01T00:00:00Z"}):
        node.send("enqueue", **request | other).problem(422, "id_reused")

    (post,) = endpoint.posts
    assert post.arrived_ms + 1 >= at_ms and post.headers["traceparent"] == TRACEPARENT
    told = {"job": "j", "id": "order-81", "tick": at_ms, "attempt": 1, "payload": request["payload"]}
    assert post.body == told | {"token": post.body["token"]}
    assert node.status()["next_tick"] is None and node.runs() == []


def test_only_a_waiting_task_can_be_cancelled(app, endpoint):
    node = app.serve(app.job(post=endpoint.url + "/blocked", concurrency=1))
    node.command("enqueue", id="first")
    endpoint.first(1)
    for id in ("cancelled", "last"):
        node.command("enqueue", id=id)
    assert node.send("cancel", id="first").problem(409, "wrong_state")["state"] == "running"
    cancelled = node.command("cancel", id="cancelled")
    assert (cancelled["state"], cancelled["replayed"]) == ("cancelled", False)
    assert node.command("cancel", id="cancelled") == cancelled | {"replayed": True}
    assert node.command("enqueue", id="cancelled")["state"] == "cancelled"
    node.send("cancel", id="unknown").problem(404, "not_found")
    assert node.status()["tasks"] == {"due": 1, "running": 1, "failed": 0, "oldest_due": node.task("last")["at"]}

    endpoint.release.set()
    node.task_in("succeeded", "last")
    assert [post.body["id"] for post in endpoint.posts] == ["first", "last"]
    assert node.send("cancel", id="first").problem(409, "wrong_state")["state"] == "succeeded"


def test_a_task_that_always_fails_stops_after_its_retries_and_delays_no_other(app, db):
    db.execute("CREATE TABLE checked (id VARCHAR(10) CHECK (id <> 'bad'))")
    jobs = app.job(sql="INSERT INTO checked VALUES (:id)", retries=2, backoff="1h", concurrency=1)
    node = app.serve(jobs, testing=True)
    for id in ("bad", "good"):
        node.command("enqueue", id=id)
    node.task_in("succeeded", "good")
    for attempts, state in ((1, "waiting"), (2, "waiting"), (3, "failed"), (3, "failed")):
        bad = node.task("bad")
        assert (bad["attempts"], bad["state"]) == (attempts, state) and bad["error"]
        node.advance(HOUR_MS)
    assert db.column("SELECT id FROM checked") == ["good"]

    def figures():
        metrics = Metrics(node.instance)
        names = ("tasks_due", "tasks_running", "tasks_failed", "task_successes_total", "task_failures_total")
        return [metrics.value(f"hotrow_job_{name}", name="j") for name in names]

    eventually(lambda: figures() == [0, 0, 1, 1, 3])


def test_a_task_that_the_caller_inserts_runs_only_if_the_caller_commits(app, db, notes):
    node = app.serve(app.job(sql=NOTE + " -- :id in a comment stays"))
    with db.transaction() as caller:
        caller.execute(INSERT, "j", "rolled back", 0, None)
    with db.transaction() as caller:
        caller.execute(INSERT, "j", "it's:payload", 0, '{"a": "\\\\\'", "b": 1.50}')
        caller.execute(INSERT, "j", "later", int(time.time() * 1000) + HOUR_MS, None)
        if db.kind != "sqlite":
            node.command("enqueue", id="beside it")
            node.task_in("succeeded", "beside it")
            db.execute("DELETE FROM note")
        caller.commit()
    node.task_in("succeeded", "it's:payload")
    assert notes() == [("it's:payload", '{"a":"\\\\\'","b":1.50}')]
    assert node.task("later")["state"] == "waiting"
    node.instance.get("/v1/jobs/j/task", id="rolled back").problem(404, "not_found")


def test_a_bad_row_of_the_callers_fails_alone(app, db, notes):
    node = app.serve(app.job(sql=NOTE, retries=5, concurrency=2))
    payloads = {"not JSON": "{oops", "too large": f'"{"x" * 70_000}"', "too deep": "[" * 50 + "]" * 50}
    with db.transaction() as caller:
        for id, payload in payloads.items():
            caller.execute(INSERT, "j", id, -(2**63), payload)
        caller.execute(INSERT, "j", "", 0, None)
        not_text = db.pick(sqlite="CAST(x'61ff00' AS TEXT)", mysql="x'61ff00'", postgres="repeat('a', 256)")
        caller.execute(f"INSERT INTO hotrow_task (job, id, due_ms) VALUES ('j', {not_text}, 0)")
        caller.execute(INSERT, "j", "never", 2**63 - 1, None)
        caller.execute(INSERT, "j", "good", 1.5, "null")
        caller.commit()
    node.task_in("succeeded", "good")
    assert notes() == [("good", None)]
    for id in payloads:
        task = node.task(id)
        assert (task["state"], task["attempts"], task["payload"]) == ("failed", 1, None) and "payload" in task["error"]
    assert node.status()["tasks"] == {"due": 0, "running": 0, "failed": 5, "oldest_due": None}


def test_two_instances_run_each_task_once(app, db, endpoint):
    nodes = [app.serve(app.job(post=endpoint.url)) for _ in range(2)]
    ids = [f"{number:03}" for number in range(150)]
    twice = [(node, id) for id in ids for node in nodes]
    answers = concurrently(lambda pair: pair[0].command("enqueue", id=pair[1]), twice, workers=16)
    assert sorted(task["id"] for task in answers if not task["replayed"]) == ids
    eventually(lambda: db.value("SELECT COUNT(*) FROM hotrow_task WHERE state = 'succeeded'") == len(ids))
    assert sorted(post.body["id"] for post in endpoint.posts) == ids


@pytest.mark.parametrize("point", ["job.sql.before_commit", "job.sql.after_commit", "task.claim.after_commit"])
def test_the_statement_of_a_task_takes_effect_once_wherever_its_instance_dies(app, db, notes, point):
    jobs = app.job(sql=NOTE, lease="300ms")
    dying = app.serve(jobs, crash_at=point)
    db.execute(INSERT, "j", "a", 0, None)
    dying.instance.wait_for_crash()
    task = app.serve(jobs).task_in("succeeded", "a")
    assert task["attempts"] == (1 if point == "job.sql.after_commit" else 2)
    assert notes() == [("a", None)]


@postgres
def test_the_statement_of_a_task_that_was_taken_over_is_rolled_back(app, db, notes):
    node = app.serve(app.job(sql=NOTE))
    with db.transaction() as blocker:
        blocker.execute("LOCK TABLE note")
        node.command("enqueue", id="a")
        eventually(db.sessions_that_wait)
        db.execute("UPDATE hotrow_task SET token = token + 1")
    node.instance.wait_for_log("has taken the run over")
    assert notes() == [] and node.task("a")["state"] == "running"


@servers
def test_a_lost_commit_costs_no_task_and_no_attempt(app, db, proxy, endpoint):
    network = proxy(db)
    node = app.serve(app.job(post=endpoint.url, lease="4s"), store=network)
    write = rb"(?s)INSERT INTO hotrow_task.*'%s'.*"
    traps = [network.drop_reply(write % state + COMMIT) for state in (b"waiting", b"running", b"succeeded")]
    node.send("enqueue", id="a").problem(504, "outcome_unknown")
    assert node.command("enqueue", id="a")["replayed"]
    for trap in traps:
        trap.wait()
    assert node.task_in("succeeded", "a")["attempts"] == len(endpoint.posts) == 1


@sqlite
def test_advancing_runs_what_fell_due_and_purges_what_has_finished(app, notes):
    node = app.serve(app.job(sql=NOTE, retain="3h"), testing=True)
    for hours in (1, 2, 9):
        node.command("enqueue", id=hours, delay_ms=hours * HOUR_MS)
    node.advance(HOUR_MS)
    assert notes() == [("1", None)]
    node.command("pause")
    node.advance(HOUR_MS)
    assert notes() == [("1", None)]
    node.command("resume")
    node.advance(0)
    assert notes() == [("1", None), ("2", None)]
    node.advance(2 * HOUR_MS + 60_000)
    assert [node.instance.get("/v1/jobs/j/task", id=id).code for id in (1, 2, 9)] == ["not_found", "ok", "ok"]


def test_finished_tasks_are_purged(app, db):
    app.serve(app.job(worker=True, retain="100ms") + app.job("kept", worker=True, retain="36500d"))
    states = ["succeeded"] * 1200 + ["failed", "cancelled", "waiting"]
    rows = [("j", str(number), 1000, state) for number, state in enumerate(states)] + [("kept", "0", 1000, "failed")]
    db.insert("hotrow_task (job, id, due_ms, state)", rows)
    eventually(lambda: sorted(db.query("SELECT job, state FROM hotrow_task")) == [("j", "waiting"), ("kept", "failed")])


@servers
def test_tasks_that_wait_for_later_are_not_read(app, private_db):
    db, waiting = private_db, 30_000
    jobs = app.job(sql="SELECT 1")
    assert app.serve(jobs, store=db).instance.stop() == 0
    if db.kind == "mysql":
        db.execute("ALTER TABLE hotrow_task STATS_AUTO_RECALC = 0")  # as just after many have been enqueued
    db.insert("hotrow_task (job, id, due_ms)", [("j", f"w{n}", 9 * 10**12 + n) for n in range(waiting)])

    def rows_read():
        if db.kind == "mysql":
            return sum(int(count) for _, count in db.query("SHOW GLOBAL STATUS LIKE 'Handler_read%'"))
        return db.value(
            "SELECT SUM(pg_stat_get_tuples_returned(oid)) FROM pg_class WHERE relname LIKE 'hotrow_task%'"
        )

    before = rows_read()
    node = app.serve(jobs, store=db)
    for id in range(3):
        node.command("enqueue", id=id)
        node.task_in("succeeded", id)
        assert node.status()["tasks"]["due"] == 0
    assert node.instance.stop() == 0  # PostgreSQL counts a session's reads when it ends
    eventually(lambda: rows_read() > before)
    assert rows_read() - before < waiting / 3


@sqlite
def test_an_empty_cron_is_not_taken_for_no_schedule(app, hotrow, db):
    refused = hotrow.run("serve", config=db.config + app.job(cron="${CRON}", sql="SELECT 1"), env={"CRON": ""})
    assert refused.returncode == 1 and "jobs.j.cron: it is empty" in refused.stderr


@sqlite
def test_bad_requests_name_their_cause(app):
    node = app.serve(app.job(sql="SELECT 1"))
    for request, cause in [
        ({}, "id is required"),
        ({"id": "x" * 256}, "id is longer than 255"),
        ({"id": "a", "at": "2030-01-01T00:00:00Z", "delay_ms": 0}, "not both"),
        ({"id": "a", "at": "tomorrow"}, "at must be a time"),
        ({"id": "a", "at": "1960-01-01T00:00:00Z"}, "1970"),
        ({"id": "a", "at": "9000-01-01T00:00:00Z"}, "ten years"),
        ({"id": "a", "delay_ms": -1}, "delay_ms must be"),
        ({"id": "a", "delay_ms": 2**63 - 1}, "ten years"),
    ]:
        assert cause in node.send("enqueue", **request).problem(400, "invalid_request")["detail"]
    assert "payload" in node.send("enqueue", id="a", payload="x" * 70_000).problem(413, "too_large")["detail"]
    node.instance.get("/v1/jobs/j/task", id="a").problem(404, "not_found")
    of_workers = {"claim": {"id": "a"}, "renew": {"handles": ["1"]}, "finish": {"results": [{"handle": "1"}]}}
    for word, request in of_workers.items():
        assert "worker = true" in node.send(word, **request).problem(400, "invalid_request")["detail"]


@postgres
def test_a_task_that_waits_for_its_turn_does_not_time_out(app, db):
    app.serve(app.job(sql=f"{app.sleep_sql(0.1)}; {app.statement}", concurrency=320, timeout="3s"))
    db.insert("hotrow_task (job, id, due_ms)", [("j", str(number), 0) for number in range(320)])
    eventually(lambda: db.value("SELECT COUNT(*) FROM hotrow_task WHERE state IN ('waiting', 'running')") == 0, 120)
    assert app.effects() == 320


@postgres
def test_a_slice_in_a_statement_is_not_a_value(app, db):
    node = app.serve(app.job(sql="INSERT INTO effect SELECT cardinality((ARRAY[5, 6, 7])[1:id]) FROM (SELECT 2 id) t"))
    node.command("enqueue", id="a")
    node.task_in("succeeded", "a")
    assert db.column("SELECT n FROM effect") == [2]
