"""Callers whose trouble must not become that of the orders beside them."""

import contextlib
import time
from collections.abc import Iterator
from functools import partial

from harness.chaos.client import Client
from harness.chaos.history import FORBIDDEN, FREE, LOCKED, PASSERS, Json, Operation, Span
from harness.database import Connection
from harness.waiting import concurrently, in_background


def break_constraint(client: Client) -> None:
    """Sends a bad order amid good ones, to one instance so that they share a batch."""
    buyer = client.of_one_instance()
    carts = [[FREE], [FREE], [FREE], client.rng.choice([[FORBIDDEN], [FREE, FORBIDDEN]])]
    concurrently(lambda keys: buyer.call("reserve", _order(buyer, keys)), client.rng.sample(carts, len(carts)))
    time.sleep(client.rng.uniform(0, 2))


def lock_product(client: Client) -> None:
    """Another writer keeps a row until orders have got past one that waits for it, however long the faults last."""
    testbed = client.workload.testbed
    if testbed.db.kind == "sqlite":
        return
    with _finishing(client) as orders, contextlib.suppress(*Connection.Error), testbed.connect() as admin:
        lock_row = partial(admin.value, "SELECT id FROM product WHERE id = ? FOR UPDATE", LOCKED)
        admin.begin()
        lock_row()
        start = time.monotonic()
        while not _orders_get_past(client.of_one_instance(), orders) and time.monotonic() < client.workload.give_up_at:
            lock_row()  # raises if the database has died, and the lock with it
        span = Span(start, time.monotonic())
        admin.commit()
        client.workload.row_locks.append(span)


def _orders_get_past(buyer: Client, orders: list[Operation]) -> bool:
    needy = _order(buyer, buyer.rng.choice([[LOCKED], [FREE, LOCKED]]))
    waiting = in_background(partial(buyer.try_once, "reserve", needy))
    time.sleep(0.1)
    others = [buyer.try_once("reserve", _order(buyer, [FREE])) for _ in range(PASSERS)]
    orders += [waiting.result(), *others]
    return all(waiting.result().attempts[0].is_passed_by(other.attempts[0]) for other in others)


@contextlib.contextmanager
def _finishing(client: Client) -> Iterator[list[Operation]]:
    """An order for the locked row gets no final answer before the row is free."""
    orders: list[Operation] = []
    yield orders
    concurrently(client.finish, orders)


def _order(client: Client, keys: list[int]) -> Json:
    return {"id": client.new_id(), "items": [{"key": key, "quantity": 1} for key in keys]}
