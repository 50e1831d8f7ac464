"""Handlers, commands and settings, while nothing breaks."""

import re
import time
from itertools import pairwise

import pytest

from harness import Certificate, eventually
from harness.recipes import recipe

sqlite = pytest.mark.databases("sqlite")
servers = pytest.mark.databases("mysql", "postgres")


def test_three_instances_run_each_tick_once(app, endpoint):
    jobs = app.job(every="100ms", sql=app.statement) + app.job("post", every="100ms", post=endpoint.url)
    nodes = [app.serve(jobs) for _ in range(3)]
    nodes[0].ended(len(nodes[0].runs()) + 10)
    runs = nodes[1].pause_and_wait()
    assert {(run["state"], run["attempt"], run["tick"] % 100) for run in runs} == {("succeeded", 1, 0)}
    assert all(a["tick"] < b["tick"] <= b["started_at"] for a, b in pairwise(runs))
    assert app.effects() == len(runs)
    ticks = [run["tick"] for run in nodes[2].pause_and_wait("post")]
    assert [post.body["tick"] for post in endpoint.posts] == ticks


@sqlite
def test_a_post_carries_the_tick_the_payload_and_the_headers(app, endpoint):
    settings = 'payload = { days = 30, rate = 0.1, to = ["${WHO}"] }\nheaders = { X-Key = "a ${WHO}" }'
    node = app.serve(app.job(cron="* * * * * *", post=endpoint.url + "/a?b=c") + settings, env={"WHO": 'k"im'})
    (run,), (post,) = node.ended(1), endpoint.first(1)
    payload = {"days": 30, "rate": 0.1, "to": ['k"im']}
    assert post.body == {"job": "j", "tick": run["tick"], "attempt": 1, "token": run["token"], "payload": payload}
    assert (post.path, post.headers["X-Key"]) == ("/a?b=c", 'a k"im')
    assert (run["state"], run["error"], run["tick"] % 1000) == ("succeeded", None, 0) and node.ran(run)


@sqlite
def test_a_requested_run_has_the_trace_of_its_request_in_each_attempt(app, endpoint):
    trace = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01"
    node = app.serve(app.job(every=app.never, post=endpoint.url, retries=1, backoff="1ms"))
    endpoint.statuses = [500]
    node.instance.request("POST", "/v1/jobs/j/run", headers={"traceparent": trace}).ok()
    node.ended(2)
    node.command("run")
    assert [post.headers.get("traceparent") for post in endpoint.first(3)] == [trace, trace, None]


@sqlite
def test_https_needs_a_certificate_that_is_trusted(app, start_endpoint, tmp_path):
    certificate = Certificate(tmp_path / "endpoint.pem")
    endpoint = start_endpoint(certificate)
    doubting = app.serve(app.job("doubting", every="100ms", post=endpoint.url))
    assert "certificate" in doubting.ended(1, "doubting")[0]["error"] and not endpoint.posts
    trusting = app.serve(app.job(every="100ms", post=endpoint.url), env={"SSL_CERT_FILE": str(certificate.path)})
    assert trusting.ended(1)[0]["state"] == "succeeded"


@sqlite
def test_https_needs_a_certificate_for_its_host(app, start_endpoint, tmp_path):
    certificate = Certificate(tmp_path / "endpoint.pem", "DNS:other.test")
    endpoint = start_endpoint(certificate)
    node = app.serve(app.job(every="100ms", post=endpoint.url), env={"SSL_CERT_FILE": str(certificate.path)})
    assert node.ended(1)[0]["error"].endswith("its certificate is not trusted: IP address mismatch")
    assert not endpoint.posts


@sqlite
def test_a_post_takes_no_proxy_from_the_environment(app, start_endpoint):
    endpoint, proxy = start_endpoint(), start_endpoint()
    env = {"http_proxy": proxy.url, "all_proxy": proxy.url, "no_proxy": "", "NO_PROXY": ""}
    node = app.serve(app.job(every="100ms", post=endpoint.url), env=env)
    assert node.ended(1)[0]["state"] == "succeeded"
    assert endpoint.posts and not proxy.posts


