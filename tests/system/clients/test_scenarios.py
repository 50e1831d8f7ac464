"""What every client must do, against the real program."""

import hashlib
import json
import re
from decimal import Decimal

import pytest

from clients.driver import API_KEY, address_of
from clients.front import Front, Reachable, problem
from devkit.process import Port
from harness import eventually
from harness.shop import CHECKOUT, Pool, create_checkout, stock_levels

BIG = 2**63 - 1
ODD = 2**53 + 1  # the first integer that a double rounds

CONFIG = f"""
[server]
api_key = "{API_KEY}"

[counters.views]
table = "post"
key = "id"
column = "views"

[workflows.orders]
table = "orders"
key = "id"
column = "status"
actions.pay = {{ from = ["unpaid"], to = "paid" }}
{CHECKOUT}
"""

on_sqlite = pytest.mark.databases("sqlite")
on_postgres = pytest.mark.databases("postgres")
on_servers = pytest.mark.databases("mysql", "postgres")


@pytest.fixture
def serve(hotrow, db, redis):
    """Each call starts an instance of the same shop."""
    create_checkout(db)
    db.insert("product", [(4, 1000), (ODD, 10), (BIG, 10)])
    db.execute("CREATE TABLE post (id BIGINT PRIMARY KEY, views BIGINT NOT NULL)")
    db.execute("CREATE TABLE orders (id VARCHAR(64) PRIMARY KEY, status VARCHAR(20) NOT NULL)")
    db.insert("post", [(1, 0)])
    db.insert("orders", [("first", "unpaid")])

    def start(**options):
        instance = hotrow.serve(redis.config + db.config + CONFIG, **options)
        instance.headers["Authorization"] = f"Bearer {API_KEY}"
        return instance

    return start


@pytest.fixture
def shop(serve):
    return serve()


@pytest.fixture
def front(shop, resources):
    return resources.enter_context(Front(shop))


def reserve(client, id, key=1, quantity=1, **fields):
    return client.send("reserve", pool="products", id=id, items=[{"key": str(key), "quantity": quantity}], **fields)


def lock(client, name, wait_ms=0, lease_ms=30_000):
    return client.send("lock", name=name, wait_ms=wait_ms, lease_ms=lease_ms)


def holders(shop, name):
    return shop.get("/v1/locks", name=name).ok()["holders"]


def views(shop):
    return shop.get("/v1/counters/views/values", key=1).ok()["values"][0]["value"]


def ranked(servers, name):
    """In the order in which every client tries them."""
    return sorted(servers, key=lambda server: hashlib.sha256(f"{server.url}\n{name}".encode()).digest()[:8])[::-1]


@on_sqlite
def test_a_checkout_with_typed_refusals_and_exact_numbers(connect, shop, db):
    client = connect(shop)

    def step(op, id):
        return client.send(op, pool="products", id=id)

    assert reserve(client, "a", 1, 2, user="kim", hold_ms=600_000).ok()["state"] == "held"
    assert step("refund", "a").error("WrongState")["state"] == "held"
    assert step("confirm", "a").ok()["state"] == "confirmed"
    assert step("cancel", "a").error("WrongState")["state"] == "confirmed"
    assert client.send("available", pool="products", key="1").ok() == 8
    assert step("refund", "a").ok()["state"] == "released"
    step("refund", "never made").error("NotFound")

    sold_out = reserve(client, "b", ODD, 11).error("SoldOut")
    assert sold_out["items"] == [{"key": str(ODD), "requested": 11, "available": 10}]
    assert reserve(client, "b", BIG - 1).error("UnknownKey")["keys"] == [str(BIG - 1)]
    reserve(client, "a", 2).error("IdReused")
    reserve(client, "b", 1, 0).error("InvalidRequest")

    def cart(id):
        lines = [{"pool": "products", "key": "2", "quantity": 1}, {"pool": "coupons", "key": "WELCOME", "quantity": 1}]
        return client.send("reserve", id=id, user="kim", items=lines)

    assert [line["key"] for line in cart("c").ok()["items"]] == ["2", "WELCOME"]
    cart("d").error("LimitReached")

    data = '{"price": 0.1234567890123456789012, "serial": 18446744073709551617}'
    exact = reserve(client, "e", BIG, data=data).ok()
    assert exact["items"] == [{"key": str(BIG), "quantity": 1}]
    assert json.loads(exact["data"], parse_float=Decimal) == json.loads(data, parse_float=Decimal)
    assert (stock_levels(db)[BIG], stock_levels(db)[ODD]) == (9, 10)

    user, ids = "김 & lee+/?#%20", [f"주문 \"{number}\"" for number in range(5)]
    for id in ids:
        reserve(client, id, user=user).ok()
    assert sorted(client.send("reservations", pool="products", user=user, page_size=2).ok()) == ids


