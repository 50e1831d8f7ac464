"""Promise S6: a reservation over several pools is taken, confirmed, claimed, released and expired as a whole."""

import threading

import pytest
from harness import concurrently, eventually, in_background
from harness.shop import (
    CHECKOUT,
    HOUR_MS,
    PRODUCTS,
    Pool,
    Stock,
    claim,
    codes,
    create_checkout,
    create_products,
    event_types,
    in_one_batch,
    outbox,
    quantities,
    stock_levels,
)

PATIENT = '[server]\ndeadline = "60s"\n'
POOLS = ["products", "coupons", "points"]
CART = {"products": {1: 2}, "coupons": {"WELCOME": 1}, "points": {"kim": 300}}

# What counts() gives for each state of CART.
FREE = {"stock": 10, "issued": 0, "uses": 0, "balance": 1000, "frozen": 0}
HELD = {"stock": 8, "issued": 1, "uses": 0, "balance": 1000, "frozen": 300}
SOLD = {"stock": 8, "issued": 1, "uses": 1, "balance": 700, "frozen": 0}


def counts(db):
    (row,) = db.query(
        "SELECT stock, issued, (SELECT COUNT(*) FROM coupon_use), balance, frozen FROM product, coupon, wallet "
        "WHERE product.id = 1 AND wallet.user_id = 'kim'"
    )
    return dict(zip(FREE, row))


def hold(stock, id):
    return stock.reserve(CART, id=id, user="kim", hold_ms=HOUR_MS).ok()


def routes(stock):
    return [stock, *(Pool(stock.instance, name) for name in POOLS)]


def states(stock, id):
    return {route.state(id) for route in routes(stock)}


@pytest.fixture
def stock(hotrow, db):
    create_checkout(db)
    return Stock(hotrow.serve(PATIENT + db.config + CHECKOUT))


def test_an_order_takes_from_all_its_pools_or_none(stock, db):
    short = stock.reserve(CART | {"products": {1: 11, 2: 1}, "points": {"kim": 1001}}, user="kim")
    assert short.problem(409, "sold_out")["items"] == [
        {"pool": "products", "key": 1, "requested": 11, "available": 10},
        {"pool": "points", "key": "kim", "requested": 1001, "available": 1000},
    ]
    unknown = stock.reserve(CART | {"products": {1: 1, 9: 1}, "points": {"park": 1}}, user="kim")
    assert unknown.problem(404, "unknown_key")["keys"] == [
        {"pool": "products", "key": 9},
        {"pool": "points", "key": "park"},
    ]
    greedy = stock.reserve(CART | {"coupons": {"WELCOME": 2}}, user="kim")
    assert greedy.problem(409, "limit_reached")["keys"] == [{"pool": "coupons", "key": "WELCOME"}]
    assert counts(db) == FREE

    taken = stock.reserve(CART, id="a", user="kim", data={"note": 1}).ok()
    assert (taken["state"], quantities(taken)) == ("confirmed", CART)
    assert [line["pool"] for line in taken["items"]] == POOLS
    assert stock.reservation("a").ok() == taken
    for name in POOLS:
        own = Pool(stock.instance, name).reservation("a").ok()
        assert (quantities(own), own | {"items": []}) == (CART[name], taken | {"items": []})
        assert outbox(db, f"stock/{name}") == [{"type": "reservation.confirmed", "subject": "a", "data": own}]

    reordered = dict(reversed(CART.items()))
    assert stock.reserve(reordered, id="a", user="kim", data={"note": 1}).ok() == taken | {"replayed": True}
    for other in CART | {"points": {"kim": 301}}, {"products": {1: 2}}:
        stock.reserve(other, id="a", user="kim", data={"note": 1}).problem(422, "id_reused")
    Pool(stock.instance).reserve({1: 2}, id="a", user="kim", data={"note": 1}).problem(422, "id_reused")
    assert counts(db) == SOLD