@sqlite
def test_no_secret_is_shown(app, endpoint):
    endpoint.statuses = [500]
    url = endpoint.url.replace("//", "//app:hunter1@") + "/hunter2?key=hunter3"
    node = app.serve(app.job(every=app.never, post=url) + 'headers = { X-Key = "hunter4" }')
    node.command("run")
    assert node.ended(1)[0]["error"].endswith("answered HTTP 500")
    assert "hunter" not in f"{node.runs()} {node.status()} {node.instance.log}"


def test_retries_back_off_and_end(app, endpoint):
    endpoint.statuses = [500, 302, 404]
    runs = app.serve(app.job(every="100ms", post=endpoint.url, retries=2, backoff="100ms")).ended(4)
    assert [run["attempt"] for run in runs] == [1, 2, 3, 1]
    assert [run["state"] for run in runs] == ["failed", "failed", "failed", "succeeded"]
    assert runs[0]["tick"] == runs[1]["tick"] == runs[2]["tick"] <= runs[3]["tick"] - 300
    assert runs[1]["started_at"] - runs[0]["finished_at"] >= 100
    assert runs[2]["started_at"] - runs[1]["finished_at"] >= 200


@sqlite
def test_a_post_times_out(app, endpoint):
    (run,) = app.serve(app.job(every="100ms", post=endpoint.url + "/blocked", timeout="200ms")).ended(1)
    assert (run["state"], run["error"]) == ("failed", "timed out after 200 ms")


def test_a_statement_that_times_out_is_undone_and_stops(app, db):
    endless = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i FROM n) SELECT COUNT(*) FROM n"
    db.insert("effect", [(1,)])
    sql = f"DELETE FROM effect; {app.sleep_sql(100) or endless}"
    node = app.serve(app.job(every=app.never, sql=sql, timeout="500ms"))
    node.command("run")
    assert node.ended(1)[0]["error"] == "timed out after 500 ms"
    assert db.execute("UPDATE effect SET n = 2") == 1  # which waits for as long as the server goes on


def test_several_statements_commit_together_or_not_at_all(app):
    jobs = app.job("good", every=app.never, sql=f"{app.statement}; {app.statement}; -- twice\n")
    node = app.serve(jobs + app.job("bad", every=app.never, sql=f"{app.statement}; DELETE FROM missing"))
    node.command("run", "good")
    node.command("run", "bad")
    assert node.ended(1, "good")[0]["state"] == "succeeded"
    assert "missing" in node.ended(1, "bad")[0]["error"]
    assert app.effects() == 2


@servers
def test_slow_jobs_block_neither_other_jobs_nor_stock(app, db, endpoint):
    db.execute("CREATE TABLE product (id BIGINT PRIMARY KEY, stock INT)")
    db.insert("product", [(1, 1), (2, 1)])
    admin = db.transaction()
    admin.execute("UPDATE product SET stock = 5 WHERE id = 2")
    slow = [f"slow{i}" for i in range(20)]  # more than the pool has connections
    config = '[stock.products]\ntable = "product"\nkey = "id"\nremaining = "stock"\n'
    config += "".join(app.job(name, every="100ms", sql="UPDATE product SET stock = 6 WHERE id = 2") for name in slow)
    config += app.job("blocked", every="100ms", post=endpoint.url + "/blocked")
    node = app.serve(config + app.job(every="100ms", sql=app.statement))
    try:
        assert {run["state"] for run in node.ended(8)} == {"succeeded"}
        node.instance.post("/v1/stock/products/reserve", {"id": "a", "items": [{"key": 1}]}).ok()
        assert {run["state"] for name in [*slow, "blocked"] for run in node.runs(name)} == {"running"}
    finally:
        admin.rollback()