@on_sqlite
def test_a_wrong_url_key_or_version_fails_at_once_and_says_so(connect, shop, front, db):
    def complaint(url, **options):
        failure = reserve(connect(url, **options), "a").error()
        assert failure["error"] != "OutcomeUnknown" and url in failure["message"], failure
        return failure["message"].lower()

    message = complaint(shop.url, api_key="not-the-secret")
    assert "key" in message and "not-the-secret" not in message

    nobody = Port()
    complaint(f"http://127.0.0.1:{nobody.number}")
    nobody.close()

    front.info = 200, "<h1>Welcome</h1>"
    assert "url" in complaint(front.url)
    front.info = 404, problem(404, "not_found")
    assert "too old" in complaint(front.url)
    front.info = 200, json.dumps({**shop.get("/v1/info").ok(), "api": 1})
    assert "too old" in complaint(front.url)
    assert front.posts == [] and stock_levels(db)[1] == 10


@on_sqlite
def test_after_a_lost_reply_each_call_happens_once_and_tells_the_truth(connect, shop, front, db):
    client = connect(front, batching=False)

    def despite_lost_replies(send):
        front.fail_with("done_but_cut", "done_but_unknown", "done_but_bad_gateway")
        answer = send().ok()
        assert len(front.posts) == 4
        return answer

    assert despite_lost_replies(lambda: reserve(client, "a", hold_ms=600_000))["state"] == "held"
    assert stock_levels(db)[1] == 9
    assert despite_lost_replies(lambda: client.send("cancel", pool="products", id="a"))["state"] == "released"
    assert despite_lost_replies(lambda: client.send("add", counter="views", key="1")) is True
    assert views(shop) == 1
    assert despite_lost_replies(lambda: client.send("apply", workflow="orders", key="first", action="pay")) == "paid"
    despite_lost_replies(lambda: lock(client, "report"))
    assert holders(shop, "report") == 1
    despite_lost_replies(lambda: client.send("unlock", name="report"))
    assert holders(shop, "report") == 0

    front.fail_with("overloaded")
    reserve(client, "b").ok()
    assert front.posts[1].time - front.posts[0].time >= 0.9  # Retry-After

    front.fail_with("with_a_new_field", "with_a_new_code", "redirected")
    assert reserve(client, "c").ok()["state"] == "confirmed"
    assert "added_later" in reserve(client, "d").error()["message"]
    assert API_KEY not in reserve(client, "e").error()["message"]
    assert [post.path for post in front.posts] == ["/v1/stock/products/reserve"] * 3


@on_sqlite
def test_an_outcome_that_stays_unknown_is_never_a_refusal(connect, shop, front, db):
    client = connect(front, batching=False, deadline_ms=2500)
    reserve(client, "warm", 4).ok()

    front.fail_with(*["overloaded"] * 100)
    reserve(client, "a").error("Overloaded")

    front.fail_with("done_but_cut", *["overloaded"] * 100)
    assert reserve(client, "b").error("OutcomeUnknown")["id"] == "b"
    assert stock_levels(db)[1] == 9

    # The retry is sold out, but the first attempt is still on its way, and it takes the stock in the end.
    front.fail_with("held_up")
    assert reserve(client, "c", 1, 10).error("OutcomeUnknown")["id"] == "c"
    Pool(shop).restock({1: 1}).ok()
    front.late.pop()().ok()

    front.fail_with("done_but_cut")
    reserve(client, "b", 2).error("IdReused")

    # The refusals of a refund can stop applying too: its reservation is made, and then confirmed.
    front.fail_with("held_up")
    client.send("refund", pool="products", id="d").error("OutcomeUnknown")
    reserve(client, "d", 2, hold_ms=600_000).ok()
    front.fail_with("held_up")
    client.send("refund", pool="products", id="d").error("OutcomeUnknown")
    client.send("confirm", pool="products", id="d").ok()
    assert front.late.pop()().ok()["state"] == "released"

    front.fail_with("done_but_cut")
    reserve(client, "d", 2, hold_ms=600_000).error("WrongState")  # An ended reservation never takes stock again.


