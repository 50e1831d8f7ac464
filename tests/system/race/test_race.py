"""`hotrow race` on a database and a Redis."""

import os
import re
import signal
import subprocess

import pytest

from harness import deployments, eventually
from harness.program import PROGRAM

SAFE = {
    "stock": "optimistic-retry pessimistic atomic-update spin-lock pubsub-lock redis-gate hotrow".split(),
    "views": "pessimistic atomic-update side-table pubsub-lock hotrow".split(),
    "cancel": "spin-lock pessimistic guarded-update hotrow".split(),
}
OTHERS = {
    "stock": "none process-mutex lock-inside-transaction optimistic kafka".split(),
    "views": "none optimistic redis-naive-flush search-events".split(),
    "cancel": ["none"],
}


def race_keys(redis):
    return list(redis.client.scan_iter("*hotrow_race_*"))


@pytest.mark.parametrize("scenario, expected", [("stock", 0), ("views", 31), ("cancel", 16)])
def test_safe_strategies_pass_and_nothing_else_is_touched(race, db, private_redis, scenario, expected):
    for table in ("product", "hotrow_reservation"):
        db.execute(f"CREATE TABLE {table} (id INT)")
        db.insert(table, [(7,)])
    private_redis.client.set("hotrow:mine", "kept")
    stock = {"stock": 20} if scenario == "stock" else {}

    results = race(scenario, database=db.url, redis=private_redis.url, requests=31, workers=4, **stock)

    assert sorted(results) == sorted(SAFE[scenario] + OTHERS[scenario])
    for name in SAFE[scenario]:
        result = results[name]
        assert (result["correct"], result["expected"], result["found"]) == (True, expected, expected), name
        assert (result["done"], result["done"] + result["refused"]) == (stock.get("stock", expected), 31), name
        assert result["per_second"] > 0 and 0 < result["p50_ms"] <= result["p99_ms"]
        assert ("admin_edit_ms" in result) == (scenario == "views")
    assert db.tables() == ["hotrow_reservation", "product"]
    assert db.column("SELECT id FROM product UNION ALL SELECT id FROM hotrow_reservation") == [7, 7]
    assert private_redis.client.keys() == ["hotrow:mine"]


@pytest.mark.databases("mysql")
def test_unsafe_strategies_fail(race, db, proxy):
    """The delay is the network's, and puts each read well before its write."""
    distant = proxy(db)
    distant.delay(0.005)
    load = {"database": distant.url, "requests": 24, "workers": 6}
    two = race("stock", strategies="none,process-mutex,optimistic", processes=2, **load)
    one = race("stock", strategies="process-mutex,lock-inside-transaction", processes=1, **load)

    for wrong in (two["none"], two["process-mutex"], one["lock-inside-transaction"]):
        assert (wrong["correct"], wrong["verdict"]) == (False, "wrong")
        assert wrong["lost_updates"] == wrong["found"] > 0
    assert one["process-mutex"]["correct"]
    assert (two["optimistic"]["correct"], two["optimistic"]["verdict"]) == (False, "incomplete")
    assert two["optimistic"]["gave_up"] == two["optimistic"]["found"]
    assert race("cancel", strategies="none", **load)["none"]["doubled_updates"] > 0
    views = race("views", strategies="none", **load)["none"]
    assert views["lost_updates"] == 24 - views["found"] > 0


def test_counts_what_each_store_was_sent(race, private_redis):
    names = "atomic-update,redis-gate,spin-lock,pubsub-lock"
    results = race("stock", redis=private_redis.url, strategies=names, requests=30, stock=10, workers=4)

    assert (results["atomic-update"]["sql_trips"], results["atomic-update"]["redis_commands"]) == (10 * 3 + 20 * 2, 0)
    assert (results["redis-gate"]["sql_trips"], results["redis-gate"]["redis_commands"]) == (10 * 3, 30)
    for lock in (results["spin-lock"], results["pubsub-lock"]):
        assert lock["redis_commands"] == 30 * 2 + lock["retries"]
    assert private_redis.client.info("commandstats")["cmdstat_publish"]["calls"] == 30 + 8  # with the warm-up


