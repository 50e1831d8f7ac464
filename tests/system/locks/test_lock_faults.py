import threading
import time

import pytest

from harness import concurrently, deployments, eventually, in_background

SCRIPT = rb"EVAL"


def warmed(locks):
    """With its scripts loaded, so that the next EVALSHA is one that runs."""
    locks.release(locks.acquire("warm").ok()).ok()
    return locks


def scripts_run(redis):
    return redis.client.info("commandstats")["cmdstat_evalsha"]["calls"]


def test_redis_down_is_not_busy(serve, private_redis):
    locks = serve(private_redis.config)
    grant = locks.acquire().ok()
    private_redis.server.kill()
    eventually(lambda: locks.acquire().problem(503, "unavailable"))
    locks.release(grant).problem(503, "unavailable")


@pytest.mark.parametrize("mode", ["exclusive", "shared"])
def test_lost_replies_grant_and_release_once(serve, redis, proxy, mode):
    network = proxy(redis)
    locks = warmed(serve(network.config))
    trap = network.drop_reply(SCRIPT)
    grant = locks.acquire(mode=mode).ok()
    trap.wait()
    assert locks.status()["holders"] == 1
    trap = network.drop_reply(SCRIPT)
    locks.release(grant).ok()
    trap.wait()
    assert locks.status()["holders"] == 0


def test_an_acquire_that_is_sent_again_late_does_not_shorten_the_lease_of_its_retry(serve, redis, proxy):
    network = proxy(redis)
    cut_off, other = warmed(serve('[server]\ndeadline = "60s"\n' + network.config)), serve(redis.config)
    network.delay_reply(SCRIPT, 60)
    first = in_background(lambda: cut_off.acquire(id="x", lease_ms=60_000))
    other.wait_for(holders=1)
    other.renew(grant := other.acquire(id="x", lease_ms=60_000).ok(), lease_ms=3_600_000).ok()
    network.cut()
    assert first.result().ok()["token"] == grant["token"]
    assert other.status()["expires_in_ms"] > 60_000


def test_a_grant_whose_caller_has_gone_is_given_back(serve, redis, proxy):
    network = proxy(redis)
    slow, other = warmed(serve(network.config)), serve(redis.config)
    network.delay_reply(SCRIPT, 2)
    with slow.acquire_and_hang_up(lease_ms=3_600_000):
        other.wait_for(holders=1)
    other.acquire(wait_ms=20_000).ok()


def test_a_grant_that_is_not_replicated_is_not_given(serve, deploy):
    group = deploy(deployments.Replicated())
    instances = [warmed(serve(group.config)), serve(group.config)]
    for replica in group.nodes[1:]:
        replica.freeze()
    for locks in instances * 2:
        assert "not replicated" in locks.acquire(lease_ms=3_600_000).problem(503, "unavailable")["detail"]
        locks.wait_for(holders=0)
    for replica in group.nodes[1:]:
        replica.thaw()
    for locks in instances:
        locks.release(eventually(lambda: locks.acquire().ok())).ok()
        assert locks.status()["holders"] == 0


def test_the_waiters_of_a_dead_instance_cost_one_short_time(serve, redis):
    dying, living = serve(redis.config), serve(redis.config)
    holder = living.acquire().ok()
    for _ in range(20):
        dying.queue(lease_ms=3_600_000)
    waiter = living.queue(wait_ms=15_000)  # far less than 20 offers would take one after another
    dying.instance.kill()
    dying.instance.wait()
    living.release(holder).ok()
    waiter.result().ok()


def test_order_holds_while_messages_are_lost(serve, private_redis):
    instances = [serve(private_redis.config), serve(private_redis.config)]
    holder = instances[0].acquire().ok()

    def finish(response):
        instances[0].release(grant := response.ok()).ok()
        return grant["token"]

    waiting = [instances[n % 2].queue(then=finish) for n in range(6)]
    private_redis.client.execute_command("ACL", "SETUSER", "default", "-publish")
    instances[0].release(holder).ok()
    tokens = [future.result() for future in waiting]
    assert tokens == sorted(tokens)


def test_order_holds_when_the_clock_steps_back(locks, redis):
    holder = locks.acquire().ok()
    first = locks.queue()
    (queue,) = (key for key in redis.client.scan_iter(redis.prefix + "*:queue:*"))
    redis.client.zincrby(queue, 10**9, *redis.client.zrange(queue, 0, 0))  # as if it came while the clock was ahead
    second = locks.queue()
    locks.release(holder).ok()
    eventually(lambda: first.done() or second.done())
    assert not second.done()
    locks.release(first.result().ok()).ok()
    second.result().ok()


def test_without_pub_sub_waiters_poll_and_check_says_so(serve, hotrow, private_redis):
    private_redis.client.execute_command("ACL", "SETUSER", "default", "resetchannels")
    locks = serve(private_redis.config)
    holder = locks.acquire().ok()
    waiter = locks.queue()
    locks.release(holder).ok()
    waiter.result().ok()
    assert "poll" in hotrow.run("check", config=private_redis.config).stdout


