"""One run: its seed picks the database, whether Redis may lose data, and the faults with their order and lengths."""

import contextlib
import random
import threading
import time
from functools import partial
from pathlib import Path

from harness.chaos import faults
from harness.chaos.checker import judged
from harness.chaos.client import Client, Crowd
from harness.chaos.history import Fault, History
from harness.chaos.roles import ROLES, Role, is_served
from harness.chaos.stage import INSTANCES, Stage
from harness.waiting import concurrently, eventually, in_background

_SETTLING_SECONDS = 60
_PAUSE_SECONDS = 0.1  # between a client's turns, on average


def database_of(seed: int) -> str:
    return ["mysql", "postgres", "sqlite"][seed % 3]


def loses_redis_data(seed: int) -> bool:
    """In the other runs the checker excuses nothing."""
    return seed % 2 == 1


def run(seed: int, seconds: float, folder: Path) -> History:
    """Faults strike for `seconds`. Raises if an instance ends badly, service does not come back, or a rule is idle."""
    with Stage(folder, database_of(seed), orders=int(2 * (seconds + _SETTLING_SECONDS) / _PAUSE_SECONDS)) as stage:
        crowd, finished = Crowd(stage), threading.Event()
        clients = [
            in_background(partial(_work, Client(crowd, f"{seed} {number}"), role, finished))
            for number, role in enumerate(ROLES)
        ]
        try:
            struck = _strike_all(stage, seed, time.monotonic() + seconds)
            crowd.give_up_at = time.monotonic() + _SETTLING_SECONDS
            while _lacking_cases(_history(crowd, struck), stage) and time.monotonic() < crowd.give_up_at:
                time.sleep(0.5)
        finally:
            crowd.give_up_at = min(crowd.give_up_at, time.monotonic() + _SETTLING_SECONDS)
            finished.set()
        for client in clients:
            client.result()
        _expect_service(crowd)
        for instance in stage.instances:
            assert instance.stop() == 0
        history = _history(crowd, struck)
        assert not (lacking := _lacking_cases(history, stage)), f"there were no {lacking} to judge"
        return history


def _history(crowd: Crowd, struck: list[Fault]) -> History:
    connections = [network.connected_at for network in crowd.stage.to_redis]
    return History(list(crowd.operations), struck, crowd.stage.tables(), crowd.row_holds, connections)


def _lacking_cases(history: History, stage: Stage) -> set[str]:
    """In a short run on a slow machine, the faults may have excused them all."""
    lacking = {cases for cases, count in judged(history).items() if not count}
    return lacking if stage.db_server else lacking - {"held rows"}


def _work(client: Client, turn: Role, finished: threading.Event) -> None:
    while not finished.wait(client.dice.uniform(0, 2 * _PAUSE_SECONDS)):
        turn(client)


def _strike_all(stage: Stage, seed: int, until: float) -> list[Fault]:
    """Instances, networks and stores each suffer one fault at a time, so up to three overlap."""
    to_stores = faults.TO_STORES + (faults.TO_DATABASE_SERVER if stage.db_server else [])
    to_stores += faults.TO_REDIS_DATA if loses_redis_data(seed) else []
    lanes = concurrently(
        lambda harms: _strike(stage, harms, random.Random(f"{seed} {harms[0].__name__}"), until),
        [faults.TO_INSTANCES, faults.TO_NETWORKS, to_stores],
    )
    return sorted((fault for lane in lanes for fault in lane), key=lambda fault: fault.start)


def _strike(stage: Stage, harms: list[faults.Harm], dice: random.Random, until: float) -> list[Fault]:
    """Each harm comes once before any comes again."""
    struck: list[Fault] = []
    deck: list[faults.Harm] = []
    while time.monotonic() < until:
        deck = deck or dice.sample(harms, len(harms))
        harm, instance = deck.pop(), dice.randrange(INSTANCES)
        time.sleep(dice.uniform(0.2, 2))
        start = time.monotonic()
        with contextlib.contextmanager(harm)(faults.Strike(stage, instance, dice)):
            # Short of the deadline, past it, and past the time that the database gives an idle transaction.
            time.sleep(dice.choices([0.3, 1, 2.5, 6], [4, 4, 3, 1])[0])
        struck.append(Fault(harm.__name__, start, time.monotonic(), harm in faults.TO_REDIS_DATA, instance))
    return struck


def _expect_service(crowd: Crowd) -> None:
    for number in range(INSTANCES):
        eventually(partial(is_served, Client(crowd, "healed", [number])), _SETTLING_SECONDS)
    with crowd.stage.connect() as db:
        runs = partial(db.value, "SELECT COUNT(*) FROM job_effect")
        so_far = runs()
        eventually(lambda: bool(runs() > so_far), _SETTLING_SECONDS)
        short_holds = "SELECT COUNT(*) FROM hotrow_reservation WHERE state = 'held' AND id LIKE ?"
        eventually(lambda: not db.value(short_holds, "id-%"), _SETTLING_SECONDS)
        assert db.value("SELECT COUNT(*) FROM fenced"), "no fenced write has got through"
