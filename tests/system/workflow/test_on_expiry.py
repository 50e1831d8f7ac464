"""An unpaid order cancels itself in the commit that returns its stock, in every pool (promises W1 and S6)."""

import pytest
from harness import concurrently, eventually
from harness.metrics import Metrics
from harness.shop import PRODUCTS, Pool, create_products, outbox

POOLS = ("products", "coupons", "points")
UNITS = 1000
LONG_MS = 600_000

STOCK = f"""
{PRODUCTS}
[stock.coupons]
table = "coupon"
key = "code"
on_hand = "on_hand"
held = "held"

[stock.points]
table = "wallet"
key = "id"
remaining = "balance"
"""

# Each stock step names another pool.
WORKFLOW = """
[workflows.orders]
table = "orders"
key = "id"
column = "status"
where = "archived = 0"
actions.pay = { from = "unpaid", to = "paid", stock = { pool = "coupons", action = "confirm" } }
actions.cancel = { from = ["unpaid", "paid"], to = "cancelled", stock = { pool = "points", action = "release" } }

[workflows.orders.actions.expire]
from = "unpaid"
to = "cancelled"
where = "on_account = 0"
set = { cancelled_by = ":actor", reason = "timeout" }
on_expiry = true
"""
RELEASE_STEP = 'stock = { pool = "products", action = "release" }\n'


class Checkout:
    """Order n takes 2 units of one product, a coupon, and 30 points from wallet n."""

    def __init__(self, instance):
        self.instance = instance

    def hold(self, number, hold_ms=LONG_MS, id=None):
        items = [
            {"pool": "products", "key": 1, "quantity": 2},
            {"pool": "coupons", "key": "WELCOME"},
            {"pool": "points", "key": number, "quantity": 30},
        ]
        order = {"id": id or str(number), "items": items, "hold_ms": hold_ms}
        return self.instance.post("/v1/stock/reserve", order).ok()

    def let_expire(self, *ids):
        for id in ids:
            self.instance.post("/v1/stock/extend", {"id": str(id), "hold_ms": 1}).ok()

    def apply(self, key, action, **fields):
        return self.instance.post("/v1/workflows/orders/apply", {"key": key, "action": action, **fields})

    def transitions(self, key):
        steps = self.instance.get("/v1/workflows/orders/history", key=key).ok()["transitions"]
        return [(step["action"], step["from"], step["to"], step["actor"]) for step in steps]

    def states(self, id):
        return {Pool(self.instance, pool).state(str(id)) for pool in POOLS}

    def is_expiry_failing(self):
        return any(sample.value for sample in Metrics(self.instance).all("hotrow_background_failing", task="expiry"))


@pytest.fixture
def serve(hotrow, db):
    def start(more="", **options):
        return Checkout(hotrow.serve(db.config + STOCK + WORKFLOW + RELEASE_STEP + more, **options))

    return start


def create_tables(db, orders):
    """Orders and wallets 0 to `orders` - 1. A constraint forbids cancelling a disputed order."""
    create_products(db, {1: 2 * UNITS})
    db.execute("CREATE TABLE coupon (code VARCHAR(20) PRIMARY KEY, on_hand INT, held INT)")
    db.insert("coupon", [("WELCOME", UNITS, 0)])
    db.execute("CREATE TABLE wallet (id BIGINT PRIMARY KEY, balance INT)")
    db.insert("wallet", [(number, 100) for number in range(orders)])
    db.execute(
        "CREATE TABLE orders (id BIGINT PRIMARY KEY, status VARCHAR(10), cancelled_by VARCHAR(20), reason VARCHAR(20),"
        " archived INT DEFAULT 0, on_account INT DEFAULT 0, disputed INT DEFAULT 0,"
        " CHECK (disputed = 0 OR status <> 'cancelled'))"
    )
    db.insert("orders (id, status, cancelled_by)", [(number, "unpaid", "nobody") for number in range(orders)])


