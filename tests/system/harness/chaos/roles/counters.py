from harness.chaos.client import Client
from harness.chaos.history import ADDS_PER_KEY, BASE, LIKED_KEYS, Operation


def view(client: Client) -> Operation:
    client.crowd.viewed_key, place = key, _ = divmod(next(client.crowd.adds), ADDS_PER_KEY)
    id = {"id": client.new_id()} if client.dice.random() < 0.5 else {}
    return client.call("add", {"key": key, "by": BASE**place, **id})


def like(client: Client) -> Operation:
    """Each client is one user, so a user's likes come one after another."""
    key, by = client.dice.randrange(LIKED_KEYS), client.dice.choice((1, -1))
    return client.call("like", {"key": key, "by": by, "user": client.user, "id": client.new_id()})


def count(client: Client) -> None:
    key = client.crowd.viewed_key
    client.call("values", {"key": [key, max(key - 1, 0), client.dice.randint(0, key)]})
    if client.dice.random() < 0.1:
        client.call("flush", {})