@pytest.mark.databases("postgres")
def test_statements_that_fall_due_together_share_connections(app, db):
    sql = "INSERT INTO effect VALUES (pg_backend_pid())"
    app.serve("".join(app.job(f"j{i}", every=app.never, sql=sql) for i in range(40)))
    db.execute("UPDATE hotrow_job SET run_requested = 1, due_ms = 0")
    eventually(lambda: app.effects() == 40)
    assert db.value("SELECT COUNT(DISTINCT n) FROM effect") < 40


@pytest.mark.databases("postgres")
def test_a_statement_may_choose_its_isolation(app):
    node = app.serve(app.job(every="100ms", sql=f"SET TRANSACTION ISOLATION LEVEL SERIALIZABLE; {app.statement}"))
    assert node.ended(1)[0]["state"] == "succeeded"


@pytest.mark.databases("postgres")
def test_a_shared_connection_carries_nothing_over(app, db):
    sql = f"CREATE TEMPORARY TABLE scratch (n INT); {app.statement}"
    app.serve("".join(app.job(f"j{i}", every=app.never, sql=sql) for i in range(40)))
    db.execute("UPDATE hotrow_job SET run_requested = 1, due_ms = 0")
    eventually(lambda: app.effects() == 40)


def test_pause_and_resume_reach_every_instance(app):
    jobs = app.job(every="100ms", sql=app.statement) + app.job("clock", every="100ms", sql="SELECT 1")
    a, b = app.serve(jobs), app.serve(jobs)
    a.ended(1)
    before = a.pause_and_wait()
    b.ended(len(b.runs("clock")) + 5, "clock")
    assert b.runs() == before
    assert (b.status()["paused"], b.status()["next_tick"]) == (True, None)

    paused_at = b.runs("clock")[-1]["started_at"]
    assert not a.command("resume")["paused"]
    a.instance.stop()
    assert b.ended(len(before) + 2)[len(before)]["tick"] > paused_at


def test_run_now_counts_an_id_once(app):
    a, b = (app.serve(app.job(every=app.never, sql=app.statement)) for _ in range(2))
    next_tick = a.status()["next_tick"]
    a.command("run", id="it's \\ one")
    a.ended(1)
    b.command("run", id="it's \\ one")
    b.instance.post("/v1/jobs/j/pause", {"id": "it's \\ one"}).problem(422, "id_reused")
    b.command("pause", id=2)
    b.command("run", id=3)
    a.ended(2)
    a.command("resume")
    status = a.command("pause", id=2)
    assert (status["paused"], status["next_tick"], status["last_run"]["token"]) == (False, next_tick, 2)
    assert [(run["manual"], run["state"]) for run in a.pause_and_wait()] == [(True, "succeeded")] * 2
    assert app.effects() == 2


def test_history_is_bounded(app, db):
    node = app.serve(app.job(every="20ms", sql=app.statement, history=3))
    eventually(lambda: app.effects() > 10)
    tokens = [run["token"] for run in node.pause_and_wait()]
    assert tokens == [app.effects() - 2, app.effects() - 1, app.effects()]
    assert db.value("SELECT COUNT(*) FROM hotrow_job_run") == 4


@sqlite
def test_missed_ticks_collapse_unless_the_schedule_has_changed(app, db):
    def restart_after_a_year(cron):
        db.execute("UPDATE hotrow_job SET since_ms = since_ms - 31622400000, due_ms = 0")
        return app.serve(app.job(cron=cron, sql=app.statement))

    app.serve(app.job(cron="@monthly", sql=app.statement)).instance.stop()
    node = restart_after_a_year("@monthly")
    (run,) = node.ended(1)
    assert run["started_at"] - run["tick"] < 31 * 86_400_000
    node.instance.stop()
    node = restart_after_a_year("@weekly")
    eventually(lambda: db.value("SELECT due_ms FROM hotrow_job") > run["started_at"])
    assert node.runs() == [run]


