"""Callers whose trouble must not become that of the orders beside them."""

import contextlib
import time
from collections.abc import Iterator
from functools import partial

from harness.chaos.client import Client
from harness.chaos.history import FORBIDDEN, FREE, HELD, PASSERS, Json, Operation, Span
from harness.database import Connection
from harness.waiting import concurrently, in_background


def break_constraint(client: Client) -> None:
    """Sends a bad order amid good ones, to one instance so that they share a batch."""
    buyer = client.of_one_instance()
    carts = [[FREE], [FREE], [FREE], client.dice.choice([[FORBIDDEN], [FREE, FORBIDDEN]])]
    concurrently(lambda keys: buyer.call("reserve", _order(buyer, keys)), client.dice.sample(carts, len(carts)))
    time.sleep(client.dice.uniform(0, 2))


def hold_product(client: Client) -> None:
    """Another writer keeps a row until orders have got past one that waits for it, however long the faults last."""
    if client.crowd.stage.db.kind == "sqlite":
        return
    with _settling(client) as orders, contextlib.suppress(*Connection.Error), client.crowd.stage.connect() as admin:
        lock_row = partial(admin.value, "SELECT id FROM product WHERE id = ? FOR UPDATE", HELD)
        admin.begin()
        lock_row()
        start = time.monotonic()
        while not _orders_get_past(client.of_one_instance(), orders) and time.monotonic() < client.crowd.give_up_at:
            lock_row()  # raises if the database has died, and the lock with it
        hold = Span(start, time.monotonic())
        admin.commit()
        client.crowd.row_holds.append(hold)


def _orders_get_past(buyer: Client, orders: list[Operation]) -> bool:
    needy = _order(buyer, buyer.dice.choice([[HELD], [FREE, HELD]]))
    waiting = in_background(partial(buyer.try_once, "reserve", needy))
    time.sleep(0.1)
    others = [buyer.try_once("reserve", _order(buyer, [FREE])) for _ in range(PASSERS)]
    orders += [waiting.result(), *others]
    return all(waiting.result().attempts[0].is_passed_by(other.attempts[0]) for other in others)


@contextlib.contextmanager
def _settling(client: Client) -> Iterator[list[Operation]]:
    """An order for the held row cannot be settled before the row is free."""
    orders: list[Operation] = []
    yield orders
    concurrently(client.settle, orders)


def _order(client: Client, keys: list[int]) -> Json:
    return {"id": client.new_id(), "items": [{"key": key, "quantity": 1} for key in keys]}
