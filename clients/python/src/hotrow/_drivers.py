"""How the supported database drivers differ."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Literal


@dataclass(frozen=True)
class Driver:
    engine: Literal["mysql", "postgres", "sqlite"]
    placeholder: str  # {} stands for the parameter's number
    autocommits: Callable[[Any], bool]
    in_transaction: Callable[[Any], bool] | None  # None if only the database can tell
    is_async: bool = False
    has_cursors: bool = True


_SQLITE = Driver(
    "sqlite",
    "?",
    lambda it: it.isolation_level is None or getattr(it, "autocommit", None) is True,
    # With autocommit=False, sqlite3 keeps an empty transaction open at all times.
    lambda it: it.in_transaction and getattr(it, "autocommit", None) is not False,
)
_PSYCOPG = Driver("postgres", "%s", lambda it: it.autocommit, lambda it: it.info.transaction_status != 0)
_ASYNCPG = Driver(
    "postgres", "${}", lambda _: True, lambda it: it.is_in_transaction(), is_async=True, has_cursors=False
)
_MYSQL = Driver("mysql", "%s", lambda it: it.get_autocommit(), None)

_BY_CLASS = {
    "sqlite3.Connection": _SQLITE,
    "aiosqlite.Connection": replace(_SQLITE, is_async=True),
    "psycopg2.connection": _PSYCOPG,
    "psycopg.Connection": _PSYCOPG,
    "psycopg.AsyncConnection": replace(_PSYCOPG, is_async=True),
    "asyncpg.Connection": _ASYNCPG,
    "asyncpg.PoolConnectionProxy": _ASYNCPG,
    "pymysql.Connection": _MYSQL,
    "aiomysql.Connection": replace(_MYSQL, is_async=True),
    "MySQLdb.Connection": _MYSQL,
}


def driver_of(connection: object) -> Driver:
    names = [f"{kind.__module__.partition('.')[0]}.{kind.__name__}" for kind in type(connection).__mro__]
    for name in names:
        if name in _BY_CLASS:
            return _BY_CLASS[name]
    raise TypeError(f"{names[0]} is not a supported connection. Pass the driver's own: {', '.join(_BY_CLASS)}")
