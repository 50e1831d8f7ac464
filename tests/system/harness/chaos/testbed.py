"""Three instances, each behind its own bad networks, on a private database and Redis."""

import contextlib
import time
from pathlib import Path
from typing import Self

from devkit.servers import Redis, SqlServer, sql_server
from harness.chaos.history import FORBIDDEN, INITIAL_STOCK, POOLS, ROOM_CAPACITY, ROOM_PASS, ROOM_RATE
from harness.chaos.history import PoolTables, Tables
from harness.database import Connection, Database
from harness.program import Hotrow, Instance
from harness.proxy import Proxy
from harness.redis_space import RedisSpace
from harness.shop import PRODUCTS, outbox

INSTANCES = 3

# An order's states are named after what they make of its reservation, and the actions after the states.
_FEATURES = """
[server]
deadline = "2s"

[stock.coupons]
table = "coupon"
key = "id"
on_hand = "on_hand"
held = "held"

[stock.points]
table = "wallet"
key = "id"
remaining = "balance"

[counters.views]
table = "post"
key = "id"
column = "views"
flush_every = "200ms"
create = {}

[counters.likes]
table = "page"
key = "id"
column = "likes"
once_per = "forever"
create = {}

[workflows.orders]
table = "orders"
key = "id"
column = "status"
actions.confirmed = { from = "placed", to = "confirmed", stock = { pool = "products", action = "confirm" } }
actions.released = { from = "placed", to = "released", stock = { pool = "products", action = "release" } }

[workflows.orders.actions.expired]
from = "placed"
to = "expired"
stock = { pool = "products", action = "release" }
on_expiry = true

[jobs.tally]
every = "250ms"
lease = "1s"
history = 10000
sql = "INSERT INTO job_effect (one) VALUES (1)"

[jobs.note]
sql = "INSERT INTO task_effect (id) VALUES (:id)"
lease = "1s"
retries = 1000
backoff = "1ms"

[jobs.remind]
worker = true
lease = "1s"
retries = 1000
backoff = "1ms"
"""

_ROOM = f"""
[rooms.sale]
rate = {ROOM_RATE}
capacity = {ROOM_CAPACITY}
pass = "{ROOM_PASS}s"

[stock.tickets]
table = "ticket"
key = "id"
remaining = "stock"
room = "sale"
"""


def _text(value: str | bytes) -> str:
    return value.decode() if isinstance(value, bytes) else value


