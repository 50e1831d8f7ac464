"""Past a queue's bound callers are refused, and those before them are served."""

from concurrent.futures import as_completed

import pytest

from harness import in_background
from harness.shop import PRODUCTS, create_products, stock_levels

LINES = 5000
QUEUED = 50_000 // LINES


@pytest.mark.databases("postgres")
def test_a_full_pool_refuses_at_once_and_finishes_what_it_accepted(hotrow, db):
    create_products(db, dict.fromkeys(range(LINES), 100))
    shop = hotrow.serve('[server]\ndeadline = "2m"\n' + db.config + PRODUCTS)
    shop.timeout = 180
    other_instance = db.transaction()
    other_instance.execute("UPDATE hotrow_source SET last_id = last_id")

    def order(number):
        return shop.post("/v1/stock/products/reserve", {"id": number, "items": [{"key": key} for key in range(LINES)]})

    # Besides those in the queue, one may be under way.
    answers = as_completed([in_background(lambda n=n: order(n)) for n in range(QUEUED + 4)])
    for _ in range(3):
        refusal = next(answers).result()
        refusal.problem(503, "overloaded")
        assert refusal.headers["Retry-After"]
    shop.get("/healthz").ok()

    other_instance.rollback()
    codes = [answer.result().code for answer in answers]
    assert set(codes) <= {"ok", "overloaded"} and codes.count("ok") >= QUEUED
    assert set(stock_levels(db).values()) == {100 - codes.count("ok")}