def test_bad_requests_without_a_pool_change_nothing(stock, db):
    def detail(route, items, status=400, code="invalid_request"):
        return stock.instance.post(f"/v1/stock/{route}", {"id": "a", "items": items}).problem(status, code)["detail"]

    good = {"pool": "products", "key": 1}
    assert 'did you mean "points"' in detail("reserve", [good, {"pool": "pionts", "key": "kim"}], 404, "not_found")
    assert "items[1].pool is required" in detail("reserve", [good, {"key": 1}])
    assert "items[1].pool" in detail("reserve", [good, {"pool": 7, "key": 1}])
    assert "items[1].key" in detail("reserve", [good, {"pool": "products", "key": "one"}])
    assert "user is required" in detail("reserve", [good, {"pool": "coupons", "key": "WELCOME"}])
    assert "items[1].pool must be products" in detail("products/reserve", [good, {"pool": "points", "key": "kim"}])
    assert "items" in detail("reserve", [])
    for unknown in stock.reservation("a"), stock.confirm("a"), stock.extend("a", 1000):
        unknown.problem(404, "not_found")
    assert counts(db) == FREE
    assert db.value("SELECT COUNT(*) FROM hotrow_reservation") == 0


def test_each_route_extends_confirms_and_releases_the_whole(stock, db):
    for id, route in zip("abcd", routes(stock)):
        first = hold(stock, id)
        assert counts(db) == HELD
        expires_at = route.extend(id, 2 * HOUR_MS).ok()["expires_at"]
        assert expires_at > first["expires_at"]
        assert {each.reservation(id).ok()["expires_at"] for each in routes(stock)} == {expires_at}
        assert not route.confirm(id).ok()["replayed"]
        assert all(each.confirm(id).ok()["replayed"] for each in routes(stock))
        assert counts(db) == SOLD
        assert route.release(id, expect="held").problem(409, "wrong_state")["state"] == "confirmed"
        assert not route.release(id, expect="confirmed").ok()["replayed"]
        assert (states(stock, id), counts(db)) == ({"released"}, FREE)
        assert quantities(stock.release(id).ok()) == CART
    for name in POOLS:
        assert event_types(db, name) == ["held", "confirmed", "released"] * 4


def test_a_hold_expires_as_a_whole_and_a_late_payment_takes_nothing(stock, db):
    hold(stock, "a")
    Pool(stock.instance, "points").extend("a", 1).ok()
    eventually(lambda: counts(db) != HELD)
    assert counts(db) == FREE
    for route in routes(stock):
        assert route.confirm("a").problem(409, "wrong_state")["state"] == "expired"
    assert not any(claim(db, name, "a") for name in POOLS)
    stock.reserve(CART, id="a", user="kim", hold_ms=HOUR_MS).problem(409, "wrong_state")
    assert quantities(stock.reservation("a").ok()) == CART
    assert [event_types(db, name) for name in POOLS] == [["held", "expired"]] * 3
    hold(stock, "b")  # the coupon's allowance is back


def test_a_claim_through_any_pool_confirms_the_whole(stock, db):
    for name in POOLS:
        hold(stock, name)
        with db.transaction() as abandoned:
            assert claim(abandoned, name, name)
        assert states(stock, name) == {"held"}
        assert claim(db, name, name)
        assert states(stock, name) == {"confirmed"}
        eventually(lambda: counts(db) != HELD)
        assert counts(db) == SOLD
        assert stock.release(name, expect="confirmed").ok()["confirmed_at"]
    assert [event_types(db, name) for name in POOLS] == [["held", "confirmed", "released"] * 3] * 3


@pytest.mark.databases("mysql", "postgres")
def test_an_open_claim_keeps_the_other_pools_from_ending_the_hold(stock, db):
    hold(stock, "a")
    payment = db.transaction()
    assert claim(payment, "coupons", "a")
    cancel = in_background(lambda: Pool(stock.instance).release("a", expect="held"))
    for _ in range(10):
        Pool(stock.instance).reserve({2: 1}).ok()
    assert not cancel.done()
    payment.commit()
    assert cancel.result().problem(409, "wrong_state")["state"] == "confirmed"
    eventually(lambda: counts(db) == SOLD)


