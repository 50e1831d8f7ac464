"""The rental service. It keeps a ledger, and drops the messages that a crash has repeated."""

import json
import sqlite3
from datetime import date
from pathlib import Path

from confluent_kafka import Consumer

SCHEMA = """
CREATE TABLE IF NOT EXISTS rental (
  order_id, book, owner, price, quantity, renter, starts, ends, payment_method, status
);
CREATE TABLE IF NOT EXISTS refusal (order_id, renter, reason);
CREATE TABLE IF NOT EXISTS seen (subject PRIMARY KEY, event, line);
"""
RENTAL = """
INSERT INTO rental VALUES (
  :orderId, :bookName, :owner, :price, :quantity, :renter, :startDate, :endDate, :paymentMethod, :rentalStatus
)"""
RETURN = "UPDATE rental SET status = :rentalStatus WHERE order_id = :orderId AND book = :bookName"
# It changes a row only for a message that is past its subject's last.
SEEN = """
INSERT INTO seen VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET event = excluded.event, line = excluded.line
WHERE (excluded.event, excluded.line) > (event, line)"""


class Ledger:
    def __init__(self, brokers: str, file: Path):
        self.database = sqlite3.connect(file)
        self.database.executescript(SCHEMA)
        settings = {"group.id": "ledger", "auto.offset.reset": "earliest", "enable.auto.offset.store": False}
        self._consumer = Consumer(settings | {"bootstrap.servers": brokers})
        self._consumer.subscribe(["rentals", "refusals"])

    def poll(self) -> None:
        message = self._consumer.poll(0.2)
        if message is None or message.error():
            return
        self.record(message.topic(), message.key(), dict(message.headers()), message.value())
        self._consumer.store_offsets(message)

    def record(self, topic: str, key: bytes, headers: dict[str, bytes], value: bytes) -> None:
        """The row and the mark that it has been seen commit together."""
        place = int(headers["hotrow-id"]), int(headers.get("hotrow-line", 0))
        body = json.loads(value)
        with self.database:
            if self.database.execute(SEEN, (key, *place)).rowcount == 0:
                return
            if topic == "refusals":
                self.database.execute("INSERT INTO refusal VALUES (:id, :user, :code)", body["data"])
            elif body["rentalStatus"] == "RETURNED":
                self.database.execute(RETURN, body)
            else:
                dates = {name: date(*body[name]).isoformat() for name in ("startDate", "endDate")}
                self.database.execute(RENTAL, body | dates)

    def rentals(self, status: str) -> int:
        return int(self.database.execute("SELECT COUNT(*) FROM rental WHERE status = ?", (status,)).fetchone()[0])

    def refused_orders(self) -> list[str]:
        return [order_id for (order_id,) in self.database.execute("SELECT order_id FROM refusal")]

    def close(self) -> None:
        self._consumer.close()
        self.database.close()
