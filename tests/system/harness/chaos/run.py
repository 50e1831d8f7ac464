"""One run: its seed picks the database, whether Redis may lose data, and the faults with their order and lengths."""

import contextlib
import random
import threading
import time
from functools import partial
from pathlib import Path

from harness.chaos import faults
from harness.chaos.checker import judged
from harness.chaos.client import Client, Workload
from harness.chaos.history import Fault, History
from harness.chaos.roles import ROLES, Role, is_served
from harness.chaos.roles.tasks import work
from harness.chaos.testbed import INSTANCES, Testbed
from harness.database import Connection
from harness.waiting import concurrently, eventually, in_background

_RECOVERY_SECONDS = 60
_PAUSE_SECONDS = 0.1  # between a client's turns, on average


def database_of(seed: int) -> str:
    return ["mysql", "postgres", "sqlite"][seed % 3]


def loses_redis_data(seed: int) -> bool:
    """In the other runs the checker excuses nothing."""
    return seed % 2 == 1


def run(seed: int, seconds: float, folder: Path) -> History:
    """Injects faults for `seconds`. Raises if an instance ends badly, service does not come back, or a rule is idle."""
    with Testbed(folder, database_of(seed), orders=int(2 * (seconds + _RECOVERY_SECONDS) / _PAUSE_SECONDS)) as testbed:
        workload, finished = Workload(testbed), threading.Event()
        clients = [
            in_background(partial(_work, Client(workload, f"{seed} {number}"), role, finished))
            for number, role in enumerate(ROLES)
        ]
        try:
            injected = _inject_all(testbed, seed, time.monotonic() + seconds)
            workload.give_up_at = time.monotonic() + _RECOVERY_SECONDS
            while _lacking_cases(_history(workload, injected), testbed) and time.monotonic() < workload.give_up_at:
                time.sleep(0.5)
        finally:
            workload.give_up_at = min(workload.give_up_at, time.monotonic() + _RECOVERY_SECONDS)
            finished.set()
        for client in clients:
            client.result()
        _expect_service(workload)
        for instance in testbed.instances:
            assert instance.stop() == 0
        history = _history(workload, injected)
        assert not (lacking := _lacking_cases(history, testbed)), f"there were no {lacking} to judge"
        return history


def _history(workload: Workload, injected: list[Fault]) -> History:
    connections = [network.connected_at for network in workload.testbed.to_redis]
    return History(list(workload.operations), injected, workload.testbed.tables(), workload.row_locks, connections)


def _lacking_cases(history: History, testbed: Testbed) -> set[str]:
    """In a short run on a slow machine, the faults may have excused them all."""
    lacking = {cases for cases, count in judged(history).items() if not count}
    return lacking if testbed.db_server else lacking - {"locked rows"}


def _work(client: Client, turn: Role, finished: threading.Event) -> None:
    while not finished.wait(client.rng.uniform(0, 2 * _PAUSE_SECONDS)):
        turn(client)


def _inject_all(testbed: Testbed, seed: int, until: float) -> list[Fault]:
    """Instances, networks and stores each suffer one fault at a time, so up to three overlap."""
    to_stores = faults.TO_STORES + (faults.TO_DATABASE_SERVER if testbed.db_server else [])
    to_stores += faults.TO_REDIS_DATA if loses_redis_data(seed) else []
    lanes = concurrently(
        lambda injectors: _inject(testbed, injectors, random.Random(f"{seed} {injectors[0].__name__}"), until),
        [faults.TO_INSTANCES, faults.TO_NETWORKS, to_stores],
    )
    return sorted((fault for lane in lanes for fault in lane), key=lambda fault: fault.start)


def _inject(testbed: Testbed, injectors: list[faults.Injector], rng: random.Random, until: float) -> list[Fault]:
    """Each injector comes once before any comes again."""
    injected: list[Fault] = []
    deck: list[faults.Injector] = []
    while time.monotonic() < until:
        deck = deck or rng.sample(injectors, len(injectors))
        injector, instance = deck.pop(), rng.randrange(INSTANCES)
        time.sleep(rng.uniform(0.2, 2))
        start = time.monotonic()
        with contextlib.contextmanager(injector)(faults.Target(testbed, instance, rng)):
            # Short of the deadline, past it, and past the time that the database gives an idle transaction.
            time.sleep(rng.choices([0.3, 1, 2.5, 6], [4, 4, 3, 1])[0])
        injected.append(Fault(injector.__name__, start, time.monotonic(), injector in faults.TO_REDIS_DATA, instance))
    return injected


def _expect_service(workload: Workload) -> None:
    for number in range(INSTANCES):
        eventually(partial(is_served, Client(workload, "healed", [number])), _RECOVERY_SECONDS)
    with workload.testbed.connect() as db:
        runs = partial(db.value, "SELECT COUNT(*) FROM job_effect")
        so_far = runs()
        eventually(lambda: bool(runs() > so_far), _RECOVERY_SECONDS)
        short_holds = "SELECT id FROM hotrow_reservation WHERE state IN ('held', 'claimed', 'lapsed') AND time_ms < ?"
        soon_ms = int((time.time() + _RECOVERY_SECONDS) * 1000)
        eventually(lambda: not db.column(short_holds, soon_ms), _RECOVERY_SECONDS)
        assert db.value("SELECT COUNT(*) FROM fenced"), "no fenced write has got through"
        _work_off_tasks(Client(workload, "last worker"), db)


def _work_off_tasks(worker: Client, db: Connection) -> None:
    """A task that is still open afterwards is for the checker to report."""
    give_up_at = time.monotonic() + _RECOVERY_SECONDS
    open_tasks = "SELECT COUNT(*) FROM hotrow_task WHERE state IN ('waiting', 'running')"
    while db.value(open_tasks) and time.monotonic() < give_up_at:
        work(worker)
