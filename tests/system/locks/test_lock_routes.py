import re
import time
from pathlib import Path

import pytest

from harness import concurrently, eventually

FREE = {"mode": None, "holders": 0, "waiters": 0, "expires_in_ms": None}
DOCS = Path(__file__).parents[3] / "docs/locks.md"


def own_keys(redis):
    return [key for key in redis.keys() if not key.endswith("}:token")]


def test_a_lock_has_one_holder_and_leaves_no_key(locks, redis):
    assert locks.status() == FREE
    first = locks.acquire().ok()
    assert first["expires_in_ms"] == 30_000
    locks.acquire().problem(409, "busy")
    locks.acquire(mode="shared").problem(409, "busy")
    status = locks.status()
    assert (status["mode"], status["holders"], status["waiters"]) == ("exclusive", 1, 0)
    assert 0 < status["expires_in_ms"] <= 30_000

    assert locks.release(first).ok() == {}
    assert (locks.status(), own_keys(redis)) == (FREE, [])
    assert locks.acquire().ok()["token"] > first["token"]


def test_many_names_share_few_token_keys(locks, redis):
    concurrently(lambda name: locks.release(locks.acquire(f"n{name}").ok()).ok(), range(300), workers=8)
    assert len(redis.keys()) <= 64


def test_shared_holders_exclude_only_a_writer(locks, redis):
    readers = [locks.acquire(mode="shared").ok() for _ in range(3)]
    assert len({reader["token"] for reader in readers}) == 3
    locks.wait_for(mode="shared", holders=3)
    for reader in readers:
        locks.acquire().problem(409, "busy")
        locks.release(reader).ok()
        locks.release(reader).problem(409, "not_held")
    assert own_keys(redis) == []
    locks.acquire().ok()


def test_each_reader_has_its_own_lease(locks):
    brief = locks.acquire(mode="shared", lease_ms=200).ok()
    lasting = locks.acquire(mode="shared", lease_ms=3_600_000).ok()
    locks.wait_for(holders=1)
    locks.renew(brief).problem(409, "not_held")
    locks.acquire(mode="shared", lease_ms=500).ok()
    locks.release(lasting).ok()
    locks.acquire(wait_ms=20_000).ok()


def test_a_handle_works_on_every_instance(serve, redis):
    here, there = serve(redis.config), serve(redis.config)
    grant = here.acquire(lease_ms=20_000).ok()
    renewed = there.renew(grant, lease_ms=600_000).ok()
    assert (renewed["handle"], renewed["token"], renewed["expires_in_ms"]) == (grant["handle"], grant["token"], 600_000)
    assert here.status()["expires_in_ms"] > 500_000
    assert there.renew(grant).ok()["expires_in_ms"] == 20_000
    there.release(grant).ok()
    assert here.status() == FREE


def test_waiters_are_served_in_arrival_order_across_instances(serve, redis):
    instances = [serve(redis.config), serve(redis.config)]
    holder = instances[0].acquire().ok()

    def finish(response):
        instances[0].release(grant := response.ok()).ok()
        return grant["token"]

    modes = ["exclusive", "shared", "shared", "exclusive", "exclusive", "shared", "exclusive", "shared"]
    waiting = [instances[n % 2].queue(mode=mode, then=finish) for n, mode in enumerate(modes)]
    instances[1].release(holder).ok()
    tokens = [future.result() for future in waiting]
    assert tokens == sorted(tokens)
    assert own_keys(redis) == []


def test_readers_do_not_pass_a_waiting_writer_and_enter_together(locks):
    reader = locks.acquire(mode="shared").ok()
    writer = locks.queue()
    locks.acquire(mode="shared").problem(409, "busy")
    readers = [locks.queue(mode="shared") for _ in range(3)]
    locks.release(reader).ok()
    locks.release(writer.result().ok()).ok()
    assert [future.result().code for future in readers] == ["ok"] * 3
    assert locks.status()["holders"] == 3


def test_readers_go_on_when_the_writer_ahead_gives_up(locks):
    locks.acquire(mode="shared").ok()
    writer = locks.queue(wait_ms=1500)
    locks.acquire(mode="shared", wait_ms=20_000).ok()
    writer.result().problem(409, "busy")


def test_the_lease_starts_at_the_grant(locks):
    sent = time.monotonic()
    locks.acquire(lease_ms=600).ok()
    grant = locks.acquire(wait_ms=20_000, lease_ms=5000).ok()
    assert 0 < grant["waited_ms"] <= (time.monotonic() - sent) * 1000
    assert grant["expires_in_ms"] == 5000
    left = locks.status()["expires_in_ms"]
    assert (time.monotonic() - sent) * 1000 + left >= 600 + 5000 - 2


@pytest.mark.parametrize("mode", ["exclusive", "shared"])
def test_the_same_id_returns_the_grant_that_it_holds(serve, redis, mode):
    here, there = serve(redis.config), serve(redis.config)
    first = here.acquire(id=7, mode=mode).ok()
    again = there.acquire(id="7", mode=mode, lease_ms=90_000).ok()
    assert (again["handle"], again["token"]) == (first["handle"], first["token"])
    assert again["expires_in_ms"] <= 30_000
    here.acquire(id=7, mode="shared" if mode == "exclusive" else "exclusive").problem(422, "id_reused")
    assert here.status()["holders"] == 1

    here.release(again).ok()
    assert here.acquire(id=7, mode=mode).ok()["token"] > first["token"]
    here.release(first).problem(409, "not_held")


