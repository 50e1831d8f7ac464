"""A small database as a file of statements, each ended by a semicolon and a line break."""

import contextlib
import sqlite3
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import urlsplit

from harness.database import Database
from harness.program import Hotrow
from harness.store import shared_url


def dump_sql(db: Database, file: Path) -> None:
    dump = db.pick(sqlite=_dump_sqlite, mysql=_dump_mysql, postgres=_dump_postgres)
    file.write_text("\n".join(dump(db)) + "\n")


def run_script(db: Database, script: str) -> None:
    for statement in script.split(";\n")[:-1]:
        db.execute(statement)


def on_each_database() -> Iterator[tuple[Hotrow, Database]]:
    """For a script that makes such files, as the fixtures `hotrow` and `db` are for a test."""
    for kind in ("sqlite", "mysql", "postgres"):
        with tempfile.TemporaryDirectory() as name:
            fresh: contextlib.AbstractContextManager[Database]
            if kind == "sqlite":
                fresh = Database.sqlite(Path(name, "shop.db"))
            else:
                fresh = Database.fresh(shared_url(kind))
            with fresh as db, Hotrow(Path(name)) as hotrow:
                yield hotrow, db


def _literal(value: object) -> str:
    if isinstance(value, bytes):
        return f"X'{value.hex()}'"
    if value is None:
        return "NULL"
    return str(value) if isinstance(value, int) else "'" + str(value).replace("'", "''") + "'"


def _dump_mysql(db: Database) -> Iterator[str]:
    for table in db.tables():
        yield db.query(f"SHOW CREATE TABLE {table}")[0][1] + ";"
        for row in db.query(f"SELECT * FROM {table}"):
            yield f"INSERT INTO {table} VALUES ({', '.join(map(_literal, row))});"


def _dump_sqlite(db: Database) -> Iterator[str]:
    with contextlib.closing(sqlite3.connect(urlsplit(db.url).path)) as connection:
        yield from connection.iterdump()


def _dump_postgres(db: Database) -> Iterator[str]:
    command = ["pg_dump", "--inserts", "--no-owner", "--no-comments", db.url]
    lines = subprocess.run(command, check=True, capture_output=True, text=True).stdout.splitlines()
    left_out = ("--", "\\", "SET ", "SELECT pg_catalog.set_config")
    yield from (line for line in lines if line and not line.startswith(left_out))
