"""Starts what the sale runs on, in a temporary folder: an SQLite database, a Redis and instances of hotrow."""

import contextlib
import os
import re
import socket
import sqlite3
import subprocess
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timezone
from pathlib import Path

HERE = Path(__file__).parent
SEATS_IN_A_ROW = 40
LISTENING = "hotrow is listening on "


@dataclass(frozen=True)
class Sale:
    seats: int
    rate: int
    capacity: int
    opens_at: float  # by time.time()


@dataclass(frozen=True)
class Servers:
    database: Path
    instances: dict[str, subprocess.Popen[str]]  # by URL


@contextlib.contextmanager
def running(sale: Sale, instances: int) -> Iterator[Servers]:
    with contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        _create_seats(folder / "concert.db", sale.seats)
        _start_redis(stack, folder / "redis.sock")
        config = _write_config(folder, sale)
        opens_at = datetime.fromtimestamp(sale.opens_at, timezone.utc).isoformat(timespec="milliseconds")
        env = {"REDIS_SOCKET": str(folder / "redis.sock"), "OPENS_AT": opens_at}
        yield Servers(folder / "concert.db", dict(_start_hotrow(stack, config, env) for _ in range(instances)))


def _create_seats(database: Path, count: int) -> None:
    seats = ((f"{rank // SEATS_IN_A_ROW + 1}-{rank % SEATS_IN_A_ROW + 1}", rank) for rank in range(count))
    with contextlib.closing(sqlite3.connect(database)) as db, db:
        db.executescript((HERE / "schema.sql").read_text())
        db.executemany("INSERT INTO seat VALUES (?, 1, ?, 'FREE')", seats)


def _write_config(folder: Path, sale: Sale) -> Path:
    text = (HERE / "hotrow.toml").read_text()
    for setting, value in (("rate", sale.rate), ("capacity", sale.capacity)):
        text = re.sub(rf"(?m)^{setting} = \d+", f"{setting} = {value}", text)
    config = folder / "hotrow.toml"
    config.write_text(text)
    return config


def _start(stack: contextlib.ExitStack, command: list[str], env: dict[str, str]) -> subprocess.Popen[str]:
    process = stack.enter_context(subprocess.Popen(command, env=os.environ | env, stdout=subprocess.PIPE, text=True))
    stack.callback(process.terminate)
    return process


def _start_redis(stack: contextlib.ExitStack, path: Path) -> None:
    options = ["--port", "0", "--unixsocket", str(path), "--dir", str(path.parent), "--save", "", "--logfile", "log"]
    redis = _start(stack, ["redis-server", *options], {})
    while redis.poll() is None:
        with socket.socket(socket.AF_UNIX) as probe:
            if probe.connect_ex(str(path)) == 0:
                return
        time.sleep(0.01)
    raise RuntimeError("redis-server did not start")


def _start_hotrow(stack: contextlib.ExitStack, config: Path, env: dict[str, str]) -> tuple[str, subprocess.Popen[str]]:
    program = os.environ.get("HOTROW_PROGRAM", "hotrow")
    process = _start(stack, [program, "serve", "--config", str(config), "--listen", "127.0.0.1:0"], env)
    for line in process.stdout or ():
        if line.startswith(LISTENING):
            return line.removeprefix(LISTENING).split()[0], process
    raise RuntimeError("hotrow did not start")