def test_two_waiters_with_one_id_get_one_grant(locks):
    holder = locks.acquire().ok()
    twins = [locks.queue(id="x"), locks.queue(id="x")]
    locks.release(holder).ok()
    assert twins[0].result().ok()["handle"] == twins[1].result().ok()["handle"]
    locks.wait_for(holders=1, waiters=0)


def test_a_late_release_or_renewal_is_told_and_harms_nobody(locks):
    late = locks.acquire(lease_ms=100).ok()
    successor = locks.acquire(wait_ms=20_000).ok()
    assert successor["token"] > late["token"]
    locks.release(late).problem(409, "not_held")
    locks.release(successor).ok()
    locks.renew(late).problem(409, "not_held")
    assert locks.status() == FREE


def test_a_caller_that_hangs_up_leaves_the_queue(locks, redis):
    holder = locks.acquire().ok()
    with locks.acquire_and_hang_up(wait_ms=600_000):
        locks.wait_for(waiters=1)
    locks.wait_for(waiters=0)
    locks.release(holder).ok()
    assert own_keys(redis) == []


def test_shutting_down_ends_waits_and_keeps_grants(serve, redis):
    leaving, staying = serve(redis.config), serve(redis.config)
    holder = leaving.acquire().ok()
    waiter = leaving.queue()
    assert leaving.instance.stop() == 0
    assert waiter.result().status == 503
    assert staying.status()["waiters"] == 0
    staying.release(holder).ok()


NAMES = ["a", "{a}", "a{b", "a}b", "a{}b", "{}", "with space", "주문:42", "a\r\nb", "%s'\"\\", "x" * 1024]


@pytest.mark.parametrize("redisson", ["false", "true"])
def test_any_text_is_a_name_of_its_own(serve, private_redis, redisson):
    locks = serve(f"{private_redis.config}[locks]\nredisson = {redisson}\n")
    grants = [locks.acquire(name).ok() for name in NAMES]
    for name, grant in zip(NAMES, grants):
        locks.acquire(name).problem(409, "busy")
        locks.release(locks.renew(grant).ok()).ok()
        assert locks.status(name) == FREE


def test_bad_input_is_named_and_leaves_redis_untouched(locks, redis):
    for field, values in {
        "name": ["", "x" * 1025, "a\0b", 7, None],
        "lease_ms": [0, -1, 10**12, 2**63 - 1, 1.5, "1"],
        "wait_ms": [-1, 2**63 - 1],
        "mode": ["write", 1],
        "id": ["", "x" * 256],
        "lease": [1],
    }.items():
        for value in values:
            assert field in locks.acquire(**{field: value}).problem(400, "invalid_request")["detail"]
    locks.instance.get("/v1/locks", name="").problem(400, "invalid_request")
    assert redis.keys() == []


def test_a_forged_handle_changes_nothing(locks, redis):
    grant = locks.acquire().ok()
    handle = grant["handle"]
    altered = [handle[:n] + ("1" if handle[n] != "1" else "2") + handle[n + 1:] for n in range(len(handle))]
    before = redis.keys()
    for forged in ["", "x", handle + "0", handle * 100, "s" + handle[1:], *altered]:
        assert locks.release({"handle": forged}).code in ("invalid_request", "not_held")
        assert locks.renew({"handle": forged}, lease_ms=1).code in ("invalid_request", "not_held")
    locks.renew(grant, lease_ms=0).problem(400, "invalid_request")
    assert redis.keys() == before
    locks.release(grant).ok()


def test_locks_need_redis(hotrow, db):
    problem = hotrow.serve(db.config).post("/v1/locks/acquire", {"name": "a"}).problem(404, "not_found")
    assert "[redis]" in problem["detail"]


def test_the_documented_statement_refuses_a_stale_token(serve, redis, db):
    locks = serve(redis.config + db.config)
    family = "MySQL and MariaDB" if db.kind == "mysql" else "PostgreSQL and SQLite"
    (fence,) = re.findall(rf"-- {family}\n(.*?);", DOCS.read_text(), re.DOTALL)
    stale = locks.acquire("주문 1", lease_ms=100).ok()
    db.execute(fence, "주문 1", stale["token"])
    fresh = locks.acquire("주문 1", wait_ms=20_000).ok()
    for _ in range(2):
        db.execute(fence, "주문 1", fresh["token"])
    if db.kind == "mysql":
        db.execute("SET sql_mode = ''")
    with pytest.raises(db.Error):
        db.execute(fence, "주문 1", stale["token"])
    assert db.value("SELECT token FROM hotrow_fence") == fresh["token"]


def test_contenders_never_overlap_on_any_deployment(serve, deployment):
    instances = [serve(deployment.config), serve(deployment.config)]
    tokens = {"a": [], "{b} c": [], "d}": []}

    def work(number):
        locks, name = instances[number % 2], list(tokens)[number % 3]
        grant = locks.acquire(name, wait_ms=50_000).ok()
        seen = tokens[name]
        locks.renew(grant).ok()
        tokens[name] = [*seen, grant["token"]]
        locks.release(grant).ok()

    concurrently(work, range(60), workers=12)
    assert all(len(seen) == 20 and seen == sorted(set(seen)) for seen in tokens.values())
    eventually(lambda: instances[0].status() == FREE)