@on_sqlite
def test_each_name_goes_to_its_own_instance_and_then_to_the_next(connect, shop, proxy):
    ways = [proxy(Reachable(shop)) for _ in range(3)]
    trace = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01"
    client = connect(*(way.url + "/" for way in ways), traceparent=trace)

    def ways_of(send):
        for way in ways:
            way.sent.clear()
        send().ok()
        return [way for way in ways if b"POST " in way.sent and trace.encode() in way.sent]

    cart = [{"pool": "products", "key": "1", "quantity": 1}, {"pool": "points", "key": "kim", "quantity": 1}]
    calls = {
        "stock/products": lambda: reserve(client, "a"),
        "stock/points": lambda: client.send("reserve", id="b", items=cart),
        "counters/views": lambda: client.send("add", counter="views", key="1"),
        "workflows/orders": lambda: client.send("apply", workflow="orders", key="first", action="pay"),
        **{f"locks/{name}": lambda name=name: lock(client, name) for name in ("a", "b/c", "보고서")},
    }
    for name, send in calls.items():
        assert ways_of(send) == ranked(ways, name)[:1], name

    first, second, _ = ranked(ways, "stock/products")
    first.go_down()
    assert ways_of(lambda: reserve(client, "c")) == [second]
    connections = len(first.connected_at)
    assert ways_of(lambda: reserve(client, "d")) == [second]
    assert len(first.connected_at) == connections


@on_postgres
def test_killed_frozen_and_restarted_instances_lose_no_call(connect, serve, db):
    first, second, third = ranked([serve() for _ in range(3)], "stock/products")
    client = connect(first, second, third, deadline_ms=20_000)
    impatient = connect(second, third, deadline_ms=6000)
    reserve(impatient, "warm", 2).ok()

    def burst(numbers):
        orders = [reserve(client, f"order-{number}", 4) for number in numbers]
        return orders + [client.send("add", counter="views", key="1") for _ in numbers]

    answers = burst(range(50))
    answers[0].ok()
    answers += burst(range(50, 100))
    first.kill()
    for answer in answers:
        answer.ok()
    assert (stock_levels(db)[4], views(third)) == (900, 100)

    second.freeze()
    assert reserve(impatient, "past the frozen one").ok()["state"] == "confirmed"

    second.kill()
    third.kill()
    waiting = reserve(client, "across a restart")
    serve(port=int(third.url.rpartition(":")[2]))
    assert waiting.ok()["state"] == "confirmed"
    assert stock_levels(db)[1] == 8


@on_postgres
def test_joined_calls_fail_alone_and_a_slow_one_delays_no_other(connect, shop, proxy, db):
    way = proxy(Reachable(shop))
    client = connect(way)
    reserve(client, "lone").ok()
    assert b"/v1/batch" not in way.sent

    other = db.transaction()
    other.execute("UPDATE product SET stock = stock WHERE id = 3")
    way.delay(0.2)  # so that the calls overlap
    way.sent.clear()
    before = [reserve(client, f"before-{number}", 4) for number in range(15)]
    slow, short, unknown = reserve(client, "slow", 3), reserve(client, "short", 2, 11), reserve(client, "unknown", 99)
    level = client.send("available", pool="products", key="2")
    after = [reserve(client, f"after-{number}", 4) for number in range(15)]

    assert [answer.ok()["id"] for answer in before] == [f"before-{number}" for number in range(15)]
    assert [answer.ok()["id"] for answer in after] == [f"after-{number}" for number in range(15)]
    assert short.error("SoldOut") and unknown.error("UnknownKey") and level.ok() == 10
    assert b"POST /v1/batch" in way.sent and len(re.findall(rb"POST /v1/", way.sent)) < 15
    reserve(client, "later", 4).ok()
    assert not slow.has_come
    other.rollback()
    assert slow.ok()["state"] == "confirmed"

    lost = way.drop_reply(rb"POST /v1/batch.*\]\s*\}$")
    adds = [client.send("add", counter="views", key="1") for _ in range(30)]
    assert [add.ok() for add in adds] == [True] * 30
    lost.wait()
    assert views(shop) == 30

    way.sent.clear()
    unjoined = connect(way, batching=False)
    for answer in [reserve(unjoined, f"alone-{number}", 4) for number in range(10)]:
        answer.ok()
    assert b"/v1/batch" not in way.sent


