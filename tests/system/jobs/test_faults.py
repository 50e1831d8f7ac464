"""Crashes, pauses, lost replies and wrong clocks."""

import random
import signal
import time
from itertools import pairwise
from pathlib import Path

import pytest

from harness import eventually

servers = pytest.mark.databases("mysql", "postgres")
postgres = pytest.mark.databases("postgres")


def outline(runs):
    return [(run["attempt"], run["state"]) for run in runs]


def assert_one_effect_for_each_success(app, runs):
    ticks = [run["tick"] for run in runs if run["state"] == "succeeded"]
    assert len(set(ticks)) == len(ticks) == app.effects()


def clock_ahead(seconds):
    (library,) = Path("/usr/lib").glob("*/faketime/libfaketimeMT.so.1")
    return {
        "LD_PRELOAD": str(library),
        "FAKETIME": f"{seconds:+}",
        "FAKETIME_DONT_FAKE_MONOTONIC": "1",
        "ASAN_OPTIONS": "verify_asan_link_order=0",
    }


@servers
@pytest.mark.parametrize("skew", [180, -180])
def test_a_wrong_clock_makes_no_run_early_doubled_or_overlapping(app, endpoint, skew):
    jobs = app.job(every="100ms", post=endpoint.url)
    skewed = app.serve(jobs, env=clock_ahead(skew))
    assert skewed.ran(skewed.ended(3)[-1])
    right = app.serve(jobs)
    right.ended(len(right.runs()) + 8)
    runs = right.pause_and_wait()
    assert [post.body["tick"] for post in endpoint.posts] == sorted({run["tick"] for run in runs})
    assert all(0 <= post.arrived_ms + 1 - post.body["tick"] < 60_000 for post in endpoint.posts)
    assert all(a["finished_at"] <= b["started_at"] for a, b in pairwise(runs))


@postgres
def test_the_skew_in_these_tests_is_real(hotrow, db, app):
    done = hotrow.run("check", config=db.config + app.job(every="1s", sql="SELECT 1"), env=clock_ahead(86400 * 730))
    assert f"next ticks {time.gmtime(time.time() + 86400 * 730).tm_year}" in done.stdout


def test_sigterm_lets_a_run_of_three_leases_finish(app, endpoint):
    jobs = app.job(every="100ms", post=endpoint.url + "/blocked", lease="2s")
    leaving = app.serve(jobs)
    (post,) = endpoint.first(1)
    leaving.instance.send_signal(signal.SIGTERM)
    staying = app.serve(jobs)
    eventually(lambda: app.db.value("SELECT lease_ms FROM hotrow_job") > post.arrived_ms + 8000)
    assert len(endpoint.posts) == 1 and leaving.instance.running
    endpoint.release.set()
    assert leaving.instance.wait() == 0
    first, second = staying.ended(2)
    assert outline([first, second]) == [(1, "succeeded")] * 2 and leaving.ran(first) and staying.ran(second)


def test_later_ticks_run_after_a_failure_and_a_kill(app, endpoint):
    jobs = app.job(every="100ms", post=endpoint.url, lease="3s")
    endpoint.statuses = [500]
    app.serve_until_crash(jobs, "job.after_handler:2")
    runs = app.serve(jobs).ended(4)
    assert outline(runs) == [(1, "failed"), (1, "abandoned"), (2, "succeeded"), (1, "succeeded")]
    assert runs[1]["tick"] == runs[2]["tick"]
    assert runs[3]["tick"] == runs[3]["started_at"] // 100 * 100
    assert [post.body["token"] for post in endpoint.first(4)] == [1, 2, 3, 4]


@pytest.mark.parametrize(
    "point, expected",
    [
        ("job.before_handler", [(1, "abandoned"), (2, "succeeded")]),
        ("job.sql.before_commit", [(1, "abandoned"), (2, "succeeded")]),
        ("job.sql.after_commit", [(1, "succeeded")]),
    ],
)
def test_a_statement_takes_effect_once_wherever_its_instance_dies(app, point, expected):
    jobs = app.job(every=app.never, sql=app.statement, lease="1s")
    app.serve(jobs).instance.stop()
    app.db.execute("UPDATE hotrow_job SET run_requested = 1, due_ms = 0")
    app.serve_until_crash(jobs, point)
    node = app.serve(jobs)
    node.ended(len(expected))
    assert outline(node.pause_and_wait()) == expected
    assert app.effects() == 1


def test_the_record_is_one_transaction_even_after_a_statement_that_commits(app):
    jobs = app.job(every=app.never, sql=f"{app.statement}; COMMIT", lease="1s")
    app.serve(jobs).instance.stop()
    app.db.execute("UPDATE hotrow_job SET run_requested = 1, due_ms = 0")
    app.serve_until_crash(jobs, "job.sql.before_commit")
    node = app.serve(jobs)
    assert outline(node.ended(2)) == [(1, "abandoned"), (2, "succeeded")]
    assert outline(node.pause_and_wait()) == [(1, "abandoned"), (2, "succeeded")]


