"""A pool behind a waiting room."""

import pytest

from harness import eventually

only_sqlite = pytest.mark.databases("sqlite")

OTHER_POOLS = """
[rooms.other]
rate = 100
capacity = 100

[stock.seats]
table = "seat"
key = "id"
status = { column = "state", available = "FREE", sold_out = "SOLD" }
any = { by = ["zone"] }
room = "other"

[stock.coupons]
table = "coupon"
key = "id"
remaining = "stock"
"""


def stock(db):
    return db.value("SELECT stock FROM product")


def refusal(response):
    return response.problem(403, "not_admitted")["detail"]


@pytest.mark.parametrize("gate", ["false", "true"])
def test_a_pool_sells_only_to_those_admitted(serve, db, redis, gate):
    more = f"gate = {gate}\n[rooms.other]\nrate = 100\ncapacity = 100\n"
    room, seller = serve(redis, more), serve(redis, more)
    ticket = room.ticket("kim")
    expiry, signature = ticket.split(".")
    flipped = signature[:-1] + ("1" if signature.endswith("0") else "0")
    forged = ["", "x", ".", expiry, f"{expiry}.{flipped}", f"{int(expiry) + 1}.{signature}", f"0{ticket}", f"{ticket} "]
    for bad in [*forged, "9" * 5000, room.other("other").ticket("kim")]:
        assert "did not give this ticket" in refusal(seller.reserve("a", "kim", bad))
    assert "did not give this ticket" in refusal(seller.reserve("a", "Kim", ticket))
    assert "needs a user" in refusal(seller.reserve("a", "kim", None))
    assert "needs a user" in refusal(seller.reserve("a", None, ticket))
    refusal(seller.reserve("a", "kim", None, items=[{"key": 1, "quantity": 999}, {"key": 404}]))
    seller.reserve("a", "kim", 7).problem(400, "invalid_request")
    assert stock(db) == 100

    room.leave("kim")
    assert not seller.reserve("a", "kim", ticket).ok()["replayed"]
    assert all(room.reserve("a", "kim", any).ok()["replayed"] for any in (None, "forged", ticket))
    room.reserve("a", "lee", None).problem(422, "id_reused")
    room.instance.post("/v1/stock/products/restock", {"id": "in", "items": [{"key": 1, "quantity": 5}]}).ok()
    assert stock(db) == 104
    assert ticket not in room.instance.get("/v1/stock/products/events").text + room.instance.log + seller.instance.log


@only_sqlite
def test_increases_need_a_ticket_in_whichever_pool_has_a_room(serve, db, redis):
    db.execute("CREATE TABLE seat (id INTEGER PRIMARY KEY, zone TEXT, state TEXT)")
    db.insert("seat", [(1, "A", "FREE")])
    db.execute("CREATE TABLE coupon (id INTEGER PRIMARY KEY, stock INTEGER)")
    db.insert("coupon", [(1, 100)])
    room = serve(redis, OTHER_POOLS, capacity=2)
    ticket, seat_ticket = room.ticket("kim"), room.other("other").ticket("kim")
    seat = {"pool": "seats", "any": {"zone": "A"}, "quantity": 1}

    def line(pool, quantity=1):
        return {"pool": pool, "key": 1, "quantity": quantity}

    def reserve(id, ticket, *items):
        order = {"id": id, "user": "kim", "hold_ms": 600_000, "ticket": ticket, "items": items}
        return room.instance.post("/v1/stock/reserve", order)

    def amend(change, ticket, *items, route="/v1/stock/amend"):
        return room.instance.post(route, {"id": "cart", "change": change, "ticket": ticket, "items": items})

    reserve("free", "ignored", line("coupons")).ok()
    refusal(reserve("cart", None, line("coupons"), line("products")))
    assert "room other" in refusal(reserve("cart", ticket, line("products"), seat))
    reserve("cart", None, line("coupons")).ok()

    refusal(amend(1, None, line("products", 3)))
    refusal(amend(1, room.ticket("lee"), line("products", 3)))
    amend(1, ticket, line("products", 3)).ok()
    assert amend(1, None, line("products", 3)).ok()["replayed"]
    amend(2, None, line("products", 2), line("coupons", 5)).ok()
    refusal(amend(3, None, line("products", 3), route="/v1/stock/products/amend"))
    amend(3, seat_ticket, seat, line("products", 2)).ok()
    refusal(amend(4, None, seat))  # and not sold_out
    room.instance.post("/v1/stock/confirm", {"id": "cart"}).ok()
    assert (stock(db), db.value("SELECT stock FROM coupon"), db.value("SELECT state FROM seat")) == (98, 94, "SOLD")


@only_sqlite
def test_a_ticket_expires_and_its_order_is_still_replayed(serve, redis):
    room = serve(redis, pass_='"2s"')
    ticket = room.ticket("kim")
    room.reserve("a", "kim", ticket, hold_ms=600_000).ok()
    too_many = [{"key": 1, "quantity": 999}]
    assert eventually(lambda: "expired" in refusal(room.reserve("b", "kim", ticket, items=too_many)))
    assert room.reserve("a", "kim", ticket, hold_ms=600_000).ok()["replayed"]
    room.instance.post("/v1/stock/products/confirm", {"id": "a"}).ok()


@only_sqlite
def test_tickets_outlive_redis(serve, private_redis):
    room = serve(private_redis)
    ticket = room.ticket("kim")
    assert [room.position(user) for user in ("lee", "park")] == [1, 2]
    private_redis.server.wipe()
    eventually(lambda: room.ticket("park"))
    assert room.position("lee") == 1
    room.reserve("a", "kim", ticket).ok()

    private_redis.server.kill()
    for seller in (room, serve(private_redis)):
        seller.join("lee").problem(503, "unavailable")
        refusal(seller.reserve("b", "lee", ticket))
        assert not seller.reserve(seller.instance.url, "kim", ticket).ok()["replayed"]
    private_redis.server.start()
    eventually(lambda: seller.join("lee").ok())
    assert seller.reserve("c", "kim", ticket).ok()


@only_sqlite
def test_a_reset_for_tests_empties_the_room_and_voids_its_tickets(hotrow, config, redis):
    shop = hotrow.serve(config(redis), "--testing")
    order = {"user": "kim", "items": [{"key": 1}]}
    shop.post("/v1/testing/advance", {"ms": 3_600_000}).ok()
    order["ticket"] = shop.post("/v1/rooms/sale/join", {"user": "kim"}).ok()["ticket"]
    shop.post("/v1/stock/products/reserve", order | {"id": "a"}).ok()
    shop.post("/v1/testing/reset").ok()
    assert shop.get("/v1/rooms/sale").ok() == {"waiting": 0, "inside": 0}
    refusal(shop.post("/v1/stock/products/reserve", order | {"id": "b"}))