def has_stock_for(db, *, held=(), sold=()):
    """Asserts that exactly these orders have units, in all three tables."""
    taken = {*held, *sold}
    assert dict(db.query("SELECT id, balance FROM wallet WHERE balance <> 100")) == dict.fromkeys(taken, 70)
    assert db.value("SELECT stock FROM product") == 2 * (UNITS - len(taken))
    assert db.query("SELECT on_hand, held FROM coupon") == [(UNITS - len(sold), len(held))]
    return True


def statuses(db):
    return db.column("SELECT status FROM orders ORDER BY id")


def lives(db):
    """The states that the events of each id announce, which must be the same in every pool."""
    by_pool = [{} for _ in POOLS]
    for pool, found in zip(POOLS, by_pool):
        for event in outbox(db, f"stock/{pool}"):
            found.setdefault(event["subject"], []).append(event["type"].removeprefix("reservation."))
    assert by_pool[0] == by_pool[1] == by_pool[2]
    return by_pool[0]


def test_an_expired_hold_cancels_its_order_and_returns_the_stock_of_every_pool(serve, db):
    create_tables(db, 2)
    shop = serve()
    shop.hold(1)
    shop.hold(0, hold_ms=1)
    eventually(lambda: statuses(db) == ["cancelled", "unpaid"])

    assert has_stock_for(db, held=[1])
    assert db.query("SELECT cancelled_by, reason FROM orders ORDER BY id") == [(None, "timeout"), ("nobody", None)]
    assert shop.transitions(0) == [("expire", "unpaid", "cancelled", None)]
    assert shop.states(0) == {"expired"}
    assert lives(db) == {"0": ["held", "expired"], "1": ["held"]}
    (event,) = outbox(db, "workflows/orders")
    assert (event["type"], event["subject"]) == ("workflow.applied", "0")
    expected = {"key": 0, "action": "expire", "from": "unpaid", "to": "cancelled", "actor": None}
    assert expected.items() <= event["data"].items()


@pytest.mark.parametrize("point, committed", [("stock.before_commit", False), ("stock.after_commit", True)])
def test_a_crash_keeps_the_cancellation_and_the_stock_together(serve, hotrow, db, point, committed):
    create_tables(db, 1)
    first = serve()
    first.hold(0)
    assert first.instance.stop() == 0
    db.execute("UPDATE hotrow_reservation SET time_ms = time_ms - ?", LONG_MS)
    config = db.config + STOCK + WORKFLOW + RELEASE_STEP
    hotrow.start("serve", "--listen", "127.0.0.1:0", config=config, env={"HOTROW_CRASH_AT": point}).wait_for_crash()

    assert statuses(db) == ["cancelled" if committed else "unpaid"]
    assert has_stock_for(db, held=[] if committed else [0])
    assert len(outbox(db, "workflows/orders")) == committed
    shop = serve()
    eventually(lambda: statuses(db) == ["cancelled"])
    assert has_stock_for(db)
    assert (len(shop.transitions(0)), lives(db)) == (1, {"0": ["held", "expired"]})


def test_a_hold_expires_alone_if_the_action_does_not_apply_to_a_row(serve, db):
    create_tables(db, 6)
    db.execute("DELETE FROM orders WHERE id = 0")
    db.execute("UPDATE orders SET status = 'paid' WHERE id = 1")
    db.execute("UPDATE orders SET on_account = 1 WHERE id = 2")
    db.execute("UPDATE orders SET archived = 1 WHERE id = 3")
    db.execute("UPDATE orders SET status = NULL WHERE id = 4")
    before = db.query("SELECT * FROM orders ORDER BY id")
    shop = serve()
    ids = [*"01234", "not a number"]
    for number, id in enumerate(ids):
        shop.hold(number, hold_ms=1, id=id)

    eventually(lambda: has_stock_for(db))
    assert lives(db) == dict.fromkeys(ids, ["held", "expired"])
    assert db.query("SELECT * FROM orders ORDER BY id") == before
    assert outbox(db, "workflows/orders") == []
    assert "cannot finish" not in shop.instance.log


