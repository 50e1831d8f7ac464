"""One way to run SQL on the caller's connection, whether that blocks or is async.

On a blocking connection these coroutines never suspend, so `run_here` can run them without an event loop.
"""

import contextlib
import inspect
from collections.abc import AsyncIterator, Awaitable, Mapping
from contextvars import ContextVar
from typing import Any, TypeVar

from ._drivers import driver_of
from .errors import HotrowError

T = TypeVar("T")

in_own_transaction = ContextVar("in_own_transaction", default=False)  # one that a Session has begun

_MYSQL_TRANSACTION_IN_PROGRESS = 1568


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

    async def in_transaction(self) -> bool:
        if self._driver.in_transaction:
            return self._driver.in_transaction(self._connection)
        try:
            await self.execute("SET TRANSACTION READ WRITE")  # MySQL refuses this inside one, which stays intact.
        except Exception as error:
            if error.args[:1] == (_MYSQL_TRANSACTION_IN_PROGRESS,):
                return True
            raise
        return False

    async def require_transaction(self, purpose: str) -> None:
        if self._driver.autocommits(self._connection) and not await self.in_transaction():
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
        outer = in_own_transaction.set(True)
        try:
            yield
        except BaseException:
            with contextlib.suppress(Exception):  # A broken connection must not hide the first error.
                await resolved(self._connection.rollback() if driver_begins else self.execute("ROLLBACK"))
            raise
        finally:
            in_own_transaction.reset(outer)
        await resolved(self._connection.commit() if driver_begins else self.execute("COMMIT"))

    @contextlib.asynccontextmanager
    async def same_transaction(self, what: str) -> AsyncIterator[None]:
        """Raises if the block ended or aborted the transaction, which a later COMMIT would not report."""
        await self.execute("SAVEPOINT hotrow_block")
        yield
        try:
            await self.execute("RELEASE SAVEPOINT hotrow_block")
        except Exception as error:
            raise HotrowError(f"{what} ended its transaction, or caught an error that had aborted it") from error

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
