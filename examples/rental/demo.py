"""Usage: demo.py PROGRAM FOLDER [BROKERS]

Runs the order service, hotrow and the ledger, with their files in FOLDER, and prints the tables. Without
BROKERS it uses librdkafka's mock cluster.
"""

import contextlib
import shutil
import sqlite3
import sys
import time
from collections.abc import Callable
from pathlib import Path

from devkit.kafka import MockKafka
from devkit.process import Process
from ledger import Ledger
from orders import book_return, order, send

HERE = Path(__file__).parent


def print_table(database: sqlite3.Connection, table: str) -> None:
    cursor = database.execute(f"SELECT * FROM {table} ORDER BY 1")
    rows = [[column[0] for column in cursor.description], *([str(cell) for cell in row] for row in cursor)]
    widths = [max(map(len, column)) for column in zip(*rows)]
    print(f"\n{table}")
    for row in rows:
        print("  " + "  ".join(cell.ljust(width) for cell, width in zip(row, widths)).rstrip())


def rent_and_return(brokers: str, ledger: Ledger, hotrow: Process) -> None:
    def wait_until(is_done: Callable[[], bool]) -> None:
        deadline = time.monotonic() + 90
        while not is_done():
            if time.monotonic() > deadline:
                sys.exit(f"The verdicts did not come. hotrow said:\n{hotrow.log}")
            ledger.poll()

    send(
        brokers,
        order("order-1", "renter-1", "2030-03-01", "2030-03-15", 1),
        order("order-2", "renter-2", "2030-03-01", "2030-03-15", 1),
        order("order-3", "renter-3", "2030-03-01", "2030-03-15", 2, 3),
        order("order-3", "renter-3", "2030-03-01", "2030-03-15", 2, 3),
        order("order-4", "renter-4", "2030-06-01", "2030-06-15", 1),
    )
    print("Two renters have asked for the only Moby-Dick in March, and one in June. order-3 has been sent twice.")
    wait_until(lambda: ledger.rentals("RENTED") == 4 and len(ledger.refused_orders()) == 1)

    winner = "order-2" if ledger.refused_orders() == ["order-1"] else "order-1"
    send(brokers, book_return(winner, "2030-03-08"))
    print(f"{winner} got the book for March, and has returned it early.")
    wait_until(lambda: ledger.rentals("RETURNED") == 1)

    send(brokers, order("order-5", "renter-5", "2030-03-10", "2030-03-20", 1))
    print("Another renter has asked for the days that are free again.")
    wait_until(lambda: ledger.rentals("RENTED") == 4)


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

        rent_and_return(brokers, ledger, hotrow)
        print_table(ledger.database, "rental")
        print_table(ledger.database, "refusal")
        print_table(books, "loan")


if __name__ == "__main__":
    main(*sys.argv[1:])
