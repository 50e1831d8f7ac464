"""The upgrade of what a hotrow of format 1 left in SQL and in Redis. format1/make says what that is."""

import json
import time
from pathlib import Path

import pytest

from harness import concurrently
from harness.deployments import AclUser, Cluster
from harness.dump import run_script

FORMAT_1 = Path(__file__).with_name("format1")
COUNTERS = (FORMAT_1 / "hotrow.toml").read_text()
FANS = 2500  # more than one step moves

one_database = pytest.mark.databases("sqlite")


def load_sql(db):
    run_script(db, (FORMAT_1 / f"{db.kind}.sql").read_text())


def load_redis(kind, prefix, call):
    """As if it had been written just now. `call` takes the words of a command."""
    dump = json.loads((FORMAT_1 / f"{kind}.json").read_text())
    age = time.time() * 1000 - dump["time_ms"]
    for name, key in dump["keys"].items():
        name, value = prefix + name, key["value"]
        if key["type"] == "hash":
            call("HSET", name, *(word for field in value.items() for word in field))
        elif key["type"] == "zset":
            call("ZADD", name, *(word for user, marked in value.items() for word in (round(marked + age), user)))
        else:
            call("SET", name, value)
        if key["ttl_ms"] > 0:
            call("PEXPIRE", name, key["ttl_ms"])


def add_fans(prefix, call):
    fans = [word for number in range(FANS) for word in (round(time.time() * 1000), f"fan {number}")]
    for counter in ("likes", "visits"):
        call("ZADD", f"{prefix}counter:{{{counter}}}:users:TEA", *fans)


def contents(redis):
    return {key: redis.client.execute_command("DUMP", key, NEVER_DECODE=True) for key in redis.keys()}


def add(instance, counter, key, **more):
    return instance.post(f"/v1/counters/{counter}/add", {"key": key, **more}).ok()["counted"]


def assert_whole(instance, db, fans=0):
    assert db.column("SELECT views FROM post ORDER BY id") == [17, 6, 0]
    assert db.query("SELECT likes, visits FROM page ORDER BY slug") == [(3, 1), (1, 0)]
    assert db.value("SELECT COUNT(*) FROM hotrow_counter_mark") == 4 + fans
    assert instance.get("/v1/counters/views/values", key=3).ok()["values"][0]["value"] == 101
    assert not add(instance, "views", 1, id="click")
    assert not add(instance, "visits", "cafe", user="kim")
    assert not add(instance, "likes", "tea", user="han", id="like-han")
    assert not any(add(instance, "likes", "cafe", user=user) for user in ("kim", "lee", "park"))
    assert not any(add(instance, "visits", "tea", user=f"fan {number}") for number in range(0, fans, 249))
    assert add(instance, "likes", "tea", user="choi", by=-1) and add(instance, "likes", "cafe", user="han")
    assert db.column("SELECT likes FROM page ORDER BY slug") == [4, 0]


@pytest.fixture
def config(db, redis):
    """Of a site that format 1 has served."""
    load_sql(db)
    load_redis(db.kind, redis.prefix, redis.client.execute_command)
    return db.config + redis.config + COUNTERS


def test_pending_counts_marks_and_ids_of_format_1_are_kept(hotrow, db, redis, config):
    instance = hotrow.serve(config)
    assert_whole(instance, db)
    assert "counter likes: its keys in Redis are upgraded, with 4 marks and 1 ids moved" in instance.log
    assert not [key for key in redis.keys() if "}:users:" in key or "}:id:" in key or key.endswith(":format1")]
    assert all(redis.client.ttl(key) > 0 for key in redis.keys() if ":users:" in key or ":id:" in key)
    assert "upgrading its keys" not in hotrow.serve(config).log


def test_an_instance_of_format_1_can_neither_flush_nor_add(hotrow, db, redis, config):
    first_of_a_flush = "UPDATE hotrow_counter SET flushed_ms = 0"
    db.execute(first_of_a_flush)
    hotrow.serve(config)
    with pytest.raises(db.Error):
        db.execute(first_of_a_flush)
    assert redis.client.type(redis.prefix + "counter:{views}") == "string"  # on which each of its scripts fails


STEPS = "after_freeze after_counts before_insert after_insert after_marks:2 before_ids before_finish".split()
CRASHES = ["counter.after_seal", "counter.before_commit", "counter.before_drop"]
CRASHES += [f"counter.upgrade.{step}" for step in STEPS]


def crash(hotrow, config, point):
    hotrow.start("serve", "--listen", "127.0.0.1:0", config=config, env={"HOTROW_CRASH_AT": point}).wait_for_crash()


@one_database
@pytest.mark.parametrize("point", CRASHES)
def test_an_upgrade_that_is_killed_goes_on_at_the_next_start(hotrow, db, redis, config, point):
    add_fans(redis.prefix, redis.client.execute_command)
    crash(hotrow, config, point)
    assert_whole(hotrow.serve(config), db, FANS)


