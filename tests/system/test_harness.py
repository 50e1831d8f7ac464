"""Other tests prove little unless the faults that they ask for really happen."""

import pytest
import redis as redis_py

from harness import COMMIT, Connection, Hotrow, eventually, in_background, program


def test_one_spelling_of_sql_works_everywhere(db):
    db.execute(f'CREATE TABLE "Shelf" (id {db.serial_key}, "left" INT, sku {db.caseless_text}, at {db.datetime})')
    db.insert('"Shelf" ("left", sku)', [(number, f"sku%{number}") for number in range(600)])
    assert db.value('SELECT "left" FROM "Shelf" WHERE sku = ?', "SKU%599") == 599
    with db.transaction() as other:
        assert other.execute('DELETE FROM "Shelf"') == 600
    assert db.value('SELECT COUNT(*) FROM "Shelf"') == 600
    assert db.tables() == ["Shelf"]


@pytest.mark.databases("mysql", "postgres")
@pytest.mark.parametrize("fault, kept", [("drop_reply", [1, 2]), ("drop_request", [1])])
def test_a_lost_commit(db, proxy, fault, kept):
    db.execute("CREATE TABLE t (id INT)")
    network = proxy(db)
    client = Connection(network.url)
    trap = getattr(network, fault)(COMMIT, skip=1)
    with client, pytest.raises(Connection.Error):
        for number in (1, 2, 3):
            client.begin()
            client.insert("t", [(number,)])
            client.commit()
    trap.wait()
    assert db.column("SELECT id FROM t ORDER BY id") == kept


def test_a_black_hole_delays_requests_until_it_heals(redis, proxy):
    network = proxy(redis)
    network.black_hole()
    added = in_background(lambda: redis_py.Redis.from_url(network.url).incr(redis.prefix + "n"))
    with pytest.raises(TimeoutError):
        added.result(0.2)
    assert redis.keys() == []
    network.heal()
    assert added.result(30) == 1


def test_a_delayed_reply_has_done_its_work(redis, proxy):
    network = proxy(redis)
    network.delay_reply(b"INCR", 60)
    with pytest.raises(redis_py.TimeoutError):
        redis_py.Redis.from_url(network.url, socket_timeout=0.2).incr(redis.prefix + "n")
    eventually(lambda: redis.client.get(redis.prefix + "n") == "1")


def test_a_proxy_that_is_down_lets_nobody_through(redis, proxy):
    network = proxy(redis)
    client = redis_py.Redis.from_url(network.url)
    assert client.ping()
    network.go_down()
    with pytest.raises(redis_py.ConnectionError):
        client.ping()
    network.heal()
    assert client.ping()


def test_a_private_database_freezes_and_survives_a_kill(private_db):
    private_db.execute("CREATE TABLE t AS SELECT 7 AS id")
    private_db.server.freeze()
    answer = in_background(lambda: private_db.value("SELECT id FROM t"))
    with pytest.raises(TimeoutError):
        answer.result(0.2)
    private_db.server.kill()
    assert isinstance(answer.exception(30), Connection.Error)
    private_db.server.start()
    private_db.reconnect()
    assert private_db.value("SELECT id FROM t") == 7


def test_a_private_redis_keeps_its_files_until_it_is_wiped(start_redis):
    redis = start_redis("--appendonly", "yes")
    redis.client.set("k", "v")
    redis.server.restart()
    assert redis.client.get("k") == "v"
    redis.server.wipe()
    assert redis.client.get("k") is None


@pytest.mark.parametrize(
    "ending, fault",
    [("exit 3", "status 3"), ("echo ==1==ERROR: LeakSanitizer: detected memory leaks", "sanitizer")],
)
def test_an_unclean_end_fails_the_test(tmp_path, monkeypatch, ending, fault):
    monkeypatch.setattr(program, "PROGRAM", "/bin/sh")
    with pytest.raises(AssertionError, match=fault), Hotrow(tmp_path) as hotrow:
        instance = hotrow.start("-c", ending)
        eventually(lambda: not instance.running)
