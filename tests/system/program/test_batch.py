"""POST /v1/batch."""

import http.client
import json
import socket
from urllib.parse import urlsplit

import pytest

from harness import eventually
from harness.shop import PRODUCTS, create_products, stock_levels

RESERVE = "/v1/stock/products/reserve"


def order(id, key=1, **fields):
    return {"method": "POST", "path": RESERVE, "body": {"id": id, "items": [{"key": key}], **fields}}


def answers(response):
    assert (response.status, response.headers["Content-Type"]) == (200, "application/x-ndjson")
    lines = sorted(map(json.loads, response.text.splitlines()), key=lambda line: line["index"])
    assert [line["index"] for line in lines] == list(range(len(lines)))
    return lines


def open_batch(instance, calls):
    connection = http.client.HTTPConnection(urlsplit(instance.url).netloc, timeout=30)
    connection.request("POST", "/v1/batch", json.dumps({"calls": calls}))
    return connection, connection.getresponse()


@pytest.fixture
def shop(hotrow, db, redis):
    create_products(db, {1: 600, 2: 10})
    return hotrow.serve(db.config + redis.config + PRODUCTS)


@pytest.mark.databases("sqlite")
def test_each_call_gets_the_answer_that_it_would_get_alone(shop, db):
    deep = []
    for _ in range(40):
        deep = [deep]
    alone = [
        {"method": "POST", "path": RESERVE, "body": {"id": "a"}},
        {"method": "POST", "path": RESERVE, "body": [1]},
        {"method": "POST", "path": RESERVE, "body": 5},
        {"method": "POST", "path": RESERVE},
        order("deep", data=deep),
        order("large", data="x" * 70_000),
        order("huge", data="x" * (1 << 20)),
        order('a "}]\\', key=9),
        {"method": "PUT", "path": RESERVE},
        {"method": "GET", "path": "/v1/stock/product/levels?key=1"},
        {"method": "GET", "path": "/v1/stock/products/levels?key=1&key=%32"},
        {"method": "GET", "path": "/v1/nothing"},
    ]
    expected = [shop.request(call["method"], call["path"], call.get("body")) for call in alone]
    got = answers(shop.post("/v1/batch", {"calls": alone}))
    assert [(line["status"], line["body"]) for line in got] == [(one.status, one.json) for one in expected]

    malformed = [
        7,
        {"path": RESERVE},
        order("b") | {"headers": {}},
        {"method": "POST", "path": "/v1/batch", "body": {"calls": [order("c")]}},
        {"method": "GET", "path": "/metrics"},
        {"method": "GET", "path": "/v1/locks?name=a\r\nb"},
    ]
    *refused, granted = answers(shop.post("/v1/batch", {"calls": [*malformed, order("d")]}))
    assert [(line["status"], line["body"]["detail"]) for line in refused] == [
        (400, "calls[0] must be a JSON object"),
        (400, "calls[1].method is required"),
        (400, '"calls[2].headers" is not a known field'),
        (400, "calls[3].path must not be a batch"),
        (400, "calls[4].path must start with /v1/"),
        (400, "calls[5].path must be percent-encoded"),
    ]
    assert granted["body"]["state"] == "confirmed" and stock_levels(db)[1] == 599

    exact = b'{"calls": [{"method": "POST", "path": "%s", "body": {"id": "e", "items": [{"key": 1}], "data": 1.10}}]}'
    assert '"data":1.10' in shop.post("/v1/batch", exact % RESERVE.encode()).text


@pytest.mark.databases("sqlite")
def test_the_limits_of_a_batch(shop, db):
    assert answers(shop.post("/v1/batch", {"calls": []})) == []
    shop.post("/v1/batch", {"calls": [order(n) for n in range(1001)]}).problem(413, "too_large")
    shop.post("/v1/batch", {"calls": [order(n, data="x" * 60_000) for n in range(70)]}).problem(413, "too_large")
    for body in ({}, {"calls": {}}, [order(1)], json.dumps({"calls": [order(1), order(2)]}).encode()[:-3]):
        shop.post("/v1/batch", body).problem(400, "invalid_request")
    assert stock_levels(db)[1] == 600

    lines = answers(shop.post("/v1/batch", {"calls": [order(n) for n in range(1000)]}))
    assert [line["status"] for line in lines] == [200] * 600 + [409] * 400
    assert 'name="products",code="sold_out"} 400' in shop.get("/metrics").text

    body = json.dumps({"calls": [order(0)]}).encode()
    with socket.create_connection(("127.0.0.1", urlsplit(shop.url).port), timeout=30) as old:
        old.sendall(b"POST /v1/batch HTTP/1.0\r\nContent-Length: %d\r\n\r\n%s" % (len(body), body))
        assert json.loads(old.makefile("rb").read().partition(b"\r\n\r\n")[2])["body"]["replayed"]


@pytest.mark.databases("postgres")
def test_a_slow_call_delays_no_other(shop, db):
    with db.transaction() as other:
        other.execute("UPDATE product SET stock = stock WHERE id = 2")
        connection, response = open_batch(shop, [order("slow", key=2), order("quick")])
        assert json.loads(response.readline())["index"] == 1
    assert json.loads(response.readline())["body"]["id"] == "slow"
    assert response.read() == b""
    connection.request("GET", "/healthz")
    assert connection.getresponse().status == 200
    connection.close()


@pytest.mark.databases("sqlite")
def test_a_wait_ends_when_the_caller_hangs_up_or_hotrow_stops(shop):
    def waiters():
        return shop.get("/v1/locks", name="a").ok()["waiters"]

    shop.post("/v1/locks/acquire", {"name": "a", "lease_ms": 600_000}).ok()
    wait = {"method": "POST", "path": "/v1/locks/acquire", "body": {"name": "a", "wait_ms": 600_000}}
    connection, response = open_batch(shop, [wait, wait])
    eventually(lambda: waiters() == 2)
    response.close()
    connection.close()
    eventually(lambda: waiters() == 0)

    connection, response = open_batch(shop, [wait])
    eventually(lambda: waiters() == 1)
    assert shop.stop() == 0
    assert json.loads(response.read())["body"]["code"] == "unavailable"
    connection.close()
