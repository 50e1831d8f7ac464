"""How the routes read bodies and queries, and what they say of bad ones."""

import json

import pytest

pytestmark = pytest.mark.databases("sqlite")

STOCK = "/v1/stock/products/"
VIEWS = "/v1/counters/views/"


def order(**changes):
    return {"id": "a", "items": [{"key": 1}], **changes}


def line(**changes):
    return order(items=[{"key": 1}, {"key": 1, **changes}])


def test_a_bad_body_names_its_field_and_changes_nothing(shop, db):
    for path, body, cause in [
        (STOCK + "reserve", b"", "id is required"),
        (STOCK + "reserve", b"id=a&key=1", "the body is not JSON"),
        (STOCK + "reserve", b'{"id": "a"} {}', "the body is not JSON"),
        (STOCK + "reserve", b'{"id": "\xff"}', "the body is not JSON"),
        (STOCK + "reserve", [order()], "the body must be a JSON object"),
        (STOCK + "reserve?hold_ms=5", order(), "the query must be empty"),
        (STOCK + "reserve", order(holdMs=5), '"holdMs" is not a known field; did you mean "hold_ms"?'),
        (STOCK + "reserve", order(id=None), "id is required"),
        (STOCK + "reserve", order(id=1.5), "id must be a string or an integer"),
        (STOCK + "reserve", order(id=""), "id must not be empty"),
        (STOCK + "reserve", order(id="a" * 256), "id is longer than 255 bytes"),
        (STOCK + "reserve", order(user=True), "user must be a string or an integer"),
        (STOCK + "reserve", order(hold_ms="5"), "hold_ms must be an integer"),
        (STOCK + "reserve", order(hold_ms=0), "hold"),
        (STOCK + "reserve", order(hold_ms=2**63 - 1), "hold"),
        (STOCK + "reserve", order(items=[]), "items"),
        (STOCK + "reserve", order(items={"key": 1}), "items must be an array"),
        (STOCK + "reserve", order(items=[1]), "items[0] must be a JSON object"),
        (STOCK + "reserve", line(qty=2), '"items[1].qty" is not a known field'),
        (STOCK + "reserve", line(key=None), "items[1].key is required"),
        (STOCK + "reserve", line(key=1.0), "items[1].key must be"),
        (STOCK + "reserve", line(key="one"), "key must be an integer"),
        (STOCK + "reserve", line(key=[]), "key must be"),
        (STOCK + "reserve", line(quantity=1.5), "items[1].quantity must be an integer"),
        (STOCK + "reserve", line(quantity=2**63), "items[1].quantity must be an integer"),
        (STOCK + "reserve", line(quantity=0), "quantity"),
        (STOCK + "confirm", order(), '"items" is not a known field'),
        (STOCK + "extend", {"id": "a"}, "hold_ms is required"),
        (STOCK + "release", {"id": "a", "expect": "paid"}, "expect must be held, confirmed"),
        (STOCK + "restock", line(quantity=-1), "quantity"),
        (VIEWS + "add", {}, "key is required"),
        (VIEWS + "add", {"key": 1, "by": "2"}, "by must be an integer"),
        (VIEWS + "add", {"key": {"id": 1}}, "key must be"),
        (VIEWS + "flush", {"key": 1}, '"key" is not a known field'),
    ]:
        assert cause in shop.post(path, body).problem(400, "invalid_request")["detail"]
    shop.post(VIEWS + "flush").ok()
    assert db.query("SELECT stock, views FROM product") == [(100, 0)]


@pytest.mark.databases("postgres")
def test_a_nul_never_reaches_the_database_whose_driver_would_stop_at_it(hotrow, db, redis):
    db.execute("CREATE TABLE shelf (sku TEXT PRIMARY KEY, stock INT, views INT, status TEXT)")
    db.insert("shelf", [("a", 5, 0, "new")])
    table = 'table = "shelf"\nkey = "sku"\n'
    features = f'[stock.products]\n{table}remaining = "stock"\n[counters.views]\n{table}column = "views"\n'
    features += f'[workflows.w]\n{table}column = "status"\nactions.end = {{ from = "new", to = "old" }}\n'
    shop = hotrow.serve(db.config + redis.config + features)
    items, text = [{"key": "a"}], "a\0b"
    for answer in [
        shop.post(STOCK + "reserve", order(items=[{"key": text}])),
        *(shop.post(STOCK + "reserve", order(items=items, **{field: text})) for field in ("id", "user")),
        shop.post(STOCK + "release", {"id": text}),
        shop.get(STOCK + "levels", key=text),
        shop.post(VIEWS + "add", {"key": text}),
        *(
            shop.post("/v1/workflows/w/apply", {"key": "a", "action": "end", field: text})
            for field in ("key", "id", "actor")
        ),
    ]:
        assert "without NUL" in answer.problem(400, "invalid_request")["detail"]
    shop.post(STOCK + "reserve", order(items=items, data={text: text})).ok()  # JSON keeps it escaped
    assert shop.get(STOCK + "reservation", id="a").ok()["data"] == {text: text}
    assert db.query("SELECT * FROM shelf") == [("a", 4, 0, "new")]


