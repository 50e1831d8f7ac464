import contextlib
import re
import time
from functools import partial

from harness.chaos.client import Client
from harness.database import Connection
from harness.recipes import DOCS
from harness.waiting import in_background

_MODES = ["exclusive", "exclusive", "shared"]
_PERMITS = 3


def lock(client: Client) -> None:
    name, mode = client.rng.choice("ab"), client.rng.choice(_MODES)
    wanted = {"name": name, "mode": mode, "id": client.new_id(), "wait_ms": 500}
    if not (grant := client.call("acquire", {**wanted, "lease_ms": client.rng.choice([100, 400, 2500])})).ok:
        return
    handle = {"handle": grant.answer["handle"]}
    if name in client.spent_handles and client.rng.random() < 0.3:
        client.call(client.rng.choice(["renew", "unlock"]), client.spent_handles[name])
    time.sleep(client.rng.choices([0.01, 0.1, 0.6], [20, 4, 1])[0])  # at times past the lease
    if client.rng.random() < 0.3:
        client.call("renew", handle)
    if mode == "exclusive" and client.rng.random() < 0.3:
        write_fenced(client, name, grant.answer["token"])
    client.call("unlock", handle)
    client.spent_handles[name] = handle


def take_permits(client: Client) -> None:
    """Asks for more permits than the semaphore has, so that the last request must wait or be refused."""
    wanted = {"name": "semaphore", "mode": "exclusive", "permits": _PERMITS, "wait_ms": 200}
    grants = [
        client.call("acquire", {**wanted, "id": client.new_id(), "lease_ms": client.rng.choice([100, 400, 2500])})
        for _ in range(client.rng.randint(1, _PERMITS + 1))
    ]
    for handle in ({"handle": grant.answer["handle"]} for grant in grants if grant.ok):
        if client.rng.random() < 0.3:
            client.call("renew", handle)
        client.call("unlock", handle)


def queue_up(client: Client) -> None:
    """Locks a new name while waiters join its queue, each once the one before is seen to be in it."""
    name = f"queue-{client.new_id()}"
    if not (grant := client.call("acquire", {"name": name, "mode": "exclusive", "lease_ms": 2500})).ok:
        return
    waiters = []
    for _ in range(4):
        waiters.append(in_background(partial(_take_turn, client, name)))
        if not _sees_waiters(client, name, len(waiters)):
            break
    client.call("unlock", {"handle": grant.answer["handle"]})
    for waiter in waiters:
        waiter.result()


def _take_turn(client: Client, name: str) -> None:
    """With no id it is sent once, and so has one time of arrival."""
    wanted = {"name": name, "mode": client.rng.choice(_MODES), "wait_ms": 3000, "lease_ms": 2500}
    if (grant := client.call("acquire", wanted)).ok:
        client.call("unlock", {"handle": grant.answer["handle"]})


def _sees_waiters(client: Client, name: str, count: int) -> bool:
    for _ in range(10):
        time.sleep(0.01)
        if client.call("status", {"name": name}).answer.get("waiters") == count:
            return True
    return False


def write_fenced(client: Client, name: str, token: int) -> None:
    family = "MySQL and MariaDB" if client.workload.testbed.db.kind == "mysql" else "PostgreSQL and SQLite"
    (fence,) = re.findall(rf"-- {family}\n(.*?);", (DOCS / "locks.md").read_text(), re.DOTALL)
    with contextlib.suppress(*Connection.Error), client.workload.testbed.connect() as connection:
        connection.begin()
        connection.execute(fence, name, token)
        connection.insert("fenced (name, token)", [(name, token)])
        connection.commit()
