import contextlib
import http.client
import json
from urllib.parse import urlsplit

import pytest

from harness import eventually, in_background


class Locks:
    """The lock routes of one instance."""

    def __init__(self, instance):
        self.instance = instance

    def acquire(self, name="a", **fields):
        return self.instance.post("/v1/locks/acquire", {"name": name, **fields})

    def acquire_all(self, *names, **fields):
        return self.acquire(None, names=names, **fields)

    @contextlib.contextmanager
    def acquire_and_hang_up(self, **fields):
        with contextlib.closing(http.client.HTTPConnection(urlsplit(self.instance.url).netloc)) as caller:
            caller.request("POST", "/v1/locks/acquire", json.dumps({"name": "a", **fields}))
            yield

    def renew(self, grant, **fields):
        return self.instance.post("/v1/locks/renew", {"handle": grant["handle"], **fields})

    def release(self, grant):
        return self.instance.post("/v1/locks/release", {"handle": grant["handle"]})

    def status(self, name="a"):
        return self.instance.get("/v1/locks", name=name).ok()

    def wait_for(self, name="a", **expected):
        eventually(lambda: expected.items() <= self.status(name).items())

    def queue(self, name="a", then=lambda response: response, wait_ms=50_000, **fields):
        """Starts an acquire, and returns its future once it is in the queue."""
        ahead = self.status(name)["waiters"]
        future = in_background(lambda: then(self.acquire(name, wait_ms=wait_ms, **fields)))
        self.wait_for(name, waiters=ahead + 1)
        return future

    def queue_for_all(self, *names, at, **fields):
        """Starts a multi-lock, and returns its future once it waits for the name `at`."""
        ahead = self.status(at)["waiters"]
        future = in_background(lambda: self.acquire_all(*names, wait_ms=50_000, **fields))
        self.wait_for(at, waiters=ahead + 1)
        return future

    def holders(self, *names):
        return [self.status(name)["holders"] for name in names]


@pytest.fixture
def serve(hotrow):
    """serve(config) gives the Locks of a new instance."""
    return lambda config: Locks(hotrow.serve(config))


@pytest.fixture
def locks(serve, redis):
    return serve(redis.config)
