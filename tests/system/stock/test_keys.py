"""The database, not the request's spelling, says which row a key names."""

import contextlib
import json
import uuid
from http.client import HTTPConnection
from urllib.parse import urlsplit

import pytest
from harness import concurrently
from harness.shop import Pool


def serve(hotrow, db, key='"sku"'):
    return Pool(hotrow.serve(db.config + f'[stock.products]\ntable = "Shelf"\nkey = {key}\nremaining = "left"'))


def test_spellings_of_one_row_share_its_stock(hotrow, db):
    db.execute(f'CREATE TABLE "Shelf" (sku {db.caseless_text} PRIMARY KEY, "left" INT)')
    db.insert('"Shelf"', [("sku", 1), ("pair", 3)])
    pool = serve(hotrow, db)
    answers = concurrently(lambda key: pool.reserve({key: 1}).code, ["sku", "SKU", "sku "] * 20)
    assert answers.count("ok") == 1
    assert pool.reserve({"pair": 2, "PAIR": 2}).problem(409, "sold_out")["items"] == [
        {"key": "pair", "requested": 4, "available": 3}
    ]
    assert pool.reserve({"Pair": 1, "PAIR": 1}, id="a").ok()["items"] == [{"key": "Pair", "quantity": 2}]
    assert pool.reserve({"pAIR": 2}, id="a").ok()["replayed"]
    assert dict(db.query('SELECT sku, "left" FROM "Shelf"')) == {"sku": 0, "pair": 1}
    db.execute('DELETE FROM "Shelf"')
    assert pool.reserve({"Pair": 1, "PAIR": 1}, id="a").ok()["replayed"]


def test_spellings_that_meet_in_one_batch_sell_the_last_unit_once(hotrow, db, resources):
    db.execute(f'CREATE TABLE "Shelf" (sku {db.caseless_text} PRIMARY KEY, "left" INT)')
    db.insert('"Shelf"', [("sku", 1), ("ahead", 1)])
    pool = serve(hotrow, db)

    def send(key):
        caller = resources.enter_context(contextlib.closing(HTTPConnection(urlsplit(pool.instance.url).netloc)))
        caller.request("POST", f"{pool.path}/reserve", json.dumps({"id": key.encode().hex(), "items": [{"key": key}]}))
        pool.instance.get("/healthz").ok()  # by then the order has been read
        return caller

    other_instance = db.transaction()
    other_instance.execute("UPDATE hotrow_source SET last_id = last_id")
    callers = [send(key) for key in ("ahead", "sku", "SKU", "sku ")]  # the three gather behind the first
    other_instance.rollback()
    codes = [json.load(caller.getresponse()).get("code", "ok") for caller in callers]
    padded = "sold_out" if db.kind == "mysql" else "unknown_key"
    assert sorted(codes) == sorted(["ok", "ok", "sold_out", padded])
    assert db.column('SELECT "left" FROM "Shelf"') == [0, 0]


def test_text_keys_stay_text(hotrow, db):
    keys = ["12", "012", "it's", "back\\slash\\", "'; DROP TABLE x; --", "%_?", "한글 😀", '["a"]', "line\nbreak", ""]
    exact = db.pick(sqlite="TEXT", mysql="VARCHAR(50) COLLATE utf8mb4_bin", postgres="VARCHAR(50)")
    db.execute(f'CREATE TABLE "Shelf" (id INT PRIMARY KEY, sku {exact} UNIQUE, "left" INT)')
    db.insert('"Shelf"', [(n, key, 100) for n, key in enumerate(keys)])
    pool = serve(hotrow, db)
    pool.reserve({key: n + 1 for n, key in enumerate(keys)}, id="all").ok()
    pool.reserve({12: 50}).ok()
    pool.reserve({"12" + "x" * 60: 1}).problem(404, "unknown_key")
    assert db.column('SELECT "left" FROM "Shelf" ORDER BY id') == [49, *range(98, 89, -1)]
    pool.release("all").ok()
    assert db.column('SELECT "left" FROM "Shelf" ORDER BY id') == [50] + [100] * 9