@sqlite
def test_a_new_schedule_runs_though_an_instance_with_the_old_one_wrote_last(app, db):
    def runs_twice_more():
        before = app.effects()
        eventually(lambda: app.effects() >= before + 2, timeout=15)

    def wait_for_the_old_schedules_time():
        eventually(lambda: (db.value("SELECT due_ms FROM hotrow_job") or 0) > (time.time() + 86_400) * 1000)

    old = app.serve(app.job(every=app.never, sql=app.statement))
    quick = app.job(every="200ms", sql=app.statement)
    new = app.serve(quick)
    new.pause_and_wait()
    time.sleep(0.3)  # past the tick that it was already waiting for
    old.command("resume")
    runs_twice_more()

    new.instance.stop()
    wait_for_the_old_schedules_time()
    old.instance.stop()
    app.serve(quick)
    runs_twice_more()


@pytest.mark.databases("postgres")
def test_a_new_schedule_runs_on_an_instance_that_is_far_from_the_database(app, db, proxy):
    app.serve(app.job(cron="@yearly", sql=app.statement))
    wire = proxy(db)
    app.serve(app.job(cron="* * * * * *", sql=app.statement), store=wire)
    wire.go_down()
    time.sleep(1.5)  # so that its next claim fails, and the other instance writes last
    before = app.effects()
    wire.heal()
    wire.delay(0.1)
    eventually(lambda: app.effects() >= before + 2, timeout=20)


@sqlite
def test_bad_requests_are_refused(app):
    service = app.serve(app.job(every=app.never, sql=app.statement)).instance
    service.post("/v1/jobs/other/run").problem(404, "not_found")
    service.get("/v1/jobs/other/runs").problem(404, "not_found")
    for body in ({"now": True}, {"id": ""}, {"id": "x" * 256}, {"id": []}):
        service.post("/v1/jobs/j/run", body).problem(400, "invalid_request")
    assert app.serve("").instance.get("/v1/jobs").ok() == {"jobs": []}


@sqlite
def test_check_prints_the_next_three_ticks(hotrow, db):
    done = hotrow.run("check", config=db.config + recipe("jobs.md", "[jobs.nightly]"), env={"JOB_KEY": "k"})
    assert done.returncode == 0
    assert len(set(re.findall(r"\d{4}-\d\d-\d\dT00:30:00\+09:00", done.stdout))) == 3


@sqlite
@pytest.mark.parametrize(
    "bad, others, message",
    [
        ('cron = "61 * * * *"', 'sql = "SELECT 1"', 'cron: the minute field cannot have "61"'),
        ('cron = "0 0 30 2 *"', 'sql = "SELECT 1"', "cron: it can never fire"),
        ('every = "0s"', 'sql = "SELECT 1"', "every: it is out of range"),
        ('every = "1s"', 'cron = "@daily"\nsql = "SELECT 1"', "every: cron is set too"),
        ('zone = "Asia/Soul"', 'cron = "@daily"\nsql = "SELECT 1"', 'zone: "Asia/Soul" is not a time zone'),
        ('type = "report"', 'cron = "@daily"', 'type: there is no handler type "report"'),
        ('post = "ftp://a:hunter@127.0.0.1"', 'cron = "@daily"', "post: it is not an HTTP URL"),
        ('headers = { A = "hunter\\r\\nB: c" }', 'every = "36500d"\npost = "http://127.0.0.1"', "headers.A: it has a"),
        ("retries = -1", 'cron = "@daily"\nsql = "SELECT 1"', "retries: it is out of range"),
    ],
)
def test_a_bad_setting_is_refused_with_its_line(hotrow, db, bad, others, message):
    for command in (["serve", "--listen", "127.0.0.1:0"], ["check"]):
        done = hotrow.run(*command, config=f"{db.config}[jobs.j]\n{bad}\n{others}")
        assert done.returncode == 1
        assert f".toml:4: jobs.j.{message}" in done.stdout + done.stderr
        assert "hunter" not in done.stdout + done.stderr
    assert db.tables() == []
