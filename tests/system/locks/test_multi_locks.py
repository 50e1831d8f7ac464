import itertools

from harness import concurrently, eventually

HOUR_MS = 3_600_000


def test_all_the_names_are_held_by_one_handle_or_none_is(serve, redis):
    locks, other = serve(redis.config), serve(redis.config)
    single = locks.acquire("b").ok()
    locks.acquire_all("c", "b", "a").problem(409, "busy")
    locks.acquire_all("c", "b", "a", wait_ms=50).problem(409, "busy")
    eventually(lambda: locks.holders("a", "b", "c") == [0, 1, 0])
    locks.release(single).ok()

    grant = locks.acquire_all("c", "b", "a", "b", lease_ms=HOUR_MS, id="mine").ok()
    assert (grant.keys(), list(grant["tokens"])) == ({"handle", "tokens", "expires_in_ms", "waited_ms"}, list("abc"))
    assert grant["tokens"]["b"] > single["token"] and grant["expires_in_ms"] == HOUR_MS
    retried = other.acquire_all("a", "b", "c", lease_ms=1, id="mine").ok()
    assert (retried["handle"], retried["tokens"]) == (grant["handle"], grant["tokens"])
    other.acquire_all("a", "b", "c", mode="shared", id="mine").problem(422, "id_reused")
    for name in "abc":
        other.acquire(name).problem(409, "busy")
        assert other.status(name)["expires_in_ms"] > HOUR_MS / 2

    assert other.renew(grant, lease_ms=2 * HOUR_MS).ok()["tokens"] == grant["tokens"]
    assert all(locks.status(name)["expires_in_ms"] > HOUR_MS for name in "abc")
    assert other.renew(grant).ok()["expires_in_ms"] == HOUR_MS
    other.release(grant).ok()
    other.release(grant).problem(409, "not_held")
    assert [key for key in redis.keys() if not key.endswith("}:token")] == []

    assert list(locks.renew(locks.acquire_all("alone").ok()).ok()["tokens"]) == ["alone"]
    for _ in range(2):
        locks.acquire_all("a", "b", mode="shared").ok()
    assert locks.holders("a", "b") == [2, 2]


def test_the_loss_of_one_name_ends_the_whole_grant(locks, redis):
    for call in (locks.renew, locks.release):
        grant = locks.acquire_all("a", "b", "c", lease_ms=HOUR_MS).ok()
        redis.client.delete(redis.prefix + "lock:{7}:held:a")
        successor = locks.acquire("a").ok()
        call(grant).problem(409, "not_held")
        assert locks.holders("a", "b", "c") == [1, 0, 0]
        locks.release(successor).ok()


def test_a_waiter_keeps_its_earlier_names_and_its_place(locks, redis):
    holder = locks.acquire("b").ok()
    waiter = locks.queue_for_all("b", "a", at="b", lease_ms=HOUR_MS)
    later = locks.queue("b")
    locks.acquire("a", wait_ms=2000).problem(409, "busy")  # for longer than a provisional grant lasts
    locks.release(holder).ok()
    grant = waiter.result().ok()
    assert locks.status("a")["expires_in_ms"] > HOUR_MS / 2 and not later.done()
    locks.release(grant).ok()
    assert later.result().ok()["token"] > grant["tokens"]["b"]


def test_a_waiter_that_loses_an_earlier_name_starts_again(locks, redis):
    holder = locks.acquire("b").ok()
    waiter = locks.queue_for_all("a", "b", at="b")

    def steal():
        redis.client.delete(redis.prefix + "lock:{7}:held:a")
        return locks.acquire("a").ok()

    thief = eventually(steal)
    locks.release(holder).ok()
    locks.wait_for("a", waiters=1)
    assert locks.holders("b") == [0]
    locks.release(thief).ok()
    assert waiter.result().ok()["tokens"]["a"] > thief["token"]


def test_a_waiter_that_hangs_up_stops_or_dies_leaves_no_name_held(serve, redis):
    locks, stopping, dying = (serve(redis.config) for _ in range(3))
    locks.acquire("z", lease_ms=HOUR_MS).ok()
    with locks.acquire_and_hang_up(name=None, names=["a", "z"], wait_ms=HOUR_MS, lease_ms=HOUR_MS):
        locks.wait_for("z", waiters=1)
    locks.wait_for("z", waiters=0)
    stopped = stopping.queue_for_all("b", "z", at="z", lease_ms=HOUR_MS)
    dying.queue_for_all("c", "z", at="z", lease_ms=HOUR_MS)
    assert locks.holders("b", "c") == [1, 1]
    assert stopping.instance.stop() == 0
    stopped.result().problem(503, "unavailable")
    dying.instance.kill()
    dying.instance.wait()
    locks.acquire_all("a", "b", "c", wait_ms=20_000).ok()


def test_bad_names_are_named_and_leave_redis_untouched(locks, redis):
    for names in ([], "a", ["a", ""], ["a", 7], ["a", "x" * 1025], [str(n) for n in range(101)]):
        assert "name" in locks.acquire(None, names=names).problem(400, "invalid_request")["detail"]
    assert "names" in locks.acquire("a", names=["b"]).problem(400, "invalid_request")["detail"]
    assert "permits" in locks.acquire_all("a", permits=2).problem(400, "invalid_request")["detail"]
    assert redis.keys() == []

    grant = locks.acquire_all(*(str(n).rjust(1024, ",") for n in range(100))).ok()
    for forged in ("m,", "m,,", grant["handle"] + ",", grant["handle"][2:], grant["handle"] + grant["handle"][1:]):
        locks.release({"handle": forged}).problem(400, "invalid_request")
    locks.release(grant).ok()


def test_multi_locks_in_opposite_orders_neither_deadlock_nor_overlap_on_any_deployment(serve, deployment):
    instances = [serve(deployment.config), serve(deployment.config)]
    tokens = {name: [] for name in ("a", "b", "{c} d", "e")}  # which Cluster puts on several nodes
    pairs = list(itertools.permutations(tokens, 2)) * 3

    def work(number):
        locks = instances[number % 2]
        grant = locks.acquire_all(*pairs[number], wait_ms=50_000).ok()
        seen = dict(tokens)
        locks.renew(grant).ok()
        tokens.update({name: [*seen[name], token] for name, token in grant["tokens"].items()})
        locks.release(grant).ok()

    concurrently(work, range(len(pairs)), workers=12)
    assert all(len(seen) == 18 and seen == sorted(set(seen)) for seen in tokens.values())