@pytest.mark.databases("mysql", "postgres")
def test_an_upgrade_outlasts_one_crash_after_another(hotrow, db, redis, config):
    add_fans(redis.prefix, redis.client.execute_command)
    for point in ("after_freeze", "before_insert", "after_insert", "after_marks", "before_finish"):
        crash(hotrow, config, f"counter.upgrade.{point}")
    assert_whole(hotrow.serve(config), db, FANS)


def test_several_instances_upgrade_at_once(hotrow, db, redis, config):
    add_fans(redis.prefix, redis.client.execute_command)
    starting = [hotrow.start("serve", "--listen", "127.0.0.1:0", config=config) for _ in range(3)]
    instances = concurrently(lambda instance: instance.wait_until_listening(), starting)
    assert_whole(instances[0], db, FANS)
    assert not add(instances[1], "views", 1, id="click")


@pytest.mark.databases("postgres")
def test_a_slow_upgrade_does_not_undo_an_unlike(hotrow, db, redis, config, proxy):
    crash(hotrow, config, "counter.upgrade.before_insert")  # which loads the script that reads marks
    network = proxy(redis)
    reading = network.delay_reply(rb"\{likes\}:users:cafe\r\n.*990\r\n", 1)
    slow = hotrow.start("serve", "--listen", "127.0.0.1:0", config=db.config + network.config + COUNTERS)
    reading.wait()
    slow.freeze()
    try:
        assert add(hotrow.serve(config), "likes", "cafe", user="kim", by=-1)
    finally:
        slow.thaw()
    assert add(slow.wait_until_listening(), "likes", "cafe", user="kim")


@one_database
@pytest.mark.parametrize("kind", [Cluster, AclUser])
def test_the_upgrade_on_a_cluster_and_with_the_documented_rights(hotrow, db, deploy, kind):
    redis = deploy(kind())
    redis.prefix += "[a]*"

    def call(command, key, *words):
        return redis.primary(key).call(command, key, *words, db=redis.db)

    load_sql(db)
    load_redis(db.kind, redis.prefix, call)
    add_fans(redis.prefix, call)
    assert_whole(hotrow.serve(db.config + redis.config + COUNTERS), db, FANS)


def test_a_database_that_never_had_format_1_leaves_its_keys_alone(bare_site):
    site, redis = bare_site, bare_site.redis
    site.create()
    load_redis(site.db.kind, redis.prefix, redis.client.execute_command)
    redis.client.hset(redis.prefix + "counter:{views}", "dropped", 0)  # so that only hotrow_schema can tell
    theirs = contents(redis)
    views = site.serve()
    assert views.add(1, id="click")
    views.flush()
    assert site.stored() == [1, 0, 0]
    assert contents(redis).items() >= theirs.items()


@one_database
def test_a_database_that_is_behind_redis_takes_keys_of_format_1_only_when_told(hotrow, db, redis, config):
    db.execute("UPDATE hotrow_counter_epoch SET applied = 0 WHERE counter = 'likes'")
    theirs = {key: value for key, value in contents(redis).items() if "{likes}" in key}
    instance = hotrow.serve(config)
    assert contents(redis).items() >= theirs.items()
    db.execute(instance.log.partition("run this and restart: ")[2].splitlines()[0])
    assert_whole(hotrow.serve(config), db)


@one_database
def test_a_copy_is_behind_redis_whatever_it_applied_before_redis_lost_its_data(hotrow, db, redis, config):
    db.execute("UPDATE hotrow_counter_epoch SET applied = 1 WHERE counter = 'likes'")
    db.insert("hotrow_counter_epoch", [("likes", "0ld", 1000)])
    theirs = {key: value for key, value in contents(redis).items() if "{likes}" in key}
    hotrow.serve(config)
    assert contents(redis).items() >= theirs.items()


@one_database
def test_a_database_whose_marks_another_has_taken_is_refused(hotrow, db, config, tmp_path):
    db.execute("VACUUM INTO ?", str(tmp_path / "staging.db"))
    hotrow.serve(config.replace("shop.db", "staging.db"))
    refused = hotrow.run("serve", config=config)
    assert refused.returncode == 1 and f"have been moved to the database {tmp_path}/staging.db" in refused.stderr


@one_database
def test_a_counter_is_renamed_only_after_its_upgrade(hotrow, db, config):
    renamed = config.replace("counters.likes", "counters.hearts")
    refused = hotrow.run("serve", config=renamed)
    assert refused.returncode == 1 and "serve it once under its old name" in refused.stderr
    assert hotrow.serve(config).stop() == 0
    assert hotrow.run("rename", "counters.likes", "counters.hearts", config=renamed).returncode == 0
    assert not add(hotrow.serve(renamed), "hearts", "cafe", user="kim")