@pytest.fixture
def unrecordable(hotrow, db):
    """An instance with the hold "a", whose coupon's record collides with the only row of coupon_use."""
    create_checkout(db)
    db.execute("CREATE UNIQUE INDEX one_use ON coupon_use (code, user_id)")
    stock = Stock(hotrow.serve(db.config + CHECKOUT))
    hold(stock, "a")
    db.insert("coupon_use (code, user_id, order_id)", [("WELCOME", "kim", "by hand")])
    return stock


def test_a_claimed_hold_stays_taken_until_its_record_is_accepted(unrecordable, db):
    stock = unrecordable
    Pool(stock.instance).confirm("a").problem(422, "rejected")
    assert (states(stock, "a"), counts(db)) == ({"held"}, HELD | {"uses": 1})

    assert claim(db, "points", "a")
    db.execute("UPDATE hotrow_reservation SET time_ms = 0")
    stock.instance.wait_for_log('cannot finish the hold "a"')
    assert (states(stock, "a"), counts(db)) == ({"confirmed"}, HELD | {"uses": 1})
    stock.reserve({"products": {2: 1}, "coupons": {"WELCOME": 1}}, user="lee").ok()

    db.execute("DELETE FROM coupon_use WHERE user_id = 'kim'")
    eventually(lambda: counts(db) == SOLD | {"issued": 2, "uses": 2})
    assert event_types(db, "points") == ["held", "confirmed"]


def test_a_claimed_hold_whose_record_is_rejected_answers_as_a_sale(unrecordable, db):
    stock = unrecordable
    assert claim(db, "coupons", "a")
    answers = [stock.confirm("a"), stock.extend("a", 1), stock.release("a", expect="held"), stock.amend("a", CART)]
    assert [(answer.code, answer.json.get("state")) for answer in answers] == [
        ("ok", "confirmed"),
        *[("wrong_state", "confirmed")] * 3,
    ]


def test_a_claimed_hold_whose_record_is_rejected_can_be_refunded(unrecordable, db):
    assert claim(db, "coupons", "a")
    assert unrecordable.release("a", expect="confirmed").ok()["state"] == "released"
    assert counts(db) == FREE | {"uses": 1}


def test_a_pool_whose_last_line_is_removed_still_reaches_the_whole(stock, db):
    coupons = Pool(stock.instance, "coupons")
    for id, pay in ("a", lambda: coupons.confirm("a").ok()), ("b", lambda: claim(db, "coupons", "b")):
        hold(stock, id)
        emptied = coupons.amend(id, {"WELCOME": 0}).ok()
        assert (emptied["state"], emptied["items"]) == ("held", [])
        assert coupons.extend(id, HOUR_MS).ok()["state"] == "held"
        assert pay()
        eventually(lambda: counts(db) == SOLD | {"issued": 0, "uses": 0})
        coupons.release(id).ok()
        assert (states(stock, id), counts(db)) == ({"released"}, FREE)
    assert event_types(db, "coupons") == ["held", "amended", "confirmed", "released"] * 2
    assert event_types(db, "points") == ["held", "confirmed", "released"] * 2