def test_runs_on_a_cluster_and_leaves_no_key(race, deploy):
    cluster = deploy(deployments.Cluster())
    results = race("views", redis=cluster.url, strategies="pubsub-lock,hotrow", requests=20, workers=4)
    assert [result["correct"] for result in results.values()] == [True, True]
    assert not any(node.call("DBSIZE") for node in cluster.nodes if node.is_primary)


def test_cleans_up_when_interrupted(hotrow, db, private_redis):
    stop = db.pick(sqlite=signal.SIGTERM, mysql=signal.SIGINT, postgres=signal.SIGINT)
    stores = ["--database", db.url, "--redis", private_redis.url]
    running = hotrow.start("race", "views", "--strategies=hotrow,none", "--requests=1000000", "--workers=4", *stores)
    eventually(lambda: race_keys(private_redis))
    assert db.tables() and all(table.startswith("hotrow_race_") for table in db.tables())

    running.send_signal(stop)
    running.send_signal(stop)

    assert running.wait() == 128 + stop
    assert (db.tables(), race_keys(private_redis)) == ([], [])


@pytest.mark.databases("sqlite")
def test_can_be_interrupted_while_it_places_orders(hotrow, db):
    running = hotrow.start("race", "cancel", "--strategies=hotrow", "--requests=10000000", "--database", db.url)
    eventually(lambda: any(table.endswith("orders") for table in db.tables()))
    running.send_signal(signal.SIGINT)
    assert (running.wait(), db.tables()) == (128 + signal.SIGINT, [])


def test_needs_no_server_and_writes_a_page_that_loads_nothing(hotrow, tmp_path):
    (temporary := tmp_path / "tmp").mkdir()
    arguments = "race stock --strategies hotrow,kafka,spin-lock --requests 10 --workers 2 --html report.html".split()
    done = hotrow.run(*arguments, env={"TMPDIR": str(temporary)})

    assert (done.returncode, done.stderr, list(temporary.iterdir())) == (0, "", [])
    assert re.search(r"^hotrow +correct +0 +0 .*\nkafka +skipped +\w.*\nspin-lock +correct ", done.stdout, re.M)
    page = (tmp_path / "report.html").read_text()
    assert re.findall(r'class="verdict (\w+)"', page) == ["correct", "skipped", "correct"]
    assert "Chart.js" in page and not re.search(r"\s(src|href)=", page)


def test_skips_what_needs_redis_when_there_is_none(race):
    results = race("cancel", strategies="spin-lock,guarded-update", requests=4, workers=2, env={"PATH": "/nonexistent"})
    assert (results["spin-lock"]["verdict"], results["spin-lock"]["correct"]) == ("skipped", None)
    assert "redis-server" in results["spin-lock"]["reason"]
    assert results["guarded-update"]["correct"]


def test_shows_progress_on_a_terminal():
    ours, theirs = os.openpty()
    with open(ours, "rb", buffering=0) as terminal, open(theirs, "wb") as stderr:
        arguments = ["race", "cancel", "--strategies=none", "--requests=4", "--workers=2"]
        subprocess.run([PROGRAM, *arguments], stderr=stderr, check=True, timeout=120)
        assert b"[1/1] none: 0 of 4 requests" in terminal.read(4096)


@pytest.mark.parametrize(
    "arguments, status, message",
    [
        ("stok", 2, 'unknown scenario "stok"; did you mean "stock"?'),
        ("cancel --strategies none,side-table", 2, "choose from none, spin-lock, pessimistic"),
        ("stock --requests 0", 2, "--requests must be a whole number from 1"),
        ("stock --workers 2 --processes 3", 2, "--processes must not exceed --workers"),
        ("views --stock 5", 2, "--stock is only for"),
        ("stock --database sqlite:missing.db", 1, "--database: cannot use the SQLite file"),
        ("stock --redis ftp://x", 1, "--redis: "),
        ("stock --html no/such/report.html", 1, "--html: cannot write no/such/report.html"),
    ],
)
def test_refuses_bad_input(hotrow, arguments, status, message):
    done = hotrow.run("race", *arguments.split())
    assert (done.returncode, done.stdout) == (status, "")
    assert message in done.stderr
