"""What can go wrong. Each fault lasts for as long as its `with`, and leaves everything running."""

import contextlib
import random
import shutil
import signal
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from devkit.process import Process
from devkit.servers import Server
from harness.chaos.history import SCARCE_STOCK
from harness.chaos.testbed import Testbed
from harness.database import Connection
from harness.proxy import COMMIT, Proxy

Span = Iterator[None]

_COMMITTERS = ("stock", "workflow", "counter", "like", "job.sql", "task", "task.claim")
_CRASH_POINTS = [
    *(f"{part}.{when}_commit" for part in _COMMITTERS for when in ("before", "after")),
    "counter.after_seal",
    "counter.before_drop",
]


@dataclass(frozen=True)
class Target:
    testbed: Testbed
    instance: int
    rng: random.Random


Injector = Callable[[Target], Span]


def _frozen(victim: Process | Server) -> Span:
    victim.freeze()
    yield
    victim.thaw()


def _killed(server: Server) -> Span:
    server.kill()
    yield
    server.start()


def _network(target: Target) -> tuple[Proxy, bytes]:
    """One of the instance's networks, and what a write looks like on it."""
    testbed = target.testbed
    if testbed.to_db and target.rng.random() < 0.5:
        return testbed.to_db[target.instance], COMMIT
    return testbed.to_redis[target.instance], rb"EVALSHA"


def _kill(target: Target) -> None:
    """Any other status would mean that it had already died by itself."""
    victim = target.testbed.instances[target.instance]
    victim.kill()
    assert victim.wait() == -signal.SIGKILL


def kill_instance(target: Target) -> Span:
    _kill(target)
    yield
    target.testbed.revive(target.instance)


def stop_instance(target: Target) -> Span:
    assert target.testbed.instances[target.instance].stop() == 0
    yield
    target.testbed.revive(target.instance)


def crash_instance(target: Target) -> Span:
    _kill(target)
    target.testbed.revive(target.instance, f"{target.rng.choice(_CRASH_POINTS)}:{target.rng.randint(1, 3)}")
    yield
    _kill(target)
    target.testbed.revive(target.instance)


def freeze_instance(target: Target) -> Span:
    return _frozen(target.testbed.instances[target.instance])


def cut_connections(target: Target) -> Span:
    network, _ = _network(target)
    network.go_down()
    yield
    network.heal()


def silence_network(target: Target) -> Span:
    network, _ = _network(target)
    network.black_hole()
    yield
    network.heal()


def drop_replies(target: Target) -> Span:
    network, write = _network(target)
    for _ in range(5):
        network.drop_reply(write, skip=target.rng.randrange(5))
    yield


def drop_requests(target: Target) -> Span:
    network, write = _network(target)
    for _ in range(5):
        network.drop_request(write, skip=target.rng.randrange(5))
    yield


def delay_reply(target: Target) -> Span:
    network, write = _network(target)
    network.delay_reply(write, target.rng.uniform(0.5, 3))
    yield


def kill_database(target: Target) -> Span:
    assert target.testbed.db_server
    return _killed(target.testbed.db_server)


def freeze_database(target: Target) -> Span:
    assert target.testbed.db_server
    return _frozen(target.testbed.db_server)


def lock_row(target: Target) -> Span:
    """Another writer sells a unit, and is slow to commit."""
    key = target.rng.choice(list(SCARCE_STOCK))
    with target.testbed.connect() as admin:
        with contextlib.suppress(*Connection.Error):  # a frozen instance may have the row
            admin.begin()
            if admin.execute("UPDATE product SET stock = stock - 1 WHERE id = ? AND stock >= 1", key):
                admin.insert("sale", [(key,)])
        yield
        with contextlib.suppress(*Connection.Error):
            admin.commit()


def kill_redis(target: Target) -> Span:
    return _killed(target.testbed.redis)


def freeze_redis(target: Target) -> Span:
    return _frozen(target.testbed.redis)


def wipe_redis(target: Target) -> Span:
    target.testbed.redis.wipe()
    yield


def restore_redis(target: Target) -> Span:
    """In the end Redis goes back to the data that it had at the start."""
    redis = target.testbed.redis
    redis.freeze()
    snapshot = shutil.copytree(redis.data, redis.folder / "snapshot")
    redis.thaw()
    yield
    redis.kill()
    shutil.rmtree(redis.data)
    snapshot.rename(redis.data)
    redis.start()


TO_INSTANCES: list[Injector] = [kill_instance, stop_instance, crash_instance, freeze_instance]
TO_NETWORKS: list[Injector] = [cut_connections, silence_network, drop_replies, drop_requests, delay_reply]
TO_STORES: list[Injector] = [lock_row, kill_redis, freeze_redis]
TO_DATABASE_SERVER: list[Injector] = [kill_database, freeze_database]
TO_REDIS_DATA: list[Injector] = [wipe_redis, restore_redis]