def test_a_reservation_of_one_pool_grows_into_others(stock, db):
    products = Pool(stock.instance)
    products.reserve({1: 2}, id="a", user="kim", hold_ms=HOUR_MS).ok()
    Pool(stock.instance, "points").amend("a", {"kim": 300}).problem(404, "not_found")
    grown = stock.amend("a", {"coupons": {"WELCOME": 1}, "points": {"kim": 300}}, change="pay with").ok()
    assert quantities(grown) == CART and counts(db) == HELD
    assert products.reservation("a").ok()["changes"] == []
    assert products.reserve({1: 2}, id="a", user="kim", hold_ms=HOUR_MS).ok()["replayed"]
    stock.reserve({"coupons": {"WELCOME": 1}}, user="kim").problem(409, "limit_reached")
    assert claim(db, "products", "a")
    eventually(lambda: counts(db) == SOLD)

    refunded = stock.release_some("a", {"products": {1: 1}, "points": {"kim": 100}}).ok()
    assert quantities(refunded["changes"][1]) == {"products": {1: -1}, "points": {"kim": -100}}
    too_much = stock.release_some("a", {"products": {1: 1}, "points": {"kim": 201}})
    assert too_much.problem(409, "wrong_state")["keys"] == [{"pool": "points", "key": "kim"}]
    assert products.release_some("a", {1: 1}).ok()["state"] == "confirmed"
    assert stock.release_some("a", {"coupons": {"WELCOME": 1}, "points": {"kim": 200}}).ok()["state"] == "released"
    assert counts(db) == FREE
    assert [event_types(db, name)[-1] for name in POOLS] == ["released"] * 3

    products.reserve({1: 1}, id="nobody's", hold_ms=HOUR_MS).ok()
    stock.amend("nobody's", {"coupons": {"WELCOME": 1}}).problem(400, "invalid_request")


def test_unrelated_reservations_with_one_id_are_reached_only_through_their_pools(stock, db):
    products, points = Pool(stock.instance), Pool(stock.instance, "points")
    products.reserve({1: 2}, id="a", hold_ms=HOUR_MS).ok()
    assert quantities(stock.reservation("a").ok()) == {"products": {1: 2}}
    stock.reserve({"points": {"kim": 300}}, id="a").problem(422, "id_reused")
    points.reserve({"kim": 300}, id="a", hold_ms=HOUR_MS).ok()
    for answer in [
        stock.reservation("a"),
        stock.reserve({"products": {1: 2}}, id="a", hold_ms=HOUR_MS),
        stock.confirm("a"),
        stock.extend("a", 1),
        stock.amend("a", {"products": {1: 1}}),
        stock.release_some("a", {"products": {1: 1}}),
        stock.release("a"),
    ]:
        answer.problem(422, "id_reused")
    products.confirm("a").ok()
    assert points.state("a") == "held"

    stock.reserve({"products": {2: 1}, "coupons": {"WELCOME": 1}}, id="b", user="lee", hold_ms=HOUR_MS).ok()
    points.reserve({"lee": 1}, id="b", hold_ms=HOUR_MS).ok()
    products.release("b").ok()
    assert (Pool(stock.instance, "coupons").state("b"), points.state("b")) == ("released", "held")

    points.restock({"lee": 1}, id="c").ok()
    stock.reserve({"products": {3: 1}, "points": {"lee": 1}}, id="c").problem(422, "id_reused")
    stock.reserve({"products": {3: 1}}, id="c", hold_ms=HOUR_MS).ok()
    stock.amend("c", {"points": {"lee": 1}}).problem(422, "id_reused")
    assert stock_levels(db) == {1: 8, 2: 10, 3: 9}


def test_releasing_an_unknown_id_blocks_a_late_reserve_in_every_pool(stock, db):
    stock.release("late", expect="confirmed").problem(404, "not_found")
    stock.release_some("late", {"products": {1: 1}}).problem(404, "not_found")
    stock.reservation("late").problem(404, "not_found")
    released = stock.release("late").ok()
    assert (released["state"], released["items"], released["replayed"]) == ("released", [], False)
    assert stock.release("late").ok()["replayed"]

    Pool(stock.instance, "points").release("later").ok()
    stock.reserve(CART, id="later", user="kim").problem(409, "wrong_state")
    stock.release("later").ok()
    for id in "late", "later":
        for route, items in zip(routes(stock), [CART, *CART.values()]):
            assert route.reserve(items, id=id, user="kim").problem(409, "wrong_state")["state"] == "released"
    assert counts(db) == FREE


