"""One way to write SQL for all three databases: names in "double quotes", and ? for a parameter."""

import contextlib
import secrets
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, Self, TypeVar
from urllib.parse import urlsplit

import psycopg2
import pymysql

from devkit.servers import SqlServer
from harness.store import Store

T = TypeVar("T")
Row = tuple[Any, ...]


class Connection:
    """A session in which each statement commits by itself, until begin(). It belongs to one thread at a time."""

    Error = (sqlite3.Error, pymysql.Error, psycopg2.Error)

    def __init__(self, url: str):
        self.url = url
        self.kind = {"postgresql": "postgres"}.get(scheme := urlsplit(url).scheme, scheme)
        self._driver = self._open()

    def pick(self, *, sqlite: T, mysql: T, postgres: T) -> T:
        """Whichever is for this kind of database."""
        return {"sqlite": sqlite, "mysql": mysql, "postgres": postgres}[self.kind]

    def execute(self, statement: str, *parameters: object) -> int:
        """Returns the number of rows that it changed."""
        with self._cursor(statement, parameters) as cursor:
            return int(cursor.rowcount)

    def query(self, statement: str, *parameters: object) -> list[Row]:
        with self._cursor(statement, parameters) as cursor:
            return list(cursor.fetchall())

    def column(self, statement: str, *parameters: object) -> list[Any]:
        return [value for (value,) in self.query(statement, *parameters)]

    def value(self, statement: str, *parameters: object) -> Any:
        (value,) = self.column(statement, *parameters)
        return value

    def insert(self, table: str, rows: Iterable[Sequence[object]]) -> None:
        """`table` is SQL, so it may list columns: insert("product (id, stock)", [(1, 100), (2, 5)])."""
        waiting = list(rows)
        for start in range(0, len(waiting), 500):
            some = waiting[start:start + 500]
            marks = ", ".join(f"({', '.join('?' * len(row))})" for row in some)
            self.execute(f"INSERT INTO {table} VALUES {marks}", *(value for row in some for value in row))

    @property
    def is_mariadb(self) -> bool:
        return self.kind == "mysql" and "MariaDB" in self.value("SELECT VERSION()")

    @property
    def processlist(self) -> str:
        """MySQL cannot read the one in information_schema while any session's statement has binary data in it."""
        return ("information_schema" if self.is_mariadb else "performance_schema") + ".processlist"

    def begin(self) -> None:
        """On SQLite this takes the one write lock."""
        self.execute("BEGIN IMMEDIATE" if self.kind == "sqlite" else "BEGIN")

    def commit(self) -> None:
        self.execute("COMMIT")

    def rollback(self) -> None:
        self.execute("ROLLBACK")

    def reconnect(self) -> None:
        """For after the server has restarted."""
        self.close()
        self._driver = self._open()

    def close(self) -> None:
        """Rolls back what is open."""
        with contextlib.suppress(pymysql.Error):  # which is raised for a second close
            self._driver.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _open(self) -> Any:
        url = urlsplit(self.url)
        if self.kind == "sqlite":
            return sqlite3.connect(url.path, timeout=30, isolation_level=None, check_same_thread=False)
        if self.kind == "postgres":
            driver = psycopg2.connect(self.url, options="-c timezone=UTC")
            driver.autocommit = True
            return driver
        return pymysql.connect(
            host=url.hostname,
            port=url.port or 3306,
            user=url.username,
            password=url.password or "",
            database=url.path[1:],
            autocommit=True,
            init_command="SET sql_mode = CONCAT(@@sql_mode, ',ANSI_QUOTES'), time_zone = '+00:00'",
        )

    @contextlib.contextmanager
    def _cursor(self, statement: str, parameters: Sequence[object]) -> Iterator[Any]:
        with contextlib.closing(self._driver.cursor()) as cursor:
            if not parameters:
                cursor.execute(statement)
            elif self.kind == "sqlite":
                cursor.execute(statement, parameters)
            else:
                cursor.execute(statement.replace("%", "%%").replace("?", "%s"), parameters)
            yield cursor


