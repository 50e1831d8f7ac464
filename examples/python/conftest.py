"""Gives the client's fixtures a config, and the tables that the config needs."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import pytest

SHOP = Path(__file__).parents[1] / "shop"


@pytest.fixture(scope="session")
def db_file(tmp_path_factory: pytest.TempPathFactory) -> Path:
    file = tmp_path_factory.mktemp("shop") / "shop.db"
    with closing(sqlite3.connect(file)) as db:
        db.executescript((SHOP / "shop.sql").read_text())
    return file


@pytest.fixture(scope="session")
def hotrow_config(db_file: Path) -> Iterator[Path]:
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("DATABASE_URL", f"sqlite:{db_file}")
        yield Path(__file__).with_name("hotrow.toml")


@pytest.fixture
def db(db_file: Path) -> Iterator[sqlite3.Connection]:
    """A connection to tables with 100 units of each product, and no orders or views."""
    with closing(sqlite3.connect(db_file, timeout=30)) as db:
        db.executescript("DELETE FROM orders; UPDATE product SET stock_quantity = 100, view_count = 0")
        yield db