def test_a_workflow_step_that_names_one_pool_moves_the_whole(hotrow, db):
    create_checkout(db)
    db.execute("CREATE TABLE orders (id BIGINT PRIMARY KEY, status VARCHAR(20))")
    db.insert("orders", [(1, "unpaid")])
    workflow = """
        [workflows.orders]
        table = "orders"
        key = "id"
        column = "status"
        actions.pay = { from = ["unpaid"], to = "paid", stock = { pool = "products", action = "confirm" } }
        actions.refund = { from = ["paid"], to = "refunded", stock = { pool = "points", action = "release" } }
    """
    stock = Stock(hotrow.serve(db.config + CHECKOUT + workflow))
    hold(stock, "1")
    for action, expected in ("pay", SOLD), ("refund", FREE):
        stock.instance.post("/v1/workflows/orders/apply", {"key": 1, "action": action}).ok()
        assert counts(db) == expected
    assert [event_types(db, name) for name in POOLS] == [["held", "confirmed", "released"]] * 3


def test_orders_in_one_batch_see_each_other_in_every_pool(stock, db):
    orders = [lambda n=n: stock.reserve(CART | {"points": {"lee": 300}}, user=f"u{n % 6}") for n in range(12)]
    assert codes(in_one_batch(db, stock.instance, orders))["ok"] == 3
    assert counts(db) == FREE | {"stock": 4, "issued": 3, "uses": 3}
    assert db.value("SELECT COUNT(DISTINCT user_id) FROM coupon_use") == 3


def test_an_order_that_one_pool_rejects_spoils_no_other(hotrow, db):
    create_checkout(db)
    db.execute("CREATE UNIQUE INDEX one_use ON coupon_use (code)")
    stock = Stock(hotrow.serve(db.config + CHECKOUT))
    without_coupon = {"products": {1: 1}, "points": {"kim": 10}}
    orders = [lambda n=n: stock.reserve(CART if n % 2 else without_coupon, user=f"u{n}") for n in range(6)]
    assert codes(in_one_batch(db, stock.instance, orders)) == {"ok": 4, "rejected": 2}
    assert counts(db) == SOLD | {"stock": 5, "balance": 670}
    assert [len(event_types(db, name)) for name in POOLS] == [4, 1, 4]


def test_the_calls_of_one_checkout_may_share_a_batch(stock, db):
    hold(stock, "a")
    calls = [
        lambda: stock.amend("a", {"products": {2: 3}}, change="more"),
        lambda: stock.amend("a", {"products": {2: 3}}, change="more"),
        lambda: stock.confirm("a"),
        lambda: stock.release_some("a", {"coupons": {"WELCOME": 1}}),
        lambda: stock.release_some("a", {"points": {"kim": 100}}),
        lambda: stock.reserve({"products": {3: 2}, "coupons": {"WELCOME": 1}}, id="b", user="lee"),
        lambda: stock.release("b"),
    ]
    answers = in_one_batch(db, stock.instance, calls)
    assert codes([*answers[2:5], answers[6]]) == {"ok": 4}
    added = {2: 3} if "ok" in codes(answers[:2]) else {}
    assert quantities(stock.reservation("a").ok()) == {"products": {1: 2} | added, "points": {"kim": 200}}
    assert counts(db) == FREE | {"stock": 8, "balance": 800}
    assert stock_levels(db) == {1: 8, 2: 7 if added else 10, 3: 10}


def test_a_gate_knows_the_orders_that_span_pools(hotrow, db, redis):
    create_checkout(db)
    stock = Stock(hotrow.serve(db.config + redis.config + CHECKOUT + "gate = true"))
    products = Pool(stock.instance)
    stock.reserve(CART | {"products": {1: 10}}, id="a", user="kim").ok()
    products.reserve({1: 1}).problem(409, "sold_out")
    products.reserve({1: 10}, id="a", user="kim").problem(422, "id_reused")
    stock.release_some("a", {"products": {1: 1}}).ok()
    products.reserve({1: 1}).ok()
    products.adjust(count={1: 1}).ok()
    products.reserve({1: 1}).ok()
    assert stock_levels(db)[1] == 0


