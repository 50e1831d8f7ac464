"""Fixtures for tests that go through the real program.

    def test_sells_the_last_unit(hotrow, db):
        db.execute("CREATE TABLE product (id BIGINT PRIMARY KEY, stock INT)")
        db.insert("product", [(1, 1)])
        shop = hotrow.serve(db.config + '[stock.products]\\ntable = "product"\\nkey = "id"\\nremaining = "stock"')
        shop.post("/v1/stock/products/reserve", {"id": "a", "items": [{"key": 1}]}).ok()
        assert db.value("SELECT stock FROM product") == 0
"""

import contextlib
import os

import pytest

pytest.register_assert_rewrite("harness")

from devkit import servers  # noqa: E402
from harness import Certificate, Database, Hotrow, Proxy, RedisSpace, deployments, shared_url  # noqa: E402


def pytest_generate_tests(metafunc):
    if "db_kind" in metafunc.fixturenames:
        marker = metafunc.definition.get_closest_marker("databases")
        every = ["mysql", "postgres"] if "private_db" in metafunc.fixturenames else ["sqlite", "mysql", "postgres"]
        metafunc.parametrize("db_kind", marker.args if marker else every)


def pytest_collection_modifyitems(config, items):
    """A run on other versions of the servers leaves out the tests that have only SQLite."""
    def needs_no_server(item):
        kind = item.callspec.params.get("db_kind") if hasattr(item, "callspec") else None
        return kind == "sqlite" and {"redis", "start_redis", "deploy"}.isdisjoint(item.fixturenames)

    if os.environ.get("HOTROW_TEST_CURRENT"):
        config.hook.pytest_deselected(items=[item for item in items if needs_no_server(item)])
        items[:] = [item for item in items if not needs_no_server(item)]


@pytest.fixture
def resources():
    """An ExitStack that closes after the test's instances of hotrow have stopped."""
    with contextlib.ExitStack() as stack:
        yield stack


@pytest.fixture
def hotrow(resources, tmp_path):
    """Runs the program, in the test's own folder."""
    with Hotrow(tmp_path) as program:
        yield program


@pytest.fixture
def db(db_kind, resources, tmp_path):
    """An empty database. The test runs once on each kind, or on those in @pytest.mark.databases(...)."""
    if db_kind == "sqlite":
        return resources.enter_context(Database.sqlite(tmp_path / "shop.db"))
    return resources.enter_context(Database.fresh(shared_url(db_kind)))


@pytest.fixture
def private_db(db_kind, resources):
    """An empty database on MariaDB and on PostgreSQL, whose `server` the test may kill, freeze or restart."""
    server = resources.enter_context(servers.sql_server(db_kind))
    return resources.enter_context(Database(server.url, server))


@pytest.fixture
def redis(resources):
    """A prefix of the test's own on the shared Redis."""
    return resources.enter_context(RedisSpace(shared_url("redis")))


@pytest.fixture
def start_redis(resources):
    """start_redis(*options) gives a Redis whose `server` the test may kill, freeze, restart or wipe."""

    def start(*options):
        server = resources.enter_context(servers.Redis(*options))
        return resources.enter_context(RedisSpace(server.url, server))

    return start


@pytest.fixture
def private_redis(start_redis):
    return start_redis()


@pytest.fixture
def deploy(resources):
    """deploy(Cluster()) starts one of harness.deployments."""
    return resources.enter_context


@pytest.fixture(params=["UnixSocket", "AclUser", "Tls", "Replicated", "Sentinel", "Cluster"])
def deployment(request, deploy, tmp_path):
    """The test runs once on each way to run Redis, other than the plain one of `redis`."""
    if request.param == "Tls":
        return deploy(deployments.Standalone(Certificate(tmp_path / "redis.pem")))
    return deploy(getattr(deployments, request.param)())


@pytest.fixture
def proxy(resources):
    """proxy(db) or proxy(redis) gives a Proxy in front of it, whose `config` replaces the store's."""
    return lambda store: resources.enter_context(Proxy(store))
