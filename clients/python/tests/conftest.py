"""A shop on SQLite, served through the client's own fixtures."""

import contextlib
import sqlite3
from pathlib import Path

import pytest

HERE = Path(__file__).parent


@pytest.fixture(scope="session")
def hotrow_config(tmp_path_factory):
    folder = tmp_path_factory.mktemp("shop")
    with contextlib.closing(sqlite3.connect(folder / "shop.db")) as database:
        database.executescript((HERE / "shop.sql").read_text())
    config = folder / "hotrow.toml"
    config.write_text((HERE / "shop.toml").read_text().replace("shop.db", str(folder / "shop.db")))
    return config
