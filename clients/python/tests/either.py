"""Lets one coroutine use either the blocking or the async form of the client and of a database driver."""

import importlib
import inspect
from urllib.parse import urlsplit

from hotrow._session import resolved

ASYNC_DRIVERS = {"aiosqlite", "aiomysql", "asyncpg", "psycopg-async"}


async def each(items):
    if inspect.isasyncgen(items):
        async for item in items:
            yield item
    else:
        for item in items:
            yield item


async def enter(stack, block):
    return await stack.enter_async_context(block) if hasattr(block, "__aenter__") else stack.enter_context(block)


async def connect(driver, url, autocommit=False):
    """`driver` is a module's name, or "psycopg-async"."""
    module, place = importlib.import_module(driver.removesuffix("-async")), urlsplit(url)
    if "sqlite" in driver:
        return await resolved(module.connect(place.path, timeout=30, isolation_level=None if autocommit else ""))
    if "mysql" in driver.lower():
        login = {"host": place.hostname, "port": place.port, "user": place.username, "password": place.password or ""}
        database = {"db" if driver == "aiomysql" else "database": place.path[1:]}
        return await resolved(module.connect(**login, **database, autocommit=autocommit))
    if driver == "psycopg-async":
        return await module.AsyncConnection.connect(url, autocommit=autocommit)
    connection = await resolved(module.connect(url))
    if driver != "asyncpg":
        connection.autocommit = autocommit
    return connection


async def execute(connection, statement):
    if hasattr(connection, "fetchrow"):  # asyncpg
        await connection.execute(statement)
        return
    cursor = await resolved(connection.cursor())
    await resolved(cursor.execute(statement))
    await resolved(cursor.close())