@pytest.mark.databases("mysql")
@pytest.mark.parametrize("type", ["VARCHAR(9) CHARACTER SET latin1", "CHAR(9) CHARACTER SET utf8mb3", "VARBINARY(9)"])
def test_a_character_that_the_column_cannot_hold_matches_nothing(hotrow, db, type):
    db.execute(f'CREATE TABLE "Shelf" (sku {type} PRIMARY KEY, "left" INT)')
    db.insert('"Shelf"', [("?", 5), ("é", 5)])
    pool = serve(hotrow, db)
    assert pool.reserve({"é": 1, "😀": 1}).problem(404, "unknown_key")["keys"] == ["😀"]
    pool.reserve({"é": 2, "?": 1}).ok()
    assert [pool.available("?"), pool.available("é")] == [4, 3]


def test_integer_keys_are_exact_to_64_bits(hotrow, db):
    top, type = (2**64 - 1, "BIGINT UNSIGNED") if db.kind == "mysql" else (2**63 - 1, "BIGINT")
    db.execute(f'CREATE TABLE "Shelf" (sku {type} PRIMARY KEY, "left" INT)')
    db.insert('"Shelf"', [(12, 5), (top - 1, 5), (top, 5)])
    pool = serve(hotrow, db)
    pool.reserve({12: 1, top: 2, str(top - 1): 3}).ok()
    for key in "12abc", " 12", "12.0", 12.5, str(2**64), (12, 1):
        assert "key" in pool.reserve({key: 1}).problem(400, "invalid_request")["detail"]
    assert db.column('SELECT "left" FROM "Shelf" ORDER BY sku') == [4, 2, 3]


def test_composite_keys(hotrow, db):
    db.execute('CREATE TABLE "Shelf" (store INT, sku VARCHAR(20), "left" INT, PRIMARY KEY (store, sku))')
    db.insert('"Shelf"', [(1, "a", 5), (2, "a", 5), (1, 'b","', 5)])
    pool = serve(hotrow, db, '["store", "sku"]')
    taken = pool.reserve({(1, "a"): 1, ("01", "a"): 1, (1, 'b","'): 3}, id="a").ok()
    assert taken["items"] == [{"key": [1, "a"], "quantity": 2}, {"key": [1, 'b","'], "quantity": 3}]
    assert [pool.available(key) for key in [(1, "a"), (2, "a"), (1, 'b","')]] == [3, 5, 2]
    assert pool.reserve({(2, "b"): 1}).problem(404, "unknown_key")["keys"] == [[2, "b"]]
    pool.reserve({1: 1}).problem(400, "invalid_request")
    pool.release("a").ok()
    assert db.column('SELECT "left" FROM "Shelf"') == [5, 5, 5]


@pytest.mark.parametrize("binary", [False, True])
def test_uuid_keys(hotrow, db, binary):
    keys = [uuid.UUID(int=n << 100 | 0xAB00) for n in (1, 2)]
    binary = binary or (db.kind == "mysql" and not db.is_mariadb)  # MySQL has no UUID type
    type = db.pick(sqlite="BLOB", mysql="BINARY(16)", postgres="BYTEA") if binary else "UUID"
    db.execute(f'CREATE TABLE "Shelf" (sku {type} PRIMARY KEY, "left" INT)')
    db.insert('"Shelf"', [(key.bytes if binary else str(key), 5) for key in keys])
    pool = serve(hotrow, db)
    pool.reserve({str(keys[0]).upper(): 1, keys[0].hex: 1, str(keys[1]): 1}, id="a").ok()
    assert [pool.available(str(key)) for key in keys] == [3, 4]
    pool.reserve({str(uuid.UUID(int=3)): 1}).problem(404, "unknown_key")
    pool.reserve({"not-a-uuid": 1}).problem(400, "invalid_request")
    pool.release("a").ok()
    assert db.column('SELECT "left" FROM "Shelf"') == [5, 5]
