"""Claims, fences, tasks and cursors on the connection of each supported driver."""

import asyncio
import contextlib
import os
import secrets
import sqlite3
from datetime import datetime, timedelta, timezone
from urllib.parse import urlsplit

import pytest
from either import ASYNC_DRIVERS, connect, enter, execute

from hotrow import AsyncHotrow, Fenced, Gone, Hotrow, HotrowError, NotClaimed
from hotrow._cursor import Cursor
from hotrow._session import Session, resolved
from hotrow.models import Problem
from hotrow.testing import serve

DRIVERS = {
    "sqlite": ["sqlite3", "aiosqlite"],
    "mysql": ["pymysql", "aiomysql"],
    "postgres": ["psycopg", "psycopg-async", "psycopg2", "asyncpg"],
}
CONFIG = """
database.url = "${DATABASE_URL}"
redis.url = "embedded"
stock.products = { table = "product", key = "id", remaining = "stock" }
jobs.remind.worker = true
"""


def administer(engine, url, *statements):
    async def run():
        with contextlib.closing(await connect(DRIVERS[engine][0], url, autocommit=True)) as connection:
            for statement in statements:
                await execute(connection, statement)

    asyncio.run(run())


@pytest.fixture(scope="module")
def shop_on(tmp_path_factory):
    """shop_on(engine) gives a database's URL, and the freshly reset server of that database."""
    started = {}

    def start(engine):
        folder = tmp_path_factory.mktemp(engine)
        url = f"sqlite:{folder}/shop.db"
        if engine != "sqlite":
            server_url, name = os.environ[f"HOTROW_TEST_{engine.upper()}"], f"test_{secrets.token_hex(6)}"
            administer(engine, server_url, f"CREATE DATABASE {name}")
            stack.callback(administer, engine, server_url, f"DROP DATABASE {name}")
            url = urlsplit(server_url)._replace(path=name).geturl()
        tables = "CREATE TABLE product (id BIGINT PRIMARY KEY, stock INT)", "CREATE TABLE handled (id BIGINT)"
        administer(engine, url, *tables, "INSERT INTO product VALUES (1, 1000)")
        (folder / "hotrow.toml").write_text(CONFIG)
        return url, stack.enter_context(serve(folder / "hotrow.toml", env={"DATABASE_URL": url}))

    def fresh(engine):
        if engine not in started:
            started[engine] = start(engine)
        url, server = started[engine]
        server.reset()
        administer(engine, url, "DELETE FROM handled")
        return url, server

    with contextlib.ExitStack() as stack:
        yield fresh


@pytest.fixture(
    params=[
        pytest.param((engine, driver, autocommit), id=f"{driver}{'-autocommit' * autocommit}")
        for engine, drivers in DRIVERS.items()
        for driver in drivers
        for autocommit in ([True] if driver == "asyncpg" else [False, True])
    ]
)
def setup(request, shop_on):
    """An async context manager that gives a client and a connection of the same form, and a Session for checks."""
    engine, driver, autocommit = request.param
    url, server = shop_on(engine)

    @contextlib.asynccontextmanager
    async def opened():
        is_async = driver in ASYNC_DRIVERS
        async with contextlib.AsyncExitStack() as stack:
            shop = await enter(stack, (AsyncHotrow if is_async else Hotrow)(server.url))
            connection = await connect(driver, url, autocommit)
            stack.push_async_callback(lambda: resolved(connection.close()))
            yield shop, connection, Session(connection, is_async=is_async), autocommit

    return opened


def test_a_claim_a_fence_a_task_and_a_cursor_follow_the_callers_transaction(setup):
    async def main():
        async with setup() as (shop, connection, session, autocommit):
            products = shop.pool("products")
            await resolved(products.reserve(81, {1: 1}, hold=timedelta(hours=1)))
            if autocommit:
                with pytest.raises(ValueError, match="needs a transaction"):
                    await resolved(products.claim(connection, 81))
                with pytest.raises(ValueError, match="needs a transaction"):
                    await resolved(shop.job("remind").enqueue_in(connection, 81))
            await check_claim(products, connection, session)
            await check_fence(shop, connection, session)
            await check_enqueue(shop.job("remind"), connection, session)
            await check_cursor(products, connection, session)
            await check_cursor_owns_its_transaction(products, connection, session)

    asyncio.run(main())


async def check_claim(products, connection, session):
    with pytest.raises(NotClaimed):
        async with session.transaction():
            await resolved(products.claim(connection, 81))
            await resolved(products.claim(connection, 81))
    assert (await resolved(products.reservation(81))).state == "held"
    async with session.transaction():
        await resolved(products.claim(connection, 81))
    assert (await resolved(products.confirm(81))).state == "confirmed"