def test_another_spelling_of_a_key_does_not_cancel_its_row(serve, db):
    create_tables(db, 8)
    shop = serve()
    shop.hold(7)
    for number, id in enumerate(["007", "+7", "7.0", "7 ", "7x"]):
        shop.hold(number, hold_ms=1, id=id)
    eventually(lambda: has_stock_for(db, held=[7]))
    assert statuses(db) == 8 * ["unpaid"]

    shop.let_expire(7)
    eventually(lambda: statuses(db) == 7 * ["unpaid"] + ["cancelled"])


def test_a_hold_outside_the_actions_pool_does_not_cancel_a_row(serve, db):
    create_tables(db, 1)
    Pool(serve().instance, "points").reserve({0: 30}, id="0", hold_ms=1).ok()
    eventually(lambda: has_stock_for(db))
    assert statuses(db) == ["unpaid"]


@pytest.mark.databases("mysql", "postgres")
def test_a_locked_order_row_makes_only_its_own_hold_wait(serve, db):
    create_tables(db, 6)
    shop = serve('[server]\ndeadline = "2s"')
    concurrently(shop.hold, range(6))
    admin = db.transaction()
    admin.execute("UPDATE orders SET reason = 'editing' WHERE id = 0")
    shop.let_expire(0, 1, 2, 3)
    eventually(lambda: statuses(db)[1:4] == 3 * ["cancelled"])
    eventually(shop.is_expiry_failing)

    shop.let_expire(4)
    shop.apply(5, "pay").ok()
    eventually(lambda: statuses(db) == ["unpaid", *4 * ["cancelled"], "paid"])
    assert has_stock_for(db, held=[0], sold=[5])

    admin.commit()
    eventually(lambda: statuses(db)[0] == "cancelled")
    assert has_stock_for(db, sold=[5])
    eventually(lambda: not shop.is_expiry_failing())


def test_a_rejected_action_makes_only_its_own_hold_wait(serve, db):
    create_tables(db, 6)
    db.execute("UPDATE orders SET disputed = 1 WHERE id = 2")
    shop = serve()
    concurrently(lambda number: shop.hold(number, hold_ms=1), range(6))
    shop.instance.wait_for_log('cannot finish the hold "2"')
    eventually(shop.is_expiry_failing)
    eventually(lambda: statuses(db) == [*2 * ["cancelled"], "unpaid", *3 * ["cancelled"]])
    assert has_stock_for(db, held=[2])
    assert lives(db)["2"] == ["held"]

    db.execute("UPDATE orders SET disputed = 0")
    serve()  # the first instance would try again only after a long pause
    eventually(lambda: statuses(db) == 6 * ["cancelled"])
    assert has_stock_for(db)
    assert len(outbox(db, "workflows/orders")) == 6


def test_a_payment_after_expiry_takes_nothing(serve, db):
    create_tables(db, 3)
    db.execute("UPDATE orders SET on_account = 1 WHERE id = 1")
    db.execute("UPDATE orders SET disputed = 1 WHERE id = 2")
    shop = serve()
    concurrently(lambda number: shop.hold(number, hold_ms=1), range(3))
    shop.instance.wait_for_log('cannot finish the hold "2"')
    eventually(lambda: has_stock_for(db, held=[2]))

    lost = shop.apply(0, "pay").problem(409, "wrong_state")
    assert (lost["state"], lost["last"]["action"], lost["last"]["actor"]) == ("cancelled", "expire", None)
    # These rows are still unpaid, and the units of order 2 have not even come back.
    for number in (1, 2):
        assert shop.apply(number, "pay").problem(409, "wrong_state")["state"] == "expired"
    for number in range(3):
        shop.instance.post("/v1/stock/confirm", {"id": str(number)}).problem(409, "wrong_state")
    assert statuses(db) == ["cancelled", "unpaid", "unpaid"]
    assert has_stock_for(db, held=[2])


