"""Callers whose reservations span pools."""

import time
from collections.abc import Callable

from harness.chaos.client import Client
from harness.chaos.history import NO_POOL, POOLS, Json, Operation
from harness.chaos.roles.stock import some_lines
from harness.waiting import concurrently


class _Cart:
    """A reservation. Each call goes through any of the pools that it began with, or through none."""

    def __init__(self, client: Client, id: str, pools: list[str]):
        self.client, self.rng, self.id, self.pools = client, client.rng, id, pools
        self.items = [line for pool in pools for line in self._lines(pool, 1, 3)]

    def reserve(self, **fields: int) -> Operation:
        """A pool's own route takes only that pool's lines."""
        route = self._any_route() if len(self.pools) == 1 else NO_POOL
        order = self._call_with_lines("reserve", {**fields, "items": self.items}, route)
        if order.code == "sold_out":
            for pool in {line.get("pool", order.pool) for line in order.answer["items"]}:
                self.client.call("restock", {"id": self.client.new_id(), "items": some_lines(self.client, 10)}, pool)
        return order

    def call(self, name: str) -> Operation:
        return self.client.call(name, {"id": self.id}, self._any_route())

    def claim(self) -> Operation:
        return self.client.call("claim", {"id": self.id}, self.rng.choice(self.pools))

    def amend(self, expect: str) -> Operation:
        """It may remove lines, add lines, and bring in another pool."""
        route = self._any_route()
        pools = [route] if route else self.rng.sample(list(POOLS), self.rng.randint(1, 2))
        items = [line for pool in pools for line in self._lines(pool, 0, 3)]
        return self._change("amend", {"items": items, "expect": expect}, route)

    def refund(self) -> Operation:
        """It goes by the first order, and so may ask for more than is left."""
        route = self._any_route()
        own = [line for line in self.items if route in (NO_POOL, line["pool"])]
        lines = self.rng.sample(own, self.rng.choice([1, 1, len(own)]))
        items = [line | {"quantity": self.rng.randint(1, line["quantity"])} for line in lines]
        return self._change("refund", {"items": items}, route)

    def _change(self, name: str, fields: Json, route: str) -> Operation:
        """At times it is sent twice at once."""
        request = {**fields, "change": self.client.new_id()}
        copies = range(self.rng.choice([1, 1, 2]))
        return concurrently(lambda _: self._call_with_lines(name, request, route), copies)[0]

    def _call_with_lines(self, name: str, fields: Json, route: str) -> Operation:
        """A line of the route's own pool does not name it."""
        items = [dict(line) for line in fields["items"]]
        for line in items:
            if line["pool"] == route:
                del line["pool"]
        return self.client.call(name, {**fields, "id": self.id, "items": items}, route)

    def _any_route(self) -> str:
        return self.rng.choice([NO_POOL, self.rng.choice(self.pools)])

    def _lines(self, pool: str, least: int, most: int) -> list[Json]:
        keys = [line["key"] for line in some_lines(self.client, 1)[:2]]
        return [{"pool": pool, "key": key, "quantity": self.rng.randint(least, most)} for key in keys]


def check_out(client: Client) -> None:
    """Edits a cart, pays for it or lets it expire, and refunds it. Some of the steps race each other."""
    rng = client.rng
    cart = _Cart(client, client.new_id(), rng.sample(list(POOLS), rng.randint(1, len(POOLS))))
    is_held = rng.random() < 0.8
    order = cart.reserve(hold_ms=rng.choice([100, 500, 3000])) if is_held else cart.reserve()
    if not order.ok:
        if order.chances:
            cart.call("release")
        return

    def some_of(*steps: Callable[[], object]) -> None:
        concurrently(lambda step: step(), rng.sample(steps, rng.randint(1, 2)))

    if is_held:
        some_of(lambda: cart.amend("held"), lambda: cart.amend("held"), cart.refund)
        if rng.random() < 0.2:
            return
        some_of(cart.claim, cart.claim, lambda: cart.call("confirm"), lambda: cart.amend("held"))
        cart.call("reservation")
    some_of(cart.refund, cart.refund, lambda: cart.amend("confirmed"))
    if rng.random() < 0.2:
        client.call("reserve", order.request, order.pool)
    if rng.random() < 0.7:
        some_of(lambda: cart.call("release"), lambda: cart.call("release"), cart.refund)
        cart.call("reservation")


def contest(client: Client) -> None:
    """Holds stock for an order, which is then confirmed and cancelled at once. At times it expires meanwhile."""
    key, rng = next(client.workload.orders), client.rng
    cart = _Cart(client, str(key), ["products", *rng.sample(["coupons", "points"], rng.randint(0, 2))])
    is_short = rng.random() < 0.3
    if cart.reserve(hold_ms=100 if is_short else 3_600_000).ok:
        time.sleep(rng.uniform(0, 0.2) if is_short else 0)
        moves = [{"key": key, "action": action, "id": client.new_id()} for action in ("confirmed", "released")]
        concurrently(lambda move: client.call("apply", move), rng.sample(moves, 2))
