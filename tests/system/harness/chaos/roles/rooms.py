import time

from harness.chaos.client import Client
from harness.chaos.history import ROOM_PASS


def go_to_sale(client: Client) -> None:
    """A few users join one after another. They poll in any order, and try to buy whether admitted or not."""
    waiting = [client.new_id() for _ in range(4)]
    for user in waiting:
        client.call("join", {"user": user})
    last_ticket, give_up_at = None, time.monotonic() + 2 * ROOM_PASS
    while waiting and time.monotonic() < give_up_at:
        time.sleep(0.05)
        user = client.rng.choice(waiting)
        ticket = client.call("join", {"user": user}).answer.get("ticket")
        if ticket or client.rng.random() < 0.2:
            order = {"id": client.new_id(), "user": user, "items": [{"key": 1}]}
            client.call("buy", order | {"ticket": ticket or last_ticket})
        if ticket:
            last_ticket = ticket
            waiting.remove(user)
            client.call("leave", {"user": user})