def test_rival_calls_through_different_pools_and_instances_agree(stock, hotrow, db):
    other = hotrow.serve(PATIENT + db.config + CHECKOUT)
    ids = [str(n) for n in range(10)]
    for id in ids:
        stock.reserve({"products": {1: 1}, "points": {"kim": 10}}, id=id, hold_ms=HOUR_MS).ok()
    rivals = [
        Pool(stock.instance).confirm,
        lambda id: Pool(other, "points").release(id, expect="held"),
        lambda id: Stock(other).amend(id, {"points": {"kim": 20}}),
    ]
    answers = concurrently(lambda call: call[0](call[1]), [(rival, id) for id in ids for rival in rivals])
    assert set(codes(answers)) == {"ok", "wrong_state"}
    paid = [quantities(order) for id in ids if (order := stock.reservation(id).ok())["state"] == "confirmed"]
    assert (codes(answers[0::3])["ok"], codes(answers[1::3])["ok"]) == (len(paid), 10 - len(paid))
    spent = sum(order["points"]["kim"] for order in paid)
    assert counts(db) == FREE | {"stock": 10 - len(paid), "balance": 1000 - spent}


@pytest.mark.databases("mysql", "postgres")
@pytest.mark.parametrize("locked", ["row", "table"])
def test_a_lock_in_one_pool_delays_only_the_orders_that_need_it(stock, db, locked):
    products, others = Pool(stock.instance), {"products": {1: 1}, "coupons": {"WELCOME": 1}}
    stock.reserve({"products": {2: 1}, "points": {"kim": 1}}, id="paying", hold_ms=HOUR_MS).ok()
    admin = db.transaction()
    lock_table = "LOCK TABLES wallet WRITE" if db.kind == "mysql" else "LOCK TABLE wallet"
    admin.execute(lock_table if locked == "table" else "UPDATE wallet SET balance = balance WHERE user_id = 'kim'")
    waiting = [
        in_background(lambda: stock.reserve({"products": {1: 1}, "points": {"kim": 1}})),
        in_background(lambda: products.confirm("paying")),
    ]
    for n in range(4):
        stock.reserve(others, user=f"u{n}").ok()
        products.reserve({1: 1, 2: 1}).ok()
    assert not any(call.done() for call in waiting)
    admin.close()
    assert codes(call.result() for call in waiting) == {"ok": 2}
    assert counts(db) == {"stock": 1, "issued": 4, "uses": 4, "balance": 998, "frozen": 0}


@pytest.mark.databases("mysql", "postgres")
def test_an_order_gets_through_though_its_pools_are_never_free_at_once(stock, db):
    """Promise S7."""
    stop, started = threading.Event(), threading.Barrier(3)

    def keep_writing(statement):
        with db.connect() as writer:
            started.wait()
            while not stop.is_set():
                writer.begin()
                writer.execute(statement)
                writer.query("SELECT SLEEP(0.03)" if db.kind == "mysql" else "SELECT pg_sleep(0.03)")
                writer.commit()

    statements = ["UPDATE product SET stock = stock WHERE id = 1", "UPDATE wallet SET balance = balance"]
    writers = in_background(lambda: concurrently(keep_writing, statements))
    try:
        started.wait()
        hold(stock, "a")
        Pool(stock.instance).confirm("a").ok()
        stock.release_some("a", {"products": {1: 1}, "points": {"kim": 100}}).ok()
    finally:
        stop.set()
    writers.result()
    assert counts(db) == SOLD | {"stock": 9, "balance": 800}


@pytest.mark.databases("mysql", "postgres")
def test_an_overdue_hold_with_a_locked_row_is_expired_in_every_pool(stock, db):
    hold(stock, "a")
    admin = db.transaction()
    admin.execute("UPDATE wallet SET balance = balance")
    db.execute("UPDATE hotrow_reservation SET time_ms = 0")
    assert Pool(stock.instance).confirm("a").problem(409, "wrong_state")["state"] == "expired"
    assert not any(claim(db, name, "a") for name in POOLS)
    assert (states(stock, "a"), counts(db)) == ({"expired"}, HELD)
    admin.rollback()
    eventually(lambda: counts(db) == FREE)


