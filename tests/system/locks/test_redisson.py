"""Redisson mode. Waits are far shorter than Java's 30 s leases, so a Java waiter that gets in was woken."""

import contextlib
import functools
import json
import secrets
import subprocess
import threading
from pathlib import Path

import pytest

from devkit import peers, servers
from harness import RedisSpace, concurrently, deployments, eventually, in_background

OLDEST, CURRENT = "3.17.1", "4.7.0"
REDISSON_MODE = "[locks]\nredisson = true\n"
WAIT_MS = 15_000


class Java:
    """One JVM with real Redisson. Its locks are taken and released on one thread."""

    def __init__(self, version, mode, url):
        self.version = version
        classes = peers.maven_classpath(f"org.redisson:redisson:{version}")
        source = Path(__file__).with_name("RedissonPeer.java")
        command = ["java", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-cp", classes, source, mode, url]
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, encoding="utf-8")

    def ask(self, *words):
        print(*words, sep="\t", file=self.process.stdin, flush=True)
        return json.loads(next(line for line in self.process.stdout if line.startswith("answer ")).split()[1])

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.process.kill()
        self.process.communicate()


@pytest.fixture(scope="module")
def shared():
    with servers.Redis() as server, RedisSpace(server.url, server) as space:
        yield space


@pytest.fixture(scope="module")
def jvm_for(shared):
    with contextlib.ExitStack() as jvms:
        yield functools.cache(lambda version: jvms.enter_context(Java(version, "single", shared.url)))


@pytest.fixture(params=[OLDEST, CURRENT])
def java(request, jvm_for):
    jvm = jvm_for(request.param)
    assert jvm.ask("lock", "plain", "started", WAIT_MS) and jvm.ask("unlock", "plain", "started")
    return jvm


@pytest.fixture
def locks(serve, shared):
    return serve(shared.config + REDISSON_MODE)


@pytest.fixture
def name():
    return f"주문 {secrets.token_hex(4)}"


def java_waits(shared, name):
    channels = [f"redisson_lock__channel:{{{name}}}", f"redisson_rwlock:{{{name}}}"]
    return any(count for _, count in shared.client.pubsub_numsub(*channels))


def test_a_plain_key_counts_as_held(locks, shared, name):
    shared.client.set(name, "theirs", nx=True, px=600_000)
    for mode in "exclusive", "shared":
        locks.acquire(name, mode=mode).problem(409, "busy")
    assert (locks.status(name)["mode"], shared.client.get(name)) == ("exclusive", "theirs")
    waiter = locks.queue(name)
    shared.client.delete(name)
    grant = waiter.result().ok()
    assert not shared.client.set(name, "theirs", nx=True, px=1000)
    assert shared.client.get(f"redisson_lock_token:{{{name}}}") == str(grant["token"])


def test_a_name_cannot_be_one_of_our_own_keys(locks, shared):
    for name in shared.prefix + "counter:{views}", "redisson_lock_token:{a}":
        assert "must not start with" in locks.acquire(name).problem(400, "invalid_request")["detail"]


def test_on_a_cluster_a_name_must_keep_its_keys_together(serve, deploy):
    locks = serve(deploy(deployments.Cluster()).config + REDISSON_MODE)
    for good in "a", "x{a}y":
        holder = locks.acquire(good, mode="shared").ok()
        waiter = locks.queue(good)
        locks.release(holder).ok()
        waiter.result().ok()
    assert "braces" in locks.acquire("a{b").problem(400, "invalid_request")["detail"]


def exclude_and_wake(java, locks, name, kind, mode, is_waiting):
    ours = locks.acquire(name, mode=mode).ok()
    assert not java.ask("lock", kind, name, 0)
    theirs = in_background(lambda: java.ask("lock", kind, name, WAIT_MS))
    eventually(is_waiting)
    locks.release(ours).ok()
    assert theirs.result()

    locks.acquire(name, mode=mode).problem(409, "busy")
    waiter = locks.queue(name, mode=mode)
    java.ask("unlock", kind, name)
    locks.release(waiter.result().ok()).ok()


