from harness.chaos.client import Client
from harness.chaos.history import ADDS_PER_KEY, BASE, LIKED_KEYS, Operation


def view(client: Client) -> Operation:
    client.workload.viewed_key, place = key, _ = divmod(next(client.workload.adds), ADDS_PER_KEY)
    id = {"id": client.new_id()} if client.rng.random() < 0.5 else {}
    return client.call("add", {"key": key, "by": BASE**place, **id})


def like(client: Client) -> Operation:
    """Each client is one user, so a user's likes come one after another."""
    key, by = client.rng.randrange(LIKED_KEYS), client.rng.choice((1, -1))
    return client.call("like", {"key": key, "by": by, "user": client.user, "id": client.new_id()})


def count(client: Client) -> None:
    key = client.workload.viewed_key
    client.call("values", {"key": [key, max(key - 1, 0), client.rng.randint(0, key)]})
    if client.rng.random() < 0.1:
        client.call("flush", {})
