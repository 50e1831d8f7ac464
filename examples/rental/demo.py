"""Usage: demo.py PROGRAM FOLDER [BROKERS]

Runs the order service, hotrow and the ledger, with their files in FOLDER, and prints the tables. Without
BROKERS it uses librdkafka's mock cluster.
"""

import contextlib
import shutil
import sqlite3
import sys
import time
from pathlib import Path

from devkit.kafka import MockKafka
from devkit.process import Process
from ledger import Ledger
from orders import send_orders

HERE = Path(__file__).parent


def print_table(database: sqlite3.Connection, table: str) -> None:
    cursor = database.execute(f"SELECT * FROM {table} ORDER BY 1")
    rows = [[column[0] for column in cursor.description], *([str(cell) for cell in row] for row in cursor)]
    widths = [max(map(len, column)) for column in zip(*rows)]
    print(f"\n{table}")
    for row in rows:
        print("  " + "  ".join(cell.ljust(width) for cell, width in zip(row, widths)).rstrip())


def main(program: str, folder_name: str, brokers: str = "") -> None:
    folder = Path(folder_name)
    shutil.copy(HERE / "hotrow.toml", folder)
    books = sqlite3.connect(folder / "books.db")
    books.executescript((HERE / "books.sql").read_text())
    with contextlib.ExitStack() as running:
        if not brokers:
            mock = running.enter_context(MockKafka())
            for topic in ("orders", "rentals", "refusals"):
                mock.create_topic(topic, 4)
            brokers = mock.url
        command = [program, "serve", "--listen", "127.0.0.1:0"]
        hotrow = Process(command, folder / "hotrow.log", {"KAFKA_BROKERS": brokers})
        running.callback(hotrow.stop)
        hotrow.wait_for_log("hotrow is listening")
        ledger = running.enter_context(contextlib.closing(Ledger(brokers, folder / "ledger.db")))

        send_orders(brokers)
        print("Two renters have asked for the last Moby-Dick, and a third order has been sent twice.")
        deadline = time.monotonic() + 90
        while ledger.orders_decided() < 3 or ledger.rentals() < 3:
            if time.monotonic() > deadline:
                sys.exit(f"The verdicts did not come. hotrow said:\n{hotrow.log}")
            ledger.poll()
        print_table(ledger.database, "rental")
        print_table(ledger.database, "refusal")
        print_table(books, "book")


if __name__ == "__main__":
    main(*sys.argv[1:])