@pytest.mark.peers
def test_each_side_excludes_and_wakes_the_other(java, locks, shared, name):
    pairs = [("plain", "exclusive"), ("plain", "shared"), ("write", "exclusive"), ("write", "shared")]
    pairs += [("read", "exclusive")] + ([] if java.version == OLDEST else [("fenced", "exclusive")])
    for kind, mode in pairs:
        own = f"{name} {kind} {mode}"
        exclude_and_wake(java, locks, own, kind, mode, lambda: java_waits(shared, own))


@pytest.mark.peers
def test_readers_share_and_neither_frees_the_other(java, locks, name):
    ours = locks.acquire(name, mode="shared").ok()
    assert java.ask("lock", "read", name, 0)
    assert locks.status(name)["holders"] == 2
    java.ask("unlock", "read", name)
    assert not java.ask("lock", "write", name, 0)
    locks.renew(ours).ok()

    assert java.ask("lock", "read", name, 0)
    locks.release(ours).ok()
    locks.acquire(name).problem(409, "busy")
    java.ask("unlock", "read", name)
    locks.acquire(name).ok()


@pytest.mark.peers
@pytest.mark.parametrize("java", [CURRENT], indirect=True)
def test_tokens_rise_across_both(java, locks, name):
    tokens = []
    for _ in range(3):
        assert java.ask("lock", "fenced", name, WAIT_MS)
        tokens.append(java.ask("token", "fenced", name))
        java.ask("unlock", "fenced", name)
        locks.release(grant := locks.acquire(name, wait_ms=WAIT_MS).ok()).ok()
        tokens.append(grant["token"])
    assert tokens == sorted(set(tokens))


@pytest.mark.peers
@pytest.mark.parametrize("kind, mode", [("plain", "exclusive"), ("write", "shared")])
def test_java_gets_in_although_our_side_never_lets_go(java, locks, name, kind, mode):
    enough = threading.Event()

    def relay():
        """The next request is always made, and as far as it can be granted, before the last is released."""
        held = locks.acquire(name, mode=mode).ok()
        while not enough.is_set():
            following = in_background(lambda: locks.acquire(name, mode=mode, wait_ms=50_000).ok())
            eventually(lambda: following.done() or locks.status(name)["waiters"])
            locks.release(held).ok()
            held = following.result()

    ours = in_background(relay)
    eventually(lambda: locks.status(name)["holders"])
    got_in = java.ask("lock", kind, name, WAIT_MS)
    enough.set()
    assert got_in
    java.ask("unlock", kind, name)
    ours.result()


@pytest.mark.peers
def test_ten_thousand_unguarded_increments_lose_nothing(java, serve, locks, shared, name):
    instances = [locks, serve(shared.config + REDISSON_MODE)]
    shared.client.set(value := name + " value", 0)
    seen = []

    def increment(number):
        grant = instances[number % 2].acquire(name, wait_ms=50_000).ok()
        seen.append(int(shared.client.get(value)))
        shared.client.set(value, seen[-1] + 1)
        instances[number % 2].release(grant).ok()

    theirs = in_background(lambda: java.ask("increment", "plain", name, value, 4, 1250))
    concurrently(increment, range(5000), workers=4)
    theirs.result()
    assert shared.client.get(value) == "10000"
    assert sum(later > earlier + 1 for earlier, later in zip(seen, seen[1:])) > 1, "the sides never took turns"


@pytest.mark.peers
@pytest.mark.parametrize("version", [OLDEST, CURRENT])
def test_on_a_cluster_either_kind_of_channel_wakes_java(serve, deploy, version):
    cluster = deploy(deployments.Cluster())
    locks = serve(cluster.config + REDISSON_MODE)
    listing = "CHANNELS" if version == OLDEST else "SHARDCHANNELS"

    def is_waiting():
        return any(node.call("PUBSUB", listing, "redisson_lock*") for node in cluster.nodes)

    with Java(version, "cluster", f"redis://{cluster.nodes[0].address}") as java:
        exclude_and_wake(java, locks, "order:42", "plain", "exclusive", is_waiting)