@on_sqlite
def test_a_lease_is_renewed_released_and_lost_by_the_holders_own_clock(connect, shop, proxy):
    way = proxy(Reachable(shop))
    holder, rival = connect(way), connect(shop)
    token = int(lock(holder, "report", lease_ms=1500).ok())
    lost = holder.send("lost", name="report")
    lock(rival, "report", wait_ms=2000).error("Busy")
    assert not lost.has_come

    waiting = lock(rival, "report", wait_ms=20_000)
    holder.send("unlock", name="report").ok()
    assert int(waiting.ok()) > token

    lock(holder, "export", lease_ms=1000).ok()
    way.black_hole()
    holder.send("lost", name="export").ok()
    way.heal()
    holder.send("unlock", name="export").error()


@on_servers
def test_a_paused_holder_is_fenced_and_a_hold_is_claimed_once(connect, shop, db):
    paused, successor = connect(shop), connect(shop)

    def write(client, status):
        sql = f"UPDATE orders SET status = '{status}' WHERE id = 'first'"
        return client.send("fence", database=address_of(db), name="order:1", sql=sql).ok()

    lock(paused, "order:1", lease_ms=1500).ok()
    paused.freeze()
    lock(successor, "order:1", wait_ms=20_000).ok()
    assert write(successor, "new") and write(successor, "newer")
    paused.thaw()
    assert not write(paused, "stale")
    paused.send("lost", name="order:1").ok()
    paused.send("unlock", name="order:1").error()
    assert (db.value("SELECT status FROM orders"), holders(shop, "order:1")) == ("newer", 1)

    # Only the database can refuse this holder, whose lease is good.
    db.execute("UPDATE hotrow_fence SET token = token + 1")
    assert not write(successor, "overtaken")

    def claim(id, row):
        sql = f"INSERT INTO orders VALUES ('{row}', 'paid')"
        return successor.send("claim", database=address_of(db), pool="products", id=id, sql=sql).ok()

    id = "o'81 %s ?"
    reserve(successor, id, hold_ms=600_000).ok()
    assert (claim(id, "won"), claim(id, "again"), claim("never made", "unknown")) == (True, False, False)
    assert Pool(shop).state(id) == "confirmed"
    assert db.column("SELECT id FROM orders WHERE status = 'paid'") == ["won"]


@on_servers
def test_events_are_followed_and_each_is_handled_once(connect, shop, proxy, db):
    way = proxy(Reachable(shop))
    one, other = connect(way), connect(shop)
    products = Pool(shop)
    products.reserve({1: 1}, id="a").ok()
    products.reserve({ODD: 1, BIG: 1}, id="b").ok()

    following = one.send("events", pool="products", after="1", count=2)
    eventually(lambda: b"after=2" in way.sent)
    way.cut()
    products.release("a").ok()
    assert following.ok() == [
        {"id": "2", "type": "reservation.confirmed", "subject": "b", "keys": [str(ODD), str(BIG)]},
        {"id": "3", "type": "reservation.released", "subject": "a", "keys": ["1"]},
    ]
    one.send("events", pool="products", after="99", count=1).error("Gone")

    def handled_after(orders, total):
        for _ in range(orders):
            products.reserve({4: 1}).ok()
        eventually(lambda: db.column("SELECT last_id FROM hotrow_cursor WHERE consumer = 'mailer'") == [total])
        return db.column("SELECT event_id FROM handled ORDER BY event_id")

    db.execute("CREATE TABLE handled (event_id BIGINT NOT NULL)")
    mailer = {"database": address_of(db), "pool": "products", "consumer": "mailer"}
    consumers = [one.send("consume", **mailer), other.send("consume", **mailer)]
    assert handled_after(27, 30) == list(range(1, 31))
    assert not any(consumer.has_come for consumer in consumers)
    other.kill()
    assert handled_after(10, 40) == list(range(1, 41))
    assert db.column("SELECT source FROM hotrow_cursor") == ["stock/products"]
