"""A rate limit, a semaphore and a multi-lock."""

from datetime import timedelta
from sqlite3 import Connection

from hotrow import Hotrow


def admit_to_checkout(shop: Hotrow, user: str) -> None:
    allowance = shop.limit("checkout").take(user)
    if not allowance:
        raise PermissionError(f"try again in {allowance.retry_after}")


def export_orders(shop: Hotrow, db: Connection) -> list[tuple[str, str]]:
    with shop.lock("exports", permits=3, wait=timedelta(minutes=1)):
        return db.execute("SELECT id, status FROM orders ORDER BY id").fetchall()


def ship_together(shop: Hotrow, db: Connection, first: str, second: str) -> None:
    with shop.lock_all([f"order:{first}", f"order:{second}"], wait=timedelta(seconds=1)) as lease, db:
        lease.fence(db)
        db.execute("UPDATE orders SET status = 'shipped' WHERE id IN (?, ?)", (first, second))
