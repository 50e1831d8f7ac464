"""Events over HTTP: the cursor, waiting, and retention."""

import pytest
from harness import concurrently, eventually, in_background
from harness.shop import PRODUCTS, Pool, create_products, restore_events

EVENTS = "/v1/stock/products/events"
only_sqlite = pytest.mark.databases("sqlite")


def ids(instance, **query):
    return [int(event["id"]) for event in instance.get(EVENTS, **query).ok()["events"]]


@pytest.fixture
def shop(hotrow, db):
    create_products(db, {1: 10_000})
    return hotrow.serve(db.config + PRODUCTS)


def test_an_event_is_a_cloud_event_with_the_answer_as_its_data(shop):
    subject = 'é\\","data":{"a\n'
    answer = Pool(shop).reserve({1: 2}, id=subject, data={"subject": "x", "data": "\n"}).ok()
    (event,) = shop.get(EVENTS).ok()["events"]
    assert event.pop("time").endswith("Z")
    assert event == {
        "specversion": "1.0",
        "id": "1",
        "source": "stock/products",
        "type": "reservation.confirmed",
        "subject": subject,
        "datacontenttype": "application/json",
        "data": answer,
    }


def test_a_reader_that_follows_two_instances_misses_nothing(hotrow, db, shop):
    pools = [Pool(shop), Pool(hotrow.serve(db.config + PRODUCTS))]
    writing = in_background(lambda: concurrently(lambda n: pools[n % 2].reserve({1: 1}, id=n).ok(), range(300), 32))
    seen = []
    while len(seen) < 300:
        page = shop.get(EVENTS, after=len(seen), limit=7, wait_ms=30_000).ok()["events"]
        assert 1 <= len(page) <= 7
        seen += page
    writing.result()
    assert [int(event["id"]) for event in seen] == list(range(1, 301))
    assert sorted(int(event["subject"]) for event in seen) == list(range(300))
    assert ids(shop) == list(range(1, 101))
    assert ids(shop, after=17, limit=1000) == list(range(18, 301))
    assert ids(shop, after=300) == ids(shop, after=300, wait_ms=30) == []


@only_sqlite
def test_large_events_shorten_a_page(shop):
    concurrently(lambda n: Pool(shop).reserve({1: 1}, data="x" * 60_000).ok(), range(90), 4)
    first = ids(shop, limit=1000)
    assert 0 < len(first) < 90
    assert first + ids(shop, after=first[-1], limit=1000) == list(range(1, 91))


@pytest.mark.databases("postgres")
def test_a_crowd_of_readers_loads_few_pages_at_once(hotrow, db):
    create_products(db, {1: 5})
    shop = hotrow.serve('[server]\ndeadline = "60s"\n' + db.config + PRODUCTS + 'retain_events = "forever"')
    Pool(shop).reserve({1: 1}).ok()
    admin = db.transaction()
    admin.execute("LOCK TABLE hotrow_event")
    readers = [in_background(lambda: ids(shop)) for _ in range(40)]
    eventually(lambda: db.sessions_that_wait() >= 8)
    for _ in range(20):
        assert (Pool(shop).available(1), db.sessions_that_wait()) == (4, 8)
    admin.commit()
    assert [reader.result() for reader in readers] == [[1]] * 40


@pytest.mark.databases("postgres")
def test_only_a_waiting_reader_makes_the_database_be_watched(hotrow, db, proxy):
    create_products(db, {1: 5})
    wire = proxy(db)
    shop = hotrow.serve(wire.config + PRODUCTS)
    other = Pool(hotrow.serve(db.config + PRODUCTS))
    watch = b"SELECT last_id FROM hotrow_source"
    watching = wire.delay_reply(watch, 0, skip=3)
    reader = in_background(lambda: ids(shop, wait_ms=50_000))
    watching.wait()
    other.reserve({1: 1}).ok()
    assert reader.result() == [1]
    with pytest.raises(AssertionError):
        wire.delay_reply(watch, 0, skip=1).wait(timeout=0.5)


@pytest.mark.databases("postgres")
def test_shutting_down_ends_a_wait(hotrow, db, proxy):
    create_products(db, {1: 5})
    wire = proxy(db)
    shop = hotrow.serve(wire.config + PRODUCTS)
    watching = wire.delay_reply(b"SELECT last_id FROM hotrow_source", 0, skip=1)
    reader = in_background(lambda: shop.get(EVENTS, wait_ms=3_600_000))
    watching.wait()
    assert shop.stop() == 0
    reader.result().problem(503, "unavailable")


def test_old_events_are_gone(hotrow, db):
    create_products(db, {1: 5})
    shop = hotrow.serve(db.config + PRODUCTS + 'retain_events = "100ms"')
    for _ in range(2):
        Pool(shop).reserve({1: 1}).ok()
    eventually(lambda: ids(shop) == [])
    shop.get(EVENTS, after=1, wait_ms=30_000).problem(410, "gone")
    assert ids(shop, after=2) == []
    shop.stop()

    shop = hotrow.serve(db.config + PRODUCTS)
    for _ in range(2):
        Pool(shop).reserve({1: 1}).ok()
    shop.get(EVENTS, after=0).problem(410, "gone")
    assert ids(shop) == ids(shop, after=2) == [3, 4]


@only_sqlite
def test_a_cursor_past_the_last_event_is_gone_even_while_it_waits(shop, db):
    for _ in range(6):
        Pool(shop).reserve({1: 1}).ok()
    waiting = in_background(lambda: shop.get(EVENTS, after=6, wait_ms=10_000))
    assert ids(shop, after=6, wait_ms=200) == []
    restore_events(db, 2)
    for answer in [waiting.result(timeout=5), shop.get(EVENTS, after=6, wait_ms=30_000)]:
        detail = answer.problem(410, "gone")["detail"]
        assert "after is 6, but the last event is 2: the database has been restored" in detail
    shop.get(EVENTS, after=2**63 - 1).problem(410, "gone")
    assert ids(shop, after=1) == [2]


@only_sqlite
def test_a_workflow_has_events_of_its_own(hotrow, db):
    db.execute("CREATE TABLE orders (id BIGINT PRIMARY KEY, status TEXT)")
    db.insert("orders", [(7, "placed")])
    orders = '[workflows.orders]\ntable = "orders"\nkey = "id"\ncolumn = "status"\n'
    shop = hotrow.serve(db.config + orders + 'actions.cancel = { from = "placed", to = "cancelled" }')
    answer = shop.post("/v1/workflows/orders/apply", {"key": 7, "action": "cancel"}).ok()
    (event,) = shop.get("/v1/workflows/orders/events").ok()["events"]
    assert (event["source"], event["type"], event["subject"]) == ("workflows/orders", "workflow.applied", "7")
    assert event["data"] == answer
    shop.get("/v1/workflows/orders/events", after=2).problem(410, "gone")
    assert shop.get("/v1/workflows/orders/backlog").ok() == {"topics": []}


@only_sqlite
def test_a_bad_query_names_its_field(shop):
    bad = [("after", -1), ("after", "x"), ("after", 2**63), ("after", [1, 2]), ("limit", 0), ("limit", 1001)]
    for field, value in [*bad, ("wait_ms", -1), ("wait_ms", 2**63 - 1), ("wait", 1)]:
        assert field in shop.get(EVENTS, **{field: value}).problem(400, "invalid_request")["detail"]
    shop.get("/v1/stock/other/events").problem(404, "not_found")