def test_waiters_sit_out_a_wipe_and_tokens_still_rise(serve, private_redis):
    locks = serve(private_redis.config)
    holder = locks.acquire().ok()
    waiting = [locks.queue() for _ in range(3)]
    private_redis.server.wipe()
    token = holder["token"]
    for future in waiting:
        grant = future.result().ok()
        assert grant["token"] > token
        token = grant["token"]
        locks.release(grant).ok()
    locks.renew(holder).problem(409, "not_held")


def test_tokens_rise_when_the_clock_is_behind_the_last_one(locks, redis):
    locks.release(first := locks.acquire().ok()).ok()
    (key,) = redis.keys()
    redis.client.set(key, ahead := first["token"] + 10**12)
    assert locks.acquire().ok()["token"] == ahead + 1


def test_only_the_first_waiter_of_an_instance_looks(serve, private_redis):
    locks = serve(private_redis.config)
    locks.acquire(lease_ms=600_000).ok()
    for _ in range(40):
        locks.queue()
    start, before = time.monotonic(), scripts_run(private_redis)
    eventually(lambda: scripts_run(private_redis) >= before + 6)
    assert scripts_run(private_redis) - before <= (time.monotonic() - start) / 0.25 + 2
    assert locks.status()["waiters"] == 40


@pytest.mark.parametrize("mode", ["exclusive", "shared"])
def test_a_full_redis_still_renews_and_releases(serve, private_redis, mode):
    locks = serve(private_redis.config)
    grant = locks.acquire(mode=mode).ok()
    private_redis.client.config_set("maxmemory", 1)
    locks.acquire("b").problem(503, "unavailable")
    locks.renew(grant).ok()
    locks.release(grant).ok()


def test_waiters_carry_on_after_a_failover(serve, deploy):
    sentinel = deploy(deployments.Sentinel())
    locks = serve(sentinel.config)
    holder = locks.acquire(lease_ms=3000).ok()
    waiter = locks.queue()
    sentinel.nodes[0].kill()
    assert waiter.result().ok()["token"] > holder["token"]


@pytest.mark.parametrize("fault", ["move", "failover"])
def test_waiters_carry_on_when_their_cluster_slot_changes_hands(serve, deploy, fault):
    cluster = deploy(deployments.Cluster())
    locks = serve(cluster.config)
    holder = locks.acquire(lease_ms=3000).ok()
    waiter = locks.queue()
    (key,) = {key for node in cluster.members for key in node.call("KEYS", "*:token")}
    if fault == "move":
        with cluster.moving_slot(key):
            pass
    else:
        cluster.primary(key).kill()
        # With its only replica promoted, the slot needs the old primary back to confirm a grant.
        dead = next(node for node in cluster.members if not node.is_awake)
        eventually(lambda: cluster.primary(key) is not dead)
        dead.start()
    assert waiter.result().ok()["token"] > holder["token"]


def test_contenders_never_overlap_while_their_cluster_slot_moves(serve, deploy):
    cluster = deploy(deployments.Cluster())
    instances = [serve(cluster.config) for _ in range(2)]
    tokens, stop = [], threading.Event()

    def contend(locks):
        turns = 0
        while not stop.is_set():
            grant = locks.acquire(wait_ms=50_000).ok()
            seen = list(tokens)
            locks.renew(grant).ok()
            tokens[:] = [*seen, grant["token"]]
            locks.release(grant).ok()
            turns += 1
        return turns

    def wait_for_progress():
        before = len(tokens)
        eventually(lambda: len(tokens) > before + 8 or contest.done())

    contest = in_background(lambda: concurrently(contend, instances * 4))
    try:
        wait_for_progress()
        (key,) = {key for node in cluster.members for key in node.call("KEYS", "*:token")}
        for _ in range(3):
            with cluster.moving_slot(key):
                pass
            wait_for_progress()
    finally:
        stop.set()
    assert sum(contest.result()) == len(tokens) and tokens == sorted(set(tokens))


def test_a_lone_reader_renews_and_releases_while_its_slot_is_about_to_move(serve, deploy):
    cluster = deploy(deployments.Cluster())
    locks = serve(cluster.config)
    reader = locks.acquire(mode="shared").ok()
    writer = locks.queue()  # with which all the lock's keys exist, so that Redis still runs its scripts
    (key,) = {key for node in cluster.members for key in node.call("KEYS", "*:token")}
    source = cluster.primary(key)
    target = next(node for node in cluster.members if node.is_primary and node is not source)
    slot = source.call("CLUSTER", "KEYSLOT", key)
    source.call("CLUSTER", "SETSLOT", slot, "MIGRATING", target.id)
    locks.renew(reader).ok()
    release = in_background(lambda: locks.release(reader))
    eventually(lambda: source.call("KEYS", "*:readers:*") == [])
    source.call("CLUSTER", "SETSLOT", slot, "STABLE")
    release.result().ok()
    writer.result().ok()