def start_blocked_statement(app, lease):
    """An instance whose run has made its change, and waits for the transaction that is returned with it."""
    app.db.execute("CREATE TABLE gate (n INT)")
    app.db.insert("gate", [(0,)])
    admin = app.db.transaction()
    admin.execute("UPDATE gate SET n = 1")
    node = app.serve(app.job(every=app.never, sql=f"{app.statement}; UPDATE gate SET n = 2", lease=lease))
    node.command("run")
    eventually(lambda: node.status()["running"])
    return node, admin


@servers
def test_a_frozen_runner_is_taken_over_and_stops_when_it_wakes(app):
    stale, admin = start_blocked_statement(app, lease="500ms")
    stale.instance.freeze()
    heir = app.serve(app.job(every=app.never, sql=app.statement))
    assert outline(heir.ended(2)) == [(1, "abandoned"), (2, "succeeded")]
    stale.instance.thaw()
    stale.instance.wait_for_log("another instance has taken the tick over")
    admin.commit()
    assert app.effects() == 1


@servers
def test_a_runner_that_has_not_heard_of_a_takeover_is_fenced_at_commit(app):
    stale, admin = start_blocked_statement(app, lease="1h")
    app.db.execute("UPDATE hotrow_job SET lease_ms = 0, due_ms = 0")
    heir = app.serve(app.job(every=app.never, sql=app.statement))
    heir.ended(2)
    admin.commit()
    stale.instance.stop()
    assert outline(heir.runs()) == [(1, "abandoned"), (2, "succeeded")]
    assert app.effects() == 1


@servers
@pytest.mark.parametrize("fault, state", [("drop_reply", "succeeded"), ("drop_request", "failed")])
def test_a_lost_commit_is_recorded_as_what_it_was(app, proxy, fault, state):
    link = proxy(app.db)
    node = app.serve(app.job(every=app.never, sql=app.statement, retries=1, backoff="1ms"), link)
    trap = getattr(link, fault)(b"'succeeded'")
    node.command("run")
    trap.wait()
    eventually(app.effects)
    node.instance.stop()
    assert app.db.value("SELECT state FROM hotrow_job_run WHERE token = 1") == state
    assert app.effects() == 1


@postgres
def test_a_run_is_stopped_when_the_database_goes_silent_and_then_made_up(app, proxy, endpoint):
    link = proxy(app.db)
    node = app.serve(app.job(every=app.never, post=endpoint.url + "/blocked", lease="1s"), link)
    node.command("run")
    endpoint.first(1)
    link.black_hole()
    node.instance.wait_for_log("could not renew the lease in time")
    endpoint.release.set()
    link.heal()
    assert outline(node.ended(2)) == [(1, "abandoned"), (2, "succeeded")]


@servers
def test_a_locked_job_row_blocks_no_other_job(app, db):
    jobs = app.job("locked", every=app.never, sql="SELECT 1") + app.job(every="50ms", sql="SELECT 1")
    app.serve(jobs).instance.stop()
    db.execute("UPDATE hotrow_job SET run_requested = 1, due_ms = 0 WHERE job = 'locked'")
    admin = db.transaction()
    admin.query("SELECT * FROM hotrow_job WHERE job = 'locked' FOR UPDATE")
    node = app.serve(jobs)
    node.ended(len(node.runs()) + 10)
    assert node.runs("locked") == []
    admin.rollback()
    assert outline(node.ended(1, "locked")) == [(1, "succeeded")]


def test_instances_killed_at_random_never_repeat_a_tick(app):
    sql = f"{app.statement}; {app.sleep_sql(0.01) or ''}"
    jobs = app.job(every="20ms", sql=sql, lease="300ms", history=10000)
    chance = random.Random(4)
    nodes = [app.serve(jobs) for _ in range(3)]
    for _ in range(12):
        time.sleep(chance.uniform(0, 0.2))
        victim = chance.randrange(3)
        nodes[victim].instance.kill()
        nodes[victim] = app.serve(jobs)
    calm_ms = time.time() * 1000
    eventually(lambda: any(run["tick"] > calm_ms and run["state"] == "succeeded" for run in nodes[0].runs()))
    assert_one_effect_for_each_success(app, nodes[0].pause_and_wait())


@servers
def test_clean_restarts_of_one_at_a_time_miss_no_tick(app):
    jobs = app.job(cron="* * * * * *", sql=app.statement)
    nodes = [app.serve(jobs) for _ in range(3)]
    while app.effects() < 4:
        assert nodes.pop(0).instance.stop() == 0
        nodes.append(app.serve(jobs))
    runs = nodes[0].pause_and_wait()
    assert {b["tick"] - a["tick"] for a, b in pairwise(runs)} == {1000}
    assert set(outline(runs)) == {(1, "succeeded")}
    assert_one_effect_for_each_success(app, runs)