def test_two_pools_on_one_row_do_not_oversell_it(hotrow, db):
    create_products(db, {1: 10, 2: 10})
    stock = Stock(hotrow.serve(db.config + PRODUCTS + PRODUCTS.replace("products", "gifts")))
    stock.reserve({"products": {1: 6}, "gifts": {1: 5}}).problem(409, "sold_out")
    stock.reserve({"products": {1: 6}, "gifts": {1: 3}}, id="a", hold_ms=HOUR_MS).ok()
    stock.amend("a", {"products": {1: 7}, "gifts": {1: 4}}).problem(409, "sold_out")
    orders = [lambda name=name: stock.reserve({name: {2: 3}}) for name in ["products", "gifts"] * 3]
    assert codes(in_one_batch(db, stock.instance, orders)) == {"ok": 3, "sold_out": 3}
    assert stock_levels(db) == {1: 1, 2: 1}
    stock.release("a").ok()
    assert stock_levels(db) == {1: 10, 2: 1}


def test_status_follows_an_order_that_empties_a_row_through_two_pools(hotrow, db):
    db.execute("CREATE TABLE product (id BIGINT PRIMARY KEY, stock INT, status VARCHAR(3))")
    db.insert("product", [(1, 2, "IN")])
    products = PRODUCTS + 'status = { column = "status", available = "IN", sold_out = "OUT" }\n'
    stock = Stock(hotrow.serve(db.config + products + products.replace("products", "gifts")))
    stock.reserve({"products": {1: 1}, "gifts": {1: 1}}, id="a").ok()
    assert db.query("SELECT stock, status FROM product") == [(0, "OUT")]
    stock.release("a").ok()
    assert db.query("SELECT stock, status FROM product") == [(2, "IN")]


def test_a_reservation_is_kept_whole_for_the_longest_retain_of_its_pools(hotrow, db):
    create_checkout(db)
    config = CHECKOUT.replace('held = "frozen"', 'held = "frozen"\nretain = "1s"') + 'retain = "1s"'
    stock = Stock(hotrow.serve(db.config + config))
    stock.reserve(CART, id="kept", user="kim").ok()
    stock.reserve({"products": {2: 1}, "points": {"lee": 1}}, id="brief", user="lee").ok()
    eventually(lambda: stock.reservation("brief").code == "not_found")
    for table, rows in ("hotrow_reservation", 3), ("hotrow_listing", 1):
        assert db.query(f"SELECT id = 'kept', COUNT(*) FROM {table} GROUP BY id") == [(True, rows)]
    Pool(stock.instance).release("kept").ok()
    assert counts(db) == FREE


def test_a_reservation_follows_a_renamed_pool(stock, hotrow, db):
    hold(stock, "a")
    stock.amend("a", {"products": {2: 1}}, change="more").ok()
    assert stock.instance.stop() == 0
    config = db.config + CHECKOUT.replace("stock.products", "stock.articles")
    assert hotrow.run("rename", "stock.products", "stock.articles", config=config).returncode == 0
    stock = Stock(hotrow.serve(config))
    assert stock.amend("a", {"articles": {2: 1}}, change="more").ok()["replayed"]
    articles = Pool(stock.instance, "articles")
    assert [quantities(found) for found in articles.reservations(user="kim").ok()["reservations"]] == [{1: 2, 2: 1}]
    Pool(stock.instance, "points").confirm("a").ok()
    assert (articles.state("a"), counts(db)) == ("confirmed", SOLD)


def test_a_sale_can_be_refunded_after_one_of_its_pools_is_retired(stock, hotrow, db):
    stock.reserve({"points": {"kim": 300}, "products": {1: 2}}, id="a", user="kim").ok()
    assert stock.instance.stop() == 0
    assert hotrow.run("retire", "stock.points", config=db.config + PRODUCTS).returncode == 0
    products = Pool(hotrow.serve(db.config + PRODUCTS))
    assert quantities(products.release_some("a", {1: 1}).ok()) == {1: 1}
    assert products.release("a").ok()["state"] == "released"
    assert counts(db) == FREE | {"balance": 700}
