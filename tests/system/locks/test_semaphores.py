import threading

import pytest

from harness import concurrently

HOUR_MS = 3_600_000


def test_permits_are_counted_and_each_comes_back_once(locks, redis):
    grants = [locks.acquire(permits=3).ok() for _ in range(3)]
    tokens = [grant["token"] for grant in grants]
    assert tokens == sorted(set(tokens))
    locks.acquire(permits=3).problem(409, "busy")
    locks.wait_for(mode="shared", permits=3, holders=3, waiters=0)

    assert locks.renew(grants[0]).ok()["token"] == tokens[0]
    for kind in ("x", "s", "2", "0", "1", "-3"):
        assert locks.release({"handle": kind + grants[0]["handle"][1:]}).code in ("invalid_request", "not_held")
    locks.release(grants[0]).ok()
    locks.release(grants[0]).problem(409, "not_held")
    grants[0] = locks.acquire(permits=3, id="mine").ok()
    assert locks.acquire(permits=3, id="mine").ok()["handle"] == grants[0]["handle"]
    locks.acquire(permits=4, id="mine").problem(422, "id_reused")
    locks.acquire(permits=3).problem(409, "busy")

    for grant in grants:
        locks.release(grant).ok()
    assert "permits" not in locks.status()
    assert [key for key in redis.keys() if not key.endswith("}:token")] == []


def test_holders_must_agree_on_the_permits(locks):
    held = locks.acquire(permits=3).ok()
    for fields in ({"permits": 2}, {"permits": 4, "wait_ms": 50_000}, {}, {"mode": "shared"}):
        detail = locks.acquire(**fields).problem(400, "invalid_request")["detail"]
        assert f"permits is {fields.get('permits', 1)}" in detail and "held with 3" in detail
    locks.wait_for(holders=1, waiters=0)
    locks.release(held).ok()

    held = locks.acquire(permits=1).ok()
    locks.acquire().problem(409, "busy")
    assert "held with 1" in locks.acquire(permits=3).problem(400, "invalid_request")["detail"]
    locks.release(held).ok()
    locks.acquire(permits=2).ok()

    for fields in [*({"permits": bad} for bad in (0, -1, 10**6 + 1, 1.5, "2")), {"permits": 2, "mode": "shared"}]:
        assert "permits" in locks.acquire("b", **fields).problem(400, "invalid_request")["detail"]


def test_permits_go_to_waiters_in_arrival_order_as_they_are_released_or_lapse(serve, redis):
    instances = [serve(redis.config), serve(redis.config)]
    locks = instances[0]
    lasting, held = (locks.acquire(permits=2, lease_ms=HOUR_MS).ok() for _ in range(2))
    waiters = [instances[n % 2].queue(permits=2, lease_ms=HOUR_MS) for n in range(4)]
    for number, waiter in enumerate(waiters):
        (locks.renew(held, lease_ms=1) if number % 2 else locks.release(held)).ok()
        locks.acquire(permits=2).problem(409, "busy")
        held = waiter.result().ok()
        assert (locks.status()["holders"], locks.status()["waiters"]) == (2, 3 - number)
    locks.release(lasting).ok()


def test_a_dead_waiter_and_a_lost_reply_cost_no_permit(serve, redis, proxy):
    network = proxy(redis)
    dying, locks = serve(redis.config), serve(network.config)
    first = locks.acquire(permits=2, lease_ms=HOUR_MS).ok()
    trap = network.drop_reply(rb"EVAL")
    locks.acquire(permits=2, lease_ms=HOUR_MS).ok()
    trap.wait()
    dying.queue(permits=2, lease_ms=HOUR_MS)
    waiter = locks.queue(permits=2)
    dying.instance.kill()
    dying.instance.wait()
    locks.release(first).ok()
    waiter.result().ok()
    assert locks.status()["holders"] == 2


@pytest.mark.parametrize("mode, field", [("write", "0a:1b:write"), ("read", "0a:1b")])
def test_a_lock_of_format_1_and_the_newer_kinds_exclude_each_other(locks, redis, mode, field):
    key = redis.prefix + "lock:{7}:held:a"
    redis.client.hset(key, mapping={"mode": mode, field: 1})
    locks.acquire(permits=2).problem(400, "invalid_request")
    locks.acquire_all("a", "b").problem(409, "busy")
    redis.client.delete(key)
    locks.acquire(permits=2).ok()
    assert redis.client.hget(key, "mode") == "2"  # format 1 joins only the mode "read", and so does Redisson


def test_the_command_takes_a_permit_and_learns_of_its_loss(hotrow, locks, redis):
    held = locks.acquire(permits=2).ok()
    run = hotrow.start("lock", "a", "--permits", "2", "--lease", "3s", "--", "sleep", "600", config=redis.config)
    locks.wait_for(holders=2)
    assert hotrow.run("lock", "a", "--permits", "2", "--", "true", config=redis.config).returncode == 75
    locks.release(held).ok()
    assert hotrow.run("lock", "a", "--permits", "2", "--", "true", config=redis.config).returncode == 0
    redis.client.delete(*redis.keys())
    assert run.wait() == 76


def check_contenders(instances):
    """Three must meet inside before any of them leaves, and a fourth must never be there."""
    inside, meeting = threading.Semaphore(3), threading.Barrier(3, timeout=30)

    def work(number):
        locks = instances[number % 2]
        grant = locks.acquire(permits=3, wait_ms=50_000).ok()
        assert inside.acquire(blocking=False)
        meeting.wait()
        assert locks.status()["holders"] <= 3
        inside.release()
        locks.release(grant).ok()

    concurrently(work, range(36), workers=9)
    assert instances[0].status()["holders"] == 0


def test_a_semaphore_fills_and_never_overflows_on_any_deployment(serve, deployment):
    check_contenders([serve(deployment.config), serve(deployment.config)])


def test_in_redisson_mode_a_semaphore_takes_its_name_as_a_lock_does(serve, private_redis):
    instances = [serve(private_redis.config + "[locks]\nredisson = true\n") for _ in range(2)]
    check_contenders(instances)
    private_redis.client.set("a", 3)  # as RSemaphore stores its permits
    instances[0].acquire(permits=3).problem(400, "invalid_request")
    assert private_redis.client.getdel("a") == "3"
    instances[0].acquire(permits=3).ok()
    assert not private_redis.client.set("a", "theirs", nx=True)
