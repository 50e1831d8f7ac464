"""What whole-system tests are written with. conftest.py makes fixtures of it."""

from harness.certificate import Certificate
from harness.database import Connection, Database
from harness.http import Http, NoAnswer, Response
from harness.program import Hotrow, Instance
from harness.proxy import COMMIT, Proxy
from harness.redis_space import RedisSpace
from harness.store import Store, shared_url
from harness.waiting import concurrently, eventually, in_background

__all__ = [
    "COMMIT",
    "Certificate",
    "Connection",
    "Database",
    "Hotrow",
    "Http",
    "Instance",
    "NoAnswer",
    "Proxy",
    "RedisSpace",
    "Response",
    "Store",
    "concurrently",
    "eventually",
    "in_background",
    "shared_url",
]