@pytest.mark.parametrize("route", ["confirm", "release", "points/release"])
def test_a_request_that_finds_a_hold_overdue_does_not_skip_the_action(serve, db, route):
    create_tables(db, 20)
    shop = serve()
    for number in range(20):
        shop.hold(number)
    db.execute("UPDATE hotrow_reservation SET time_ms = time_ms - ?", LONG_MS)
    answers = concurrently(lambda number: shop.instance.post(f"/v1/stock/{route}", {"id": str(number)}), range(20))
    assert {answer.json["state"] for answer in answers} == {"expired"}
    eventually(lambda: has_stock_for(db))
    assert statuses(db) == 20 * ["cancelled"]


def test_a_stock_step_that_names_one_pool_applies_to_the_whole_reservation(serve, db):
    create_tables(db, 2)
    shop = serve()
    concurrently(shop.hold, range(2))
    shop.apply(0, "pay").ok()
    assert shop.states(0) == {"confirmed"} and has_stock_for(db, held=[1], sold=[0])
    shop.apply(1, "cancel").ok()
    assert shop.states(1) == {"released"} and has_stock_for(db, sold=[0])
    shop.apply(0, "cancel").ok()
    assert shop.states(0) == {"released"} and has_stock_for(db)
    assert lives(db) == {"0": ["held", "confirmed", "released"], "1": ["held", "released"]}


@pytest.mark.parametrize("pool, key", [("products", 1), ("coupons", "WELCOME")])
def test_a_stock_step_applies_although_its_pools_last_line_was_removed(serve, db, pool, key):
    create_tables(db, 2)
    shop = serve()
    for number in range(2):
        shop.hold(number)
        removal = {"id": str(number), "change": "c", "items": [{"key": key, "quantity": 0}]}
        shop.instance.post(f"/v1/stock/{pool}/amend", removal).ok()
    shop.apply(0, "pay").ok()
    shop.let_expire(1)
    eventually(lambda: statuses(db) == ["paid", "cancelled"])
    assert (shop.states(0), shop.states(1)) == ({"confirmed"}, {"expired"})
    assert db.column("SELECT balance FROM wallet ORDER BY id") == [70, 100]


@pytest.mark.parametrize("step", ["", RELEASE_STEP.replace("release", "confirm")], ids=["no step", "confirm"])
def test_on_expiry_needs_a_release_step(hotrow, db, step):
    create_tables(db, 1)
    done = hotrow.run("serve", config=db.config + STOCK + WORKFLOW + step)
    assert done.returncode == 1
    assert "workflows.orders.actions.expire.on_expiry" in done.stderr and 'action = "release"' in done.stderr


def test_a_payment_that_races_the_expiry_takes_everything_or_nothing(serve, db):
    count, buyers = 1000, 20
    create_tables(db, count)
    shops = [serve(), serve()]

    def buy_in_turn(first):
        """Each outcome moves the next deadline towards the other outcome, so that it is close on any machine."""
        codes, hold_ms = {}, 20
        for number in range(first, count, buyers):
            shops[number % 2].hold(number, hold_ms)
            codes[number] = shops[1 - number % 2].apply(number, "pay").code
            hold_ms = max(1, hold_ms * 2 // 3) if codes[number] == "ok" else hold_ms * 3 // 2 + 1
        return codes

    codes = {number: code for some in concurrently(buy_in_turn, range(buyers)) for number, code in some.items()}
    assert set(codes.values()) == {"ok", "wrong_state"}
    paid = {number for number, code in codes.items() if code == "ok"}
    eventually(lambda: "unpaid" not in statuses(db))
    assert statuses(db) == ["paid" if number in paid else "cancelled" for number in range(count)]
    assert has_stock_for(db, sold=paid)
    assert lives(db) == {str(number): ["held", "confirmed" if number in paid else "expired"] for number in codes}
    applied = [(event["data"]["key"], event["data"]["action"]) for event in outbox(db, "workflows/orders")]
    assert sorted(applied) == [(number, "pay" if number in paid else "expire") for number in range(count)]
