"""Reminds a buyer of an unpaid order, with a delayed task and a worker."""

import threading
from collections.abc import Callable
from datetime import timedelta
from sqlite3 import Connection

from hotrow import ClaimedRun, Hotrow


def place_order(shop: Hotrow, db: Connection, order_id: str, product: int, email: str) -> None:
    with db:  # The task exists only if the order does.
        db.execute("INSERT INTO orders VALUES (?, ?, 1, 'unpaid')", (order_id, product))
        shop.job("remind").enqueue_in(db, order_id, {"email": email}, delay=timedelta(minutes=30))


def send_reminders(shop: Hotrow, send_mail: Callable[[str, str], None], stopping: threading.Event) -> None:
    def remind(run: ClaimedRun) -> None:
        send_mail(run.payload["email"], f"Your order {run.id} is waiting for payment.")

    with shop.job("remind").worker(remind, concurrency=4):
        stopping.wait()