class Database(Connection, Store):
    """A test's database, and a first connection to it. `server` is set if that is the test's own too."""

    def __init__(self, url: str, server: SqlServer | None = None):
        super().__init__(url)
        self.server = server
        self._others: list[Connection] = []

    @classmethod
    def sqlite(cls, path: Path) -> Self:
        database = cls(f"sqlite:{path}")
        database.execute("PRAGMA journal_mode = WAL")
        return database

    @classmethod
    @contextlib.contextmanager
    def fresh(cls, server_url: str, options: str = "") -> Iterator[Self]:
        name = f"test_{secrets.token_hex(6)}"
        with Connection(server_url) as admin:
            admin.execute(f"CREATE DATABASE {name} {options}")
            try:
                with cls(urlsplit(server_url)._replace(path=name).geturl()) as database:
                    yield database
            finally:
                _drop(admin, name)

    def config_for(self, url: str) -> str:
        return f'[database]\nurl = "{url}"\n'

    def connect(self) -> Connection:
        """Another session, which lasts until it is closed or the test ends."""
        self._others.append(other := Connection(self.url))
        return other

    def transaction(self) -> Connection:
        """Another session, in a transaction that is rolled back unless it is told to commit."""
        other = self.connect()
        other.begin()
        return other

    def sessions_that_wait(self) -> int:
        """For a table, and on PostgreSQL also for a row."""
        mysql = f"{self.processlist} WHERE db = DATABASE() AND state LIKE 'Waiting for table%'"
        postgres = "pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'"
        return int(self.value("SELECT COUNT(*) FROM " + (mysql if self.kind == "mysql" else postgres)))

    def new_user(self) -> tuple[str, str]:
        """The name and the URL of one who has no rights yet. Users outlive databases, so take a private server."""
        name, url = f"user_{secrets.token_hex(4)}", urlsplit(self.url)
        self.execute(f"CREATE USER {name} {'IDENTIFIED BY' if self.kind == 'mysql' else 'PASSWORD'} 'hunter2'")
        return name, url._replace(netloc=f"{name}:hunter2@{url.hostname}:{url.port}").geturl()

    def tables(self) -> list[str]:
        standard = "SELECT table_name FROM information_schema.tables WHERE table_schema = "
        own = "SELECT name FROM sqlite_master WHERE type = 'table'"
        return sorted(self.column(self.pick(sqlite=own, mysql=standard + "DATABASE()", postgres=standard + "'public'")))

    # Column types that have no one spelling. BIGINT, INT, VARCHAR(n), TEXT and DECIMAL(p, s) work everywhere.

    @property
    def serial_key(self) -> str:
        return self.pick(sqlite="INTEGER", mysql="BIGINT AUTO_INCREMENT", postgres="BIGSERIAL") + " PRIMARY KEY"

    @property
    def datetime(self) -> str:
        """Without a zone."""
        return self.pick(sqlite="DATETIME", mysql="DATETIME(6)", postgres="TIMESTAMP")

    @property
    def caseless_text(self) -> str:
        if self.kind == "postgres":
            self.execute("CREATE EXTENSION IF NOT EXISTS citext")
        return self.pick(
            sqlite="TEXT COLLATE NOCASE", mysql="VARCHAR(100) COLLATE utf8mb4_general_ci", postgres="CITEXT"
        )

    def __exit__(self, *exception: object) -> None:
        for connection in [*self._others, self]:
            connection.close()


def _drop(admin: Connection, name: str) -> None:
    """Sessions that a test has left behind must not keep the database alive."""
    if admin.kind == "postgres":
        admin.execute(f"DROP DATABASE {name} WITH (FORCE)")
        return
    for session in admin.column(f"SELECT id FROM {admin.processlist} WHERE db = ?", name):
        with contextlib.suppress(pymysql.Error):  # it has just ended by itself
            admin.execute(f"KILL {session}")
    admin.execute(f"DROP DATABASE {name}")
