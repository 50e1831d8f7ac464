"""A checkout on the tables of examples/shop, with the blocking client and the application's own connection."""

from datetime import timedelta
from sqlite3 import Connection

from hotrow import Event, Hotrow


def begin_checkout(shop: Hotrow, order_id: str, product: int, quantity: int) -> None:
    shop.pool("products").reserve(order_id, {product: quantity}, hold=timedelta(minutes=10))


def pay(shop: Hotrow, db: Connection, order_id: str) -> None:
    (line,) = shop.pool("products").reservation(order_id).items
    with db:  # This commits, or rolls back after an exception such as NotClaimed.
        shop.pool("products").claim(db, order_id)
        db.execute("INSERT INTO orders VALUES (?, ?, ?, 'paid')", (order_id, line.key, line.quantity))


def ship(shop: Hotrow, db: Connection, order_id: str) -> None:
    with shop.lock(f"order:{order_id}", wait=timedelta(seconds=1)) as lease, db:
        lease.fence(db)
        db.execute("UPDATE orders SET status = 'shipped' WHERE id = ?", (order_id,))


def record_abandoned_carts(shop: Hotrow, db: Connection, follow: bool = True) -> None:
    def record(event: Event) -> None:
        if event.type == "reservation.expired":
            (line,) = event.reservation.items
            db.execute("INSERT INTO orders VALUES (?, ?, ?, 'abandoned')", (event.subject, line.key, line.quantity))

    shop.pool("products").consume(db, "abandoned-carts", record, follow=follow)
