"""Server-Timing, the log of slow requests, and traceparent."""

import json
import re

import pytest

from harness import eventually, in_background
from harness.shop import HOUR_MS, PRODUCTS, Pool, create_products

TRACE = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01"
ORDERS = """
[workflows.orders]
table = "purchase"
key = "id"
column = "state"
actions.pay = { from = ["unpaid"], to = "paid", stock = { pool = "products", action = "confirm" } }
"""


def timing(response):
    return {name: float(ms) for name, ms in re.findall(r"(\w+);dur=([\d.]+)", response.headers["Server-Timing"])}


def traces(instance, source="stock/products"):
    return [event.get("traceparent") for event in instance.get(f"/v1/{source}/events").ok()["events"]]


@pytest.mark.databases("mysql", "postgres")
def test_a_slow_request_says_what_it_waited_for(hotrow, db):
    create_products(db, {1: 100, 2: 100})
    shop = hotrow.serve('[server]\nslow_request = "900ms"\n' + db.config + PRODUCTS)
    products = Pool(shop)
    for quick in (products.reserve({2: 1}), products.levels(2)):
        assert timing(quick)["rows"] == 0 and 0 < timing(quick)["db"] <= timing(quick)["total"]

    shop.headers = {"traceparent": TRACE}
    with db.transaction() as other:
        other.execute("UPDATE product SET stock = stock WHERE id = 1")
        waiting = [in_background(lambda: products.reserve({1: 1})) for _ in range(20)]
        body = {"id": "impatient", "items": [{"key": 1}]}
        refused = shop.request("POST", f"{products.path}/reserve", body, {"Prefer": "respond-async, wait=2"})
        assert refused.problem(503, "unavailable")["row_locked"]
        assert not any(order.done() for order in waiting)

    for order in waiting:
        order.result().ok()
    spent = timing(refused)
    assert spent["rows"] > spent["queue"] + spent["db"]
    lines = re.findall(r"slow request: .*", shop.log)
    assert 1 <= len(lines) < 5
    assert f"POST {products.path}/reserve" in lines[0] and "ms waiting for the row 1 of stock/products" in lines[0]
    assert TRACE in lines[0]
    products.reservation("impatient").problem(404, "not_found")


@pytest.mark.databases("sqlite")
def test_each_event_has_the_trace_of_its_own_call(hotrow, db, redis):
    create_products(db, {1: 100})
    db.execute("CREATE TABLE purchase (id VARCHAR(20) PRIMARY KEY, state VARCHAR(20))")
    db.insert("purchase", [("0", "unpaid")])
    shop = hotrow.serve(db.config + redis.config + ORDERS + PRODUCTS + "gate = true\n")
    malformed = ["", "x", TRACE.upper(), TRACE + "-00", "ff" + TRACE[2:], TRACE[:-1] + '"']
    malformed.append(f"00-{'0' * 32}{TRACE[35:]}")
    given = [TRACE.replace("b7", "aa"), *malformed, "01" + TRACE[2:] + "-later"]
    calls = [
        {
            "method": "POST",
            "path": "/v1/stock/products/reserve",
            "body": {"id": n, "items": [{"key": 1}], "hold_ms": HOUR_MS},
            "traceparent": trace,
        }
        for n, trace in enumerate(given)
    ]
    assert {json.loads(line)["status"] for line in shop.post("/v1/batch", {"calls": calls}).text.splitlines()} == {200}
    assert traces(shop) == [given[0], *[None] * len(malformed), TRACE]

    shop.request("POST", "/v1/workflows/orders/apply", {"key": "0", "action": "pay"}, {"TraceParent": TRACE}).ok()
    assert traces(shop, "workflows/orders") == [TRACE] and traces(shop)[len(given):] == [TRACE]
    Pool(shop).reserve({1: 1}, hold_ms=1).ok()
    eventually(lambda: traces(shop)[len(given) + 1:] == [None, None])
