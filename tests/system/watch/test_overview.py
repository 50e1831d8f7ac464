"""What the dashboard is told."""

import json
import uuid

import pytest
from harness import eventually
from harness.shop import Pool


def keys_shown(shop):
    return [row["key"] for row in shop.get("/dashboard/overview").ok()["pools"][0]["rows"] or []]


def test_a_pool_shows_its_busiest_rows_and_then_its_first_listed_ones(hotrow, db):
    binary = db.pick(sqlite="TEXT", mysql="BINARY(16)", postgres="UUID")
    item = uuid.uuid4()
    db.execute(f"CREATE TABLE shelf (store INT, item {binary}, stock INT, PRIMARY KEY (store, item))")
    db.insert("shelf", [(n, db.pick(sqlite=str(item), mysql=item.bytes, postgres=str(item)), 9) for n in range(20)])
    settings = 'table = "shelf"\nkey = ["store", "item"]\nremaining = "stock"\nwhere = "store <> 1"\n'
    shop = hotrow.serve(f"{db.config}[stock.products]\n{settings}")
    for store in (19, 19, 19, 2, 2, 99):
        Pool(shop).reserve({(store, str(item)): 1})
    expected = [[str(store), str(item)] for store in (19, 2, 0, 3, 4, 5, 6, 7)]
    eventually(lambda: [json.loads(key) for key in keys_shown(shop)] == expected)
    assert Pool(shop).available(keys_shown(shop)[0]) == 6  # a key can be looked up as it is shown


@pytest.mark.databases("sqlite")
def test_keys_are_ranked_by_requests_and_a_source_has_only_its_own_keys(shop):
    for _ in range(3):
        shop.post("/v1/counters/views/add", {"key": "boots", "by": 50}).ok()
    shop.post("/v1/workflows/orders/apply", {"key": "01", "action": "cancel"}).ok()
    views = {"source": "counters/views", "key": "boots", "requests": 3}
    order = {"source": "workflows/orders", "key": "1", "requests": 1}
    eventually(lambda: shop.get("/dashboard/overview").ok()["hot_keys"] == [views, order])
    assert shop.get("/dashboard/overview", source="workflows/orders").ok()["hot_keys"] == [order]
    shop.get("/dashboard/overview", source="workflows/none").problem(404, "not_found")