def test_a_bad_query_names_its_field(shop):
    for target, cause in [
        (STOCK + "levels", "key is required"),
        (STOCK + "levels?keys=1", '"keys" is not a known field; did you mean "key"?'),
        (STOCK + "levels?key=", "key must be an integer"),
        (STOCK + "reservation?id=a&id=b", "id must be given once"),
        (STOCK + "reservation?id=100%", "id has a % without two hex digits"),
        (STOCK + "reservation?id=%ff", "id must be UTF-8"),
        (VIEWS + "values?%ff=1", "the query must be UTF-8"),
    ]:
        assert cause in shop.get(target).problem(400, "invalid_request")["detail"]


def test_an_unknown_name_is_not_found(shop):
    for target in ["/v1/stock/product/levels?key=1", "/v1/counters/products/values?key=1", "/v1/stock//levels"]:
        shop.get(target).problem(404, "not_found")


def test_what_is_past_a_limit_is_too_large(shop):
    for body in [order(items=[{"key": 1}] * 5001), order(data="a" * 65_536), b"[" * 100_000]:
        shop.post(STOCK + "reserve", body).problem(413, "too_large")
    shop.post(STOCK + "reserve", order(data=json.loads("[" * 31 + "]" * 31))).ok()
    shop.post(STOCK + "reserve", order(data=json.loads("[" * 32 + "]" * 32))).problem(413, "too_large")
    assert len(shop.get(STOCK + "levels", key=[1] * 5000).ok()["levels"]) == 5000
    shop.get(STOCK + "levels", key=[1] * 5001).problem(413, "too_large")


def test_what_is_at_a_limit_passes_and_one_byte_more_does_not(hotrow, db):
    db.execute("CREATE TABLE product (sku TEXT PRIMARY KEY, stock INT)")
    db.insert("product", [("k" * 1024, 5), ("k" * 1025, 5)])
    shop = hotrow.serve(db.config + '[stock.products]\ntable = "product"\nkey = "sku"\nremaining = "stock"')
    most = {"id": "한" * 85, "user": "u" * 255, "items": [{"key": "k" * 1024}], "data": "d" * (65_536 - len('""'))}
    for field, more, status in [
        ("id", most["id"] + "i", 400),
        ("user", most["user"] + "u", 400),
        ("items", [{"key": "k" * 1025}], 400),
        ("data", most["data"] + "d", 413),
    ]:
        assert shop.post(STOCK + "reserve", most | {field: more}).status == status, field
    shop.post(STOCK + "reserve", most).ok()


def test_null_is_absent_and_an_integer_id_is_its_digits(shop):
    nulls = {"id": 2**64 - 1, "items": [{"key": 1, "quantity": None}], "user": None, "hold_ms": None, "data": None}
    shop.post(STOCK + "reserve", nulls).ok()
    assert shop.post(STOCK + "reserve", order(id=str(2**64 - 1))).ok()["replayed"]


def test_data_comes_back_with_its_numbers_as_they_were_spelled(shop):
    data = '{"price":19.90,"id":123456789012345678901234567890,"이름":"\\"\\n"}'
    body = '\ufeff{"id": "a",\r\n "items": [{"key": 1}], "data": ' + data + "}\r\n"
    answer = shop.request("POST", STOCK + "reserve", body.encode(), {"Content-Type": "text/plain"})
    assert answer.status == 200 and data in answer.text


def test_a_query_is_percent_decoded_and_its_keys_are_echoed_as_strings(shop):
    name = "주문 1+1&x=%/"
    shop.post(STOCK + "reserve", order(id=name)).ok()
    assert shop.get(STOCK + "reservation", id=name).ok()["id"] == name
    assert shop.get(STOCK + "levels?&key=01&").ok() == {"levels": [{"key": "01", "available": 99}]}


def test_only_a_composite_key_in_a_query_is_json(hotrow, db, redis):
    db.execute("CREATE TABLE shelf (store INT, sku TEXT UNIQUE, n INT, PRIMARY KEY (store, sku))")
    db.insert("shelf", [(7, "[1]", 5)])
    counter = '[counters.{}]\ntable = "shelf"\nkey = {}\ncolumn = "n"\n'.format
    shop = hotrow.serve(db.config + redis.config + counter("one", '"sku"') + counter("two", '["store", "sku"]'))
    assert shop.get("/v1/counters/one/values", key="[1]").ok() == {"values": [{"key": "[1]", "value": 5}]}
    assert shop.get('/v1/counters/two/values?key=[7,"[1]"]').ok() == {"values": [{"key": [7, "[1]"], "value": 5}]}
    assert "JSON array" in shop.get("/v1/counters/two/values", key=7).problem(400, "invalid_request")["detail"]
