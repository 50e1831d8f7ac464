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
from harness.chaos.stage import Stage
from harness.database import Connection
from harness.proxy import COMMIT, Proxy

Span = Iterator[None]

_COMMITTERS = ("stock", "workflow", "counter", "like", "job.sql")
_CRASH_POINTS = [
    *(f"{part}.{when}_commit" for part in _COMMITTERS for when in ("before", "after")),
    "counter.after_seal",
    "counter.before_drop",
]


@dataclass(frozen=True)
class Strike:
    stage: Stage
    instance: int
    dice: random.Random


Harm = Callable[[Strike], Span]


def _frozen(victim: Process | Server) -> Span:
    victim.freeze()
    yield
    victim.thaw()


def _killed(server: Server) -> Span:
    server.kill()
    yield
    server.start()


def _network(strike: Strike) -> tuple[Proxy, bytes]:
    """One of the instance's networks, and what a write looks like on it."""
    stage = strike.stage
    if stage.to_db and strike.dice.random() < 0.5:
        return stage.to_db[strike.instance], COMMIT
    return stage.to_redis[strike.instance], rb"EVALSHA"


def _kill(strike: Strike) -> None:
    """Any other status would mean that it had already died by itself."""
    victim = strike.stage.instances[strike.instance]
    victim.kill()
    assert victim.wait() == -signal.SIGKILL


def kill_instance(strike: Strike) -> Span:
    _kill(strike)
    yield
    strike.stage.revive(strike.instance)


def stop_instance(strike: Strike) -> Span:
    assert strike.stage.instances[strike.instance].stop() == 0
    yield
    strike.stage.revive(strike.instance)


def crash_instance(strike: Strike) -> Span:
    _kill(strike)
    strike.stage.revive(strike.instance, f"{strike.dice.choice(_CRASH_POINTS)}:{strike.dice.randint(1, 3)}")
    yield
    _kill(strike)
    strike.stage.revive(strike.instance)


def freeze_instance(strike: Strike) -> Span:
    return _frozen(strike.stage.instances[strike.instance])


def cut_connections(strike: Strike) -> Span:
    network, _ = _network(strike)
    network.go_down()
    yield
    network.heal()


def silence_network(strike: Strike) -> Span:
    network, _ = _network(strike)
    network.black_hole()
    yield
    network.heal()


def drop_replies(strike: Strike) -> Span:
    network, write = _network(strike)
    for _ in range(5):
        network.drop_reply(write, skip=strike.dice.randrange(5))
    yield


def drop_requests(strike: Strike) -> Span:
    network, write = _network(strike)
    for _ in range(5):
        network.drop_request(write, skip=strike.dice.randrange(5))
    yield


def delay_reply(strike: Strike) -> Span:
    network, write = _network(strike)
    network.delay_reply(write, strike.dice.uniform(0.5, 3))
    yield


def kill_database(strike: Strike) -> Span:
    assert strike.stage.db_server
    return _killed(strike.stage.db_server)


def freeze_database(strike: Strike) -> Span:
    assert strike.stage.db_server
    return _frozen(strike.stage.db_server)


def hold_row(strike: Strike) -> Span:
    """Another writer sells a unit, and is slow to commit."""
    key = strike.dice.choice(list(SCARCE_STOCK))
    with strike.stage.connect() as admin:
        with contextlib.suppress(*Connection.Error):  # a frozen instance may have the row
            admin.begin()
            if admin.execute("UPDATE product SET stock = stock - 1 WHERE id = ? AND stock >= 1", key):
                admin.insert("sale", [(key,)])
        yield
        with contextlib.suppress(*Connection.Error):
            admin.commit()


def kill_redis(strike: Strike) -> Span:
    return _killed(strike.stage.redis)


def freeze_redis(strike: Strike) -> Span:
    return _frozen(strike.stage.redis)


def wipe_redis(strike: Strike) -> Span:
    strike.stage.redis.wipe()
    yield


def restore_redis(strike: Strike) -> Span:
    """In the end Redis goes back to the data that it had at the start."""
    redis = strike.stage.redis
    redis.freeze()
    snapshot = shutil.copytree(redis.data, redis.folder / "snapshot")
    redis.thaw()
    yield
    redis.kill()
    shutil.rmtree(redis.data)
    snapshot.rename(redis.data)
    redis.start()


TO_INSTANCES: list[Harm] = [kill_instance, stop_instance, crash_instance, freeze_instance]
TO_NETWORKS: list[Harm] = [cut_connections, silence_network, drop_replies, drop_requests, delay_reply]
TO_STORES: list[Harm] = [hold_row, kill_redis, freeze_redis]
TO_DATABASE_SERVER: list[Harm] = [kill_database, freeze_database]
TO_REDIS_DATA: list[Harm] = [wipe_redis, restore_redis]
