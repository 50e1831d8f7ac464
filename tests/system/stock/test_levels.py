"""Calls that read levels share queries, and none gets an answer that is older than the call."""

import time

import pytest
from harness import concurrently, in_background
from harness.shop import PRODUCTS, Pool, create_products

READ = rb"SELECT [^;]*stock[^;]* FROM [^;]*product"

pytestmark = pytest.mark.databases("mysql", "postgres")


def test_calls_that_arrive_during_a_read_share_the_next_and_see_what_was_sold_before_them(hotrow, db, proxy):
    create_products(db, {1: 10, 2: 20})
    network = proxy(db)
    pool = Pool(hotrow.serve(network.config + PRODUCTS))
    slow = network.delay_reply(READ, 2)
    earlier = in_background(lambda: pool.available(1))
    slow.wait()
    db.execute("UPDATE product SET stock = 9 WHERE id = 1")
    network.sent.clear()

    keys = [[1], [2, 1], [3], ["01"]] * 10
    answers = concurrently(lambda some: pool.levels(*some), keys, workers=len(keys))

    assert earlier.result() in (9, 10)
    shown = [[level["available"] for level in answer.json["levels"]] if answer.code == "ok" else answer.code
             for answer in answers]
    assert shown == [[9], [20, 9], "unknown_key", [9]] * 10
    assert 0 < network.sent.count(b"hotrow_given") < 10


def test_each_call_keeps_its_own_deadline_whoever_shares_its_query_or_its_queue(hotrow, db, proxy):
    create_products(db, {1: 10})
    network = proxy(db)
    pool = Pool(hotrow.serve('[server]\ndeadline = "60s"\n' + network.config + PRODUCTS))
    first, second = network.delay_reply(READ, 2), network.delay_reply(READ, 8)

    def read(wait):
        answer = pool.instance.request("GET", f"{pool.path}/levels?key=1", None, {"Prefer": f"wait={wait}"})
        return answer.code, second.sprung.is_set()

    earlier = in_background(lambda: read(60))
    first.wait()
    patient = in_background(lambda: read(60))
    time.sleep(0.2)
    assert concurrently(read, [1, 4]) == [("unavailable", False), ("unavailable", True)]
    assert (earlier.result()[0], patient.result()[0]) == ("ok", "ok")


@pytest.mark.databases("postgres")
def test_a_crowd_that_reads_a_damaged_row_costs_a_few_queries(hotrow, db, proxy):
    create_products(db, {1: 10, 2: 5})
    network = proxy(db)
    pool = Pool(hotrow.serve(network.config + PRODUCTS + 'where = "100 / stock > 0"'))
    db.execute("UPDATE product SET stock = 0 WHERE id = 2")
    slow = network.delay_reply(READ, 2)
    earlier = in_background(lambda: pool.available(1))
    slow.wait()
    network.sent.clear()
    answers = concurrently(pool.levels, [1, 2] * 24, workers=48)
    assert earlier.result() == 10
    assert [answer.code for answer in answers] == ["ok", "rejected"] * 24
    assert network.sent.count(b"100 / stock") < 24


@pytest.mark.databases("mysql")
def test_a_key_that_the_database_rejects_fails_only_its_own_call(hotrow, db, proxy):
    db.execute("CREATE TABLE product (id VARCHAR(9) CHARACTER SET latin1 PRIMARY KEY, stock INT)")
    db.insert("product", [("tea", 10)])
    network = proxy(db)
    pool = Pool(hotrow.serve(network.config + PRODUCTS))
    alone = pool.levels("녹차").code
    slow = network.delay_reply(READ, 1)
    earlier = in_background(lambda: pool.available("tea"))
    slow.wait()
    answers = concurrently(pool.levels, ["tea", "녹차"] * 5)
    assert earlier.result() == 10
    assert [answer.code for answer in answers] == ["ok", alone] * 5
