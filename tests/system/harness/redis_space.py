import secrets
from typing import Self

import redis

from devkit.servers import Redis
from harness.store import Store


class RedisSpace(Store):
    """The keys under a fresh prefix. `client` is redis-py's, and `server` is set if it is the test's own."""

    def __init__(self, url: str, server: Redis | None = None):
        self.url = url
        self.server = server
        self.prefix = f"test-{secrets.token_hex(6)}:"
        self.client = redis.Redis.from_url(url, decode_responses=True, socket_timeout=30)

    def config_for(self, url: str) -> str:
        return f'[redis]\nurl = "{url}"\nprefix = "{self.prefix}"\n'

    def keys(self) -> list[str]:
        return sorted(set(self.client.scan_iter(self.prefix + "*", count=1000)))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        if self.server is None and (keys := self.keys()):
            self.client.unlink(*keys)
        self.client.connection_pool.disconnect()
