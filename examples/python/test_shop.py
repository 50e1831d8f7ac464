"""The examples' tests, on the client's fixtures. Run `pytest` in this folder."""

import asyncio
import os
import subprocess
import sys
import threading
from datetime import timedelta
from pathlib import Path
from sqlite3 import Connection

import pytest
from checkout import begin_checkout, pay, record_abandoned_carts, ship
from limits import admit_to_checkout, export_orders, ship_together
from reminders import place_order, send_reminders
from views import count_views

from hotrow import Hotrow, NotClaimed
from hotrow.testing import Server


def test_an_unpaid_cart_expires(hotrow: Hotrow, hotrow_server: Server, db: Connection) -> None:
    begin_checkout(hotrow, "order-81", product=7, quantity=2)
    hotrow_server.advance(timedelta(minutes=11))
    assert hotrow.pool("products").levels(7) == {7: 100}
    with pytest.raises(NotClaimed):
        pay(hotrow, db, "order-81")


def test_each_order_is_recorded_once(hotrow: Hotrow, hotrow_server: Server, db: Connection) -> None:
    begin_checkout(hotrow, "order-81", product=7, quantity=2)
    begin_checkout(hotrow, "order-82", product=7, quantity=5)
    pay(hotrow, db, "order-81")
    ship(hotrow, db, "order-81")
    hotrow_server.advance(timedelta(minutes=11))
    for _ in range(2):
        record_abandoned_carts(hotrow, db, follow=False)
    assert dict(db.execute("SELECT id, status FROM orders")) == {"order-81": "shipped", "order-82": "abandoned"}
    assert hotrow.pool("products").levels(7) == {7: 98}


def test_only_the_unpaid_order_gets_a_reminder(hotrow: Hotrow, hotrow_server: Server, db: Connection) -> None:
    mails, stopping = [], threading.Event()

    def send_mail(address: str, text: str) -> None:
        mails.append(address)
        stopping.set()

    place_order(hotrow, db, "order-81", 7, "paid@example.com")
    place_order(hotrow, db, "order-82", 7, "unpaid@example.com")
    hotrow.job("remind").cancel("order-81")
    hotrow_server.advance(timedelta(minutes=31))
    send_reminders(hotrow, send_mail, stopping)
    assert mails == ["unpaid@example.com"]


def test_limits_and_locks(hotrow: Hotrow, db: Connection) -> None:
    admit_to_checkout(hotrow, "u5")
    with pytest.raises(PermissionError, match="try again"):
        admit_to_checkout(hotrow, "u5")
    db.executescript("INSERT INTO orders VALUES ('a', 7, 1, 'paid'), ('b', 8, 1, 'paid')")
    ship_together(hotrow, db, "b", "a")
    assert export_orders(hotrow, db) == [("a", "shipped"), ("b", "shipped")]


def test_views_are_counted(hotrow: Hotrow, hotrow_server: Server, db: Connection) -> None:
    asyncio.run(count_views(hotrow_server.url, [7, 8, 7]))
    assert hotrow.counter("views").values(7, 8) == {7: 2, 8: 1}


def test_buy_says_what_happened(hotrow_server: Server, db: Connection) -> None:
    def buy(*arguments: str) -> tuple[int, str]:
        command = [sys.executable, str(Path(__file__).with_name("buy.py")), *arguments]
        done = subprocess.run(command, env={**os.environ, "HOTROW_URL": hotrow_server.url}, capture_output=True)
        return done.returncode, (done.stdout + done.stderr).decode().strip()

    assert buy("order-81", "7", "60") == (0, "confirmed")
    assert buy("order-82", "7", "60") == (0, "only 40 left")
    status, message = buy("order-81", "8")
    assert status == 1 and message.startswith("id_reused")
