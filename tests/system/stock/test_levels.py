"""Calls that read levels share queries, and none gets an answer that is older than the call."""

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
