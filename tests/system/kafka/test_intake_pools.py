"""Orders from Kafka whose lines name their pools."""

import pytest
from harness import eventually
from harness.shop import PRODUCTS, Pool, create_products, outbox, stock_levels
from harness.topics import kafka_config

only_sqlite = pytest.mark.databases("sqlite")
POINTERS = 'id = "/orderId", user = "/buyer", items = "/lines", pool = "/kind", key = "/key", quantity = "/count"'
COUPONS = '[stock.coupons]\ntable = "coupon"\nkey = "code"\nremaining = "stock"\n'


@pytest.fixture
def orders(new_topic):
    return new_topic(2)


@pytest.fixture
def serve(hotrow, db, kafka, orders):
    """The intake belongs to products. A constraint forbids any use of the coupon BANNED."""
    create_products(db, {1: 100})
    db.execute("CREATE TABLE coupon (code VARCHAR(20) PRIMARY KEY, stock INT, CHECK (code <> 'BANNED' OR stock >= 5))")
    db.insert("coupon", [("WELCOME", 60), ("BANNED", 5)])

    def start(crash_at=""):
        intake = f'intake = {{ topic = "{orders.name}", group = "{orders.name}", {POINTERS} }}\n'
        return hotrow.serve(f"{db.config}\n{kafka_config(kafka.url)}{PRODUCTS}{intake}{COUPONS}", crash_at=crash_at)

    return start


def order(id, products=1, coupons=1, code="WELCOME", kind="coupons"):
    lines = [{"kind": "products", "key": 1, "count": products}, {"kind": kind, "key": code, "count": coupons}]
    return {"orderId": id, "buyer": "u", "lines": [line for line in lines if line["count"]]}


def drain(topic, count):
    eventually(lambda: sum(topic.committed()) == count, timeout=120)


def verdicts(db, pool):
    """By subject, of which none may have two."""
    events = [event for event in outbox(db, f"stock/{pool}") if event["type"].startswith("reservation.")]
    found = {event["subject"]: event["data"].get("code", event["data"]["state"]) for event in events}
    assert len(found) == len(events)
    return found


def levels(db):
    return stock_levels(db)[1], db.value("SELECT stock FROM coupon WHERE code = 'WELCOME'")


def test_an_order_over_several_pools_is_taken_or_refused_whole_and_only_once(serve, db, orders):
    refused = {
        "few products": (order("few products", products=101), "sold_out"),
        "few coupons": (order("few coupons", coupons=61), "sold_out"),
        "no such coupon": (order("no such coupon", code="NONE"), "unknown_key"),
        "banned": (order("banned", code="BANNED"), "rejected"),
    }
    batch = [order("a", products=2), *(message for message, _ in refused.values()), order("b", coupons=3)]
    orders.send(batch + batch, partition=0)
    shop = serve()
    drain(orders, 12)
    taken = {"a": "confirmed", "b": "confirmed"}
    expected = taken | {id: code for id, (_, code) in refused.items()}
    assert (verdicts(db, "products"), verdicts(db, "coupons"), levels(db)) == (expected, taken, (97, 56))
    assert shop.get("/v1/stock/reservation", id="a").ok()["items"] == [
        {"pool": "products", "key": 1, "quantity": 2},
        {"pool": "coupons", "key": "WELCOME", "quantity": 1},
    ]
    (refusal,) = (event["data"] for event in outbox(db) if event["subject"] == "few coupons")
    assert [(line["pool"], line["key"], line["requested"]) for line in refusal["items"]] == [("coupons", "WELCOME", 61)]

    # Now there would be enough for the orders that were sold out.
    Pool(shop).restock({1: 100}).ok()
    Pool(shop, "coupons").restock({"WELCOME": 100}).ok()
    orders.send(batch, partition=1)
    drain(orders, 18)
    assert (verdicts(db, "products"), verdicts(db, "coupons"), levels(db)) == (expected, taken, (197, 156))


@only_sqlite
def test_a_line_without_a_known_pool_refuses_its_order(serve, db, orders):
    unreadable = [
        (order("unknown", kind="vouchers"), "not_found", "vouchers"),
        (order("missing", kind=None), "invalid_request", "/lines/1/kind is missing"),
        (order("empty", kind=""), "invalid_request", "/lines/1/kind"),
        (order("list", kind=["coupons"]), "invalid_request", "/lines/1/kind must be"),
    ]
    orders.send([*2 * [message for message, _, _ in unreadable], order("good")], partition=0)
    serve()
    drain(orders, 9)
    refusals = {event["subject"]: event["data"] for event in outbox(db) if event["type"] == "reservation.refused"}
    for message, code, reason in unreadable:
        refusal = refusals[message["orderId"]]
        assert (refusal["code"], refusal["data"]) == (code, message) and reason in refusal["detail"]
    assert len(verdicts(db, "products")) == 5
    assert (verdicts(db, "coupons"), levels(db)) == ({"good": "confirmed"}, (99, 59))


@only_sqlite
def test_an_order_with_no_line_in_the_intakes_pool_has_its_verdict_there(serve, db, orders):
    batch = [order("a", products=0), order("b", products=0, coupons=61)]
    orders.send(batch + batch, partition=0)
    serve()
    drain(orders, 4)
    assert verdicts(db, "products") == {"a": "confirmed", "b": "sold_out"}
    assert (verdicts(db, "coupons"), levels(db)) == ({"a": "confirmed"}, (100, 59))


@only_sqlite
def test_a_redelivery_does_not_undo_a_refund(serve, db, orders):
    batch = [order("part", products=3), order("whole", products=3)]
    orders.send(batch, partition=0)
    shop = serve()
    drain(orders, 2)
    Pool(shop).release("part", change="c", items=[{"key": 1, "quantity": 2}]).ok()
    Pool(shop, "coupons").release("whole").ok()
    events = outbox(db), outbox(db, "stock/coupons")
    orders.send(batch, partition=1)
    drain(orders, 4)
    assert levels(db) == (99, 59)
    assert (outbox(db), outbox(db, "stock/coupons")) == events


@only_sqlite
def test_an_order_whose_id_another_of_its_pools_has_is_refused_once(serve, db, orders):
    Pool(serve(), "coupons").reserve({"WELCOME": 5}, id="a").ok()
    orders.send(2 * [order("a")], partition=0)
    drain(orders, 2)
    assert [(event["data"]["id"], event["data"]["code"]) for event in outbox(db)] == [("a", "id_reused")]
    assert levels(db) == (100, 55)


@pytest.mark.databases("postgres")
@pytest.mark.parametrize("place", ["stock.before_commit", "stock.after_commit"])
def test_a_consumer_that_is_killed_leaves_no_order_in_only_some_of_its_pools(serve, db, orders, place):
    orders.send(map(order, range(100)))
    serve(crash_at=place).wait_for_crash()
    serve()
    drain(orders, 100)
    found = verdicts(db, "products")
    assert sorted(found.values()) == 60 * ["confirmed"] + 40 * ["sold_out"]
    assert verdicts(db, "coupons") == {id: verdict for id, verdict in found.items() if verdict == "confirmed"}
    assert levels(db) == (40, 0)
