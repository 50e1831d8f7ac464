import json

import pytest

from harness.shop import PRODUCTS, create_products


class Room:
    """The room "sale" of one instance, and the pool "products" behind it."""

    def __init__(self, instance, name="sale"):
        self.instance = instance
        self.path = f"/v1/rooms/{name}"

    def join(self, user):
        return self.instance.post(f"{self.path}/join", {"user": user})

    def position(self, user):
        """None once admitted."""
        return self.join(user).ok()["position"]

    def ticket(self, user):
        return self.join(user).ok()["ticket"]

    def leave(self, user):
        assert self.instance.post(f"{self.path}/leave", {"user": user}).ok() == {}

    def status(self):
        return self.instance.get(self.path).ok()

    def all(self, action, users):
        """Each user's answer, through batches."""
        users, answers = list(users), []
        for start in range(0, len(users), 1000):
            some = users[start:start + 1000]
            calls = [{"method": "POST", "path": f"{self.path}/{action}", "body": {"user": user}} for user in some]
            lines = [json.loads(line) for line in self.instance.post("/v1/batch", {"calls": calls}).text.splitlines()]
            assert {line["status"] for line in lines} == {200}
            answers += [line["body"] for line in sorted(lines, key=lambda line: line["index"])]
        return dict(zip(users, answers, strict=True))

    def reserve(self, id, user, ticket, **fields):
        order = {"id": id, "user": user, "ticket": ticket, "items": [{"key": 1}], **fields}
        return self.instance.post("/v1/stock/products/reserve", order)

    def other(self, name):
        return Room(self.instance, name)


@pytest.fixture
def config(db):
    """config(redis, **settings) has the room with these settings. Product 1 has 100 units."""
    create_products(db, {1: 100})

    def make(redis, more="", rate=1000, capacity=1, **settings):
        settings = {"rate": rate, "capacity": capacity, **settings}
        room = "".join(f"{name.rstrip('_')} = {value}\n" for name, value in settings.items())
        return f'{db.config}{getattr(redis, "config", redis)}[rooms.sale]\n{room}{PRODUCTS}room = "sale"\n{more}'

    return make


@pytest.fixture
def serve(hotrow, config):
    """Takes the arguments of `config`, and gives the Room of a new instance."""
    return lambda *arguments, **settings: Room(hotrow.serve(config(*arguments, **settings)))
