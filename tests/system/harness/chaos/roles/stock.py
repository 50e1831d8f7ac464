from harness.chaos.client import Client
from harness.chaos.history import SCARCE_STOCK, Json


def shop(client: Client) -> None:
    order: Json = {"id": client.new_id(), "items": some_lines(client, most=3)}
    if client.rng.random() < 0.5:
        order["hold_ms"] = client.rng.randint(50, 1000)
    taken = client.call("reserve", order)
    if taken.ok and client.rng.random() < 0.2:
        client.call("reserve", order)
    if taken.ok and "hold_ms" in order and client.rng.random() < 0.6:
        client.call("confirm", {"id": order["id"]})
    if taken.chances and (not taken.ok or client.rng.random() < 0.6):
        client.call("release", {"id": order["id"]})
    if taken.code == "sold_out" and client.rng.random() < 0.5:
        client.call("restock", {"id": client.new_id(), "items": some_lines(client, most=10)})


def follow(client: Client) -> None:
    if (page := client.call("events", {"after": client.cursor, "wait_ms": 100})).ok:
        client.cursor += len(page.answer["events"])


def some_lines(client: Client, most: int) -> list[Json]:
    keys = client.rng.sample(list(SCARCE_STOCK), client.rng.randint(1, len(SCARCE_STOCK)))
    return [{"key": key, "quantity": client.rng.randint(1, most)} for key in keys]
