"""One way to run SQL on the caller's connection, whether that blocks or is async.

On a blocking connection these coroutines never suspend, so `run_here` can run them without an event loop.
"""

import contextlib
import inspect
from collections.abc import AsyncIterator, Awaitable, Mapping
from typing import Any, TypeVar

from ._drivers import driver_of

T = TypeVar("T")


async def resolved(value: T | Awaitable[T]) -> T:
    return await value if inspect.isawaitable(value) else value


class Session:
    """Statements have ? for each parameter."""

    def __init__(self, connection: Any, *, is_async: bool):
        self._connection = connection
        self._driver = driver_of(connection)
        self.engine = self._driver.engine
        if self._driver.is_async != is_async:
            raise TypeError("Hotrow needs a blocking connection, and AsyncHotrow needs an async one")

    def require_transaction(self, purpose: str) -> None:
        if self._driver.commits_each_statement(self._connection):
            raise ValueError(f"{purpose} needs a transaction, but the connection autocommits and has not begun one")

    async def execute(self, statement: str, *parameters: object) -> int:
        """Returns the number of rows that it changed."""
        if not self._driver.has_cursors:
            count = (await self._connection.execute(self._bind(statement), *parameters)).rpartition(" ")[2]
            return int(count) if count.isdecimal() else 0  # The tag of BEGIN has no count, as "UPDATE 1" has.
        async with self._cursor(statement, parameters) as cursor:
            return int(cursor.rowcount)

    async def integer(self, statement: str, *parameters: object) -> int | None:
        """The only value of the only row, or None if there is no row."""
        if self._driver.has_cursors:
            async with self._cursor(statement, parameters) as cursor:
                row = await resolved(cursor.fetchone())
        else:
            row = await self._connection.fetchrow(self._bind(statement), *parameters)
        if row is None:
            return None
        (value,) = row.values() if isinstance(row, Mapping) else row
        return int(value)

    @contextlib.asynccontextmanager
    async def transaction(self) -> AsyncIterator[None]:
        driver_begins = getattr(self._connection, "autocommit", None) is False
        if not driver_begins:
            await self.execute("BEGIN")
        try:
            yield
        except BaseException:
            with contextlib.suppress(Exception):  # A broken connection must not hide the first error.
                await resolved(self._connection.rollback() if driver_begins else self.execute("ROLLBACK"))
            raise
        await resolved(self._connection.commit() if driver_begins else self.execute("COMMIT"))

    @contextlib.asynccontextmanager
    async def _cursor(self, statement: str, parameters: tuple[object, ...]) -> AsyncIterator[Any]:
        cursor = await resolved(self._connection.cursor())
        try:
            await resolved(cursor.execute(self._bind(statement), parameters))
            yield cursor
        finally:
            await resolved(cursor.close())

    def _bind(self, statement: str) -> str:
        first, *rest = statement.split("?")
        return first + "".join(self._driver.placeholder.format(number) + text for number, text in enumerate(rest, 1))