async def check_fence(shop, connection, session):
    async with contextlib.AsyncExitStack() as stack:
        lease = await enter(stack, shop.lock("주문 %s ?"))
        for _ in range(2):
            async with session.transaction():
                await resolved(lease.fence(connection))
        async with session.transaction():
            assert await session.execute("UPDATE hotrow_fence SET token = token + 1") == 1
        with pytest.raises(Fenced, match="stale"):
            async with session.transaction():
                await resolved(lease.fence(connection))


async def check_enqueue(job, connection, session):
    hour = timedelta(hours=1)
    at = datetime.now(timezone(9 * hour)).replace(microsecond=0) + hour
    async with session.transaction():
        await resolved(job.enqueue_in(connection, 81, {"note": "김 %s ?"}, at=at))
        await resolved(job.enqueue_in(connection, 82, delay=2 * hour))
    assert (await resolved(job.enqueue(81, {"note": "김 %s ?"}, at=at))).replayed
    delayed = await resolved(job.task(82))
    assert delayed.payload is None and at + hour <= delayed.at < at + 2 * hour


async def check_cursor(products, connection, session):
    failing = {2}

    async def handle(event):
        await session.execute("INSERT INTO handled VALUES (?)", event.id)
        if event.id in failing:
            raise KeyError(failing.pop())

    async def sum_handled():
        async with session.transaction():
            return await session.integer("SELECT SUM(id) FROM handled")

    await resolved(products.restock("more", {1: 1}))
    with pytest.raises(KeyError):
        await resolved(products.consume(connection, "mailer", handle, follow=False))
    assert await sum_handled() == 1
    for _ in range(2):
        await resolved(products.consume(connection, "mailer", handle, follow=False))
    assert await sum_handled() == 1 + 2 + 3


async def check_cursor_owns_its_transaction(products, connection, session):
    async def swallow_an_abort(event):
        with contextlib.suppress(Exception):
            # MySQL and SQLite roll back after a deadlock or a full disk.
            await session.execute("SELECT 1 / 0" if session.engine == "postgres" else "ROLLBACK")

    with pytest.raises(HotrowError, match="the handler of event 1 ended its transaction"):
        await resolved(products.consume(connection, "careless", swallow_an_abort, follow=False))
    with pytest.raises(ValueError, match="open transaction"):
        async with session.transaction():
            await session.execute("DELETE FROM handled")
            await resolved(products.consume(connection, "mailer", print, follow=False))
    assert await session.integer("SELECT COUNT(*) FROM handled") == 3


def test_gone_is_reported_only_if_no_other_process_has_moved_the_cursor(shop_on):
    url, _ = shop_on("sqlite")
    asked = []

    def read_page(after):
        asked.append(after)
        connection.execute("INSERT OR IGNORE INTO hotrow_cursor VALUES ('mailer', 'stock/products', 7)")
        raise Gone(Problem("gone"))

    with contextlib.closing(sqlite3.connect(urlsplit(url).path, isolation_level=None)) as connection:
        cursor = Cursor(Session(connection, is_async=False), "hotrow_", "mailer", "stock/products")
        with pytest.raises(Gone):
            asyncio.run(cursor.consume(read_page, print, follow=True))
    assert asked == [None, 7]


def test_a_wrong_connection_or_lease_is_named(shop_on):
    url, server = shop_on("sqlite")
    products = server.client.pool("products")

    async def claim_on_the_loop():
        async with AsyncHotrow(server.url) as shop:
            await shop.pool("products").claim(connection, "a")

    with contextlib.closing(sqlite3.connect(urlsplit(url).path)) as connection:
        with pytest.raises(TypeError, match=r"sqlite3\.Cursor is not a supported connection"):
            products.claim(connection.cursor(), "a")
        with pytest.raises(TypeError, match="needs an async one"):
            asyncio.run(claim_on_the_loop())
        with pytest.raises(ValueError, match="255 bytes"):
            products.consume(connection, "가" * 86, print)
        with pytest.raises(ValueError, match="255 bytes"):
            server.client.job("remind").enqueue_in(connection, "가" * 86)
        with pytest.raises(ValueError, match="65536 bytes"):
            server.client.job("remind").enqueue_in(connection, "a", "x" * 65535)
        with pytest.raises(ValueError, match="exclusive"), server.client.lock("a", shared=True) as lease:
            lease.fence(connection)