class Testbed:
    def __init__(self, folder: Path, db_kind: str, orders: int):
        with contextlib.ExitStack() as stack:
            self.db_server: SqlServer | None = None
            if db_kind == "sqlite":
                self.db = stack.enter_context(Database.sqlite(folder / "shop.db"))
            else:
                self.db_server = stack.enter_context(sql_server(db_kind))
                self.db = stack.enter_context(Database(self.db_server.url))
            self._create_tables(orders)
            self.redis = stack.enter_context(Redis("--appendonly", "yes", "--appendfsync", "always"))
            space = RedisSpace(self.redis.url, self.redis)
            self.to_redis = [stack.enter_context(Proxy(space)) for _ in range(INSTANCES)]
            self.to_db = [stack.enter_context(Proxy(self.db)) for _ in range(INSTANCES) if self.db_server]
            self._hotrow = stack.enter_context(Hotrow(folder))
            self.instances = [self._start(number) for number in range(INSTANCES)]
            self._stack = stack.pop_all()

    def connect(self) -> Connection:
        return Connection(self.db.url)

    def revive(self, number: int, crash_at: str = "") -> None:
        """Starts another in the place of an instance that has ended. It tries until the stores let it."""
        self.instances[number].close()
        give_up_at = time.monotonic() + 60
        while True:
            try:
                self.instances[number] = self._start(number, crash_at)
                return
            except RuntimeError:
                if time.monotonic() > give_up_at:
                    raise
                time.sleep(0.05)

    def tables(self) -> Tables:
        self.db.reconnect()
        query, column = self.db.query, self.db.column
        pools = {
            "products": self._pool_tables("products", "SELECT id, stock FROM product"),
            "coupons": self._pool_tables("coupons", "SELECT id, on_hand - held FROM coupon"),
            "points": self._pool_tables("points", "SELECT id, balance FROM wallet"),
        }
        pools["products"].sold_outside = self._by_key("SELECT id, COUNT(*) FROM sale GROUP BY id")
        pools["coupons"].held = self._by_key("SELECT id, held FROM coupon")
        return Tables(
            pools=pools,
            orders={key: state for key, state in query("SELECT id, status FROM orders WHERE status <> 'placed'")},
            order_events=outbox(self.db, "workflows/orders"),
            views=self._by_key("SELECT id, views FROM post"),
            likes=self._by_key("SELECT id, likes FROM page"),
            marks={(_text(user), int(key)) for user, key in query("SELECT user_id, row_key FROM hotrow_counter_mark")},
            fenced_writes=[(name, token) for name, token in query("SELECT name, token FROM fenced ORDER BY id")],
            succeeded_ticks=column("SELECT tick_ms FROM hotrow_job_run WHERE state = 'succeeded'"),
            job_effects=self.db.value("SELECT COUNT(*) FROM job_effect"),
            tasks={_text(id): state for id, state in query("SELECT id, state FROM hotrow_task")},
            task_effects=column("SELECT id FROM task_effect"),
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._stack.close()

    def _by_key(self, select: str) -> dict[int, int]:
        return {key: number for key, number in self.db.query(select)}

    def _pool_tables(self, pool: str, select_levels: str) -> PoolTables:
        rows = self.db.query("SELECT id, state FROM hotrow_reservation WHERE pool = ?", pool)
        states = {_text(id): state for id, state in rows}
        return PoolTables(self._by_key(select_levels), states, outbox(self.db, f"stock/{pool}"))

    def _create_tables(self, orders: int) -> None:
        never_sold = f"CHECK (id <> {FORBIDDEN} OR stock >= {INITIAL_STOCK[FORBIDDEN]})"
        self.db.execute(f"CREATE TABLE product (id BIGINT PRIMARY KEY, stock INT, {never_sold})")
        self.db.insert("product", INITIAL_STOCK.items())
        self.db.execute("CREATE TABLE coupon (id BIGINT PRIMARY KEY, on_hand INT, held INT DEFAULT 0)")
        self.db.insert("coupon (id, on_hand)", POOLS["coupons"].items())
        self.db.execute("CREATE TABLE wallet (id BIGINT PRIMARY KEY, balance INT)")
        self.db.insert("wallet", POOLS["points"].items())
        self.db.execute("CREATE TABLE ticket (id BIGINT PRIMARY KEY, stock INT)")
        self.db.insert("ticket", [(1, 1_000_000)])
        self.db.execute("CREATE TABLE sale (id BIGINT)")
        self.db.execute("CREATE TABLE post (id BIGINT PRIMARY KEY, views BIGINT)")
        self.db.execute("CREATE TABLE page (id BIGINT PRIMARY KEY, likes BIGINT)")
        self.db.execute("CREATE TABLE orders (id BIGINT PRIMARY KEY, status VARCHAR(10))")
        self.db.execute(f"CREATE TABLE fenced (id {self.db.serial_key}, name VARCHAR(10), token BIGINT)")
        self.db.execute("CREATE TABLE job_effect (one INT)")
        self.db.execute("CREATE TABLE task_effect (id VARCHAR(20))")
        self.db.insert("orders", [(key, "placed") for key in range(orders)])

    def _start(self, number: int, crash_at: str = "") -> Instance:
        database = self.to_db[number].config if self.to_db else self.db.config
        gate = f"gate = {'true' if number else 'false'}\n"
        config = database + self.to_redis[number].config + PRODUCTS + gate + _FEATURES + _ROOM
        env = {"HOTROW_CRASH_AT": crash_at} if crash_at else {}
        instance = self._hotrow.start("serve", "--listen", "127.0.0.1:0", config=config, env=env)
        try:
            return instance.wait_until_listening()
        except RuntimeError:
            assert instance.wait() in (1, -9), instance.log  # a store is away, or it has reached its crash point
            raise
