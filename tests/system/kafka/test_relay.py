"""Events out to Kafka."""

import time

import pytest
from harness import Certificate, concurrently, eventually
from harness.metrics import Metrics
from harness.shop import PRODUCTS, Pool, create_products, restore_events
from harness.topics import kafka_config

only_sqlite = pytest.mark.databases("sqlite")


@pytest.fixture
def serve(hotrow, db, kafka):
    create_products(db, {1: 100_000, 2: 100_000})

    def start(publish, more="", **options):
        return hotrow.serve(f"{db.config}\n{kafka_config(kafka.url)}{PRODUCTS}publish = {publish}\n{more}", **options)

    return start


def to(topic):
    return f'{{ topic = "{topic.name}" }}'


def waiting(shop):
    return {each["topic"]: each["waiting"] for each in shop.get("/v1/stock/products/backlog").ok()["topics"]}


def hold_confirm_release(pool, ids):
    def live(id):
        pool.reserve({1: 1}, id=str(id), hold_ms=600_000).ok()
        pool.confirm(str(id)).ok()
        pool.release(str(id)).ok()

    concurrently(live, ids, 8)


def assert_whole_lives(topic, count):
    lives = {}
    for record in topic.first_deliveries(3 * count):
        lives.setdefault(record.key, []).append(record.json["data"]["state"])
    assert lives == {str(id): ["held", "confirmed", "released"] for id in range(count)}


def test_one_of_two_instances_sends_each_event_as_http_shows_it(serve, new_topic):
    topic = new_topic()
    shops = [serve(to(topic)), serve(to(topic))]
    concurrently(lambda n: Pool(shops[n % 2]).reserve({1: 1}).ok(), range(50), 8)
    records = sorted(topic.first_deliveries(50), key=lambda record: record.place)
    eventually(lambda: waiting(shops[0]) == {topic.name: 0})
    assert len(topic.records()) == 50
    assert [record.json for record in records] == shops[0].get("/v1/stock/products/events").ok()["events"]
    assert all(record.key == record.json["subject"] for record in records)
    assert records[0].headers == {
        "content-type": "application/cloudevents+json",
        "hotrow-source": "stock/products",
        "hotrow-id": "1",
        "hotrow-type": "reservation.confirmed",
    }


@only_sqlite
def test_each_key_goes_to_the_partition_that_java_chooses(serve, new_topic):
    # What BuiltInPartitioner of kafka-clients 3.8.1 gives for order-0 to order-99.
    javas = "6639449714647526419510376600377691348319964481414101140771500496085033613888522900702491649344811134"
    topic = new_topic(10)
    pool = Pool(serve(to(topic)))
    concurrently(lambda n: pool.reserve({1: 1}, id=f"order-{n}").ok(), range(100), 8)
    ours = {record.key: record.partition for record in topic.first_deliveries(100)}
    assert ours == {f"order-{n}": int(partition) for n, partition in enumerate(javas)}


@only_sqlite
def test_per_line_sends_the_consumers_own_objects(serve, new_topic):
    topic = new_topic(1)
    line = 'book = "/key", left = "/row/stock", renter = "/user", extra = "/data/extra", none = "/x/y", fee = 2'
    rented = f'{{ topic = "{topic.name}", per_line = {{ {line} }}, '
    returned = f'{{ topic = "{topic.name}", types = ["reservation.released"], per_line = {{ status = "BACK" }} }}'
    shop = serve(f'[{rented} headers = {{ __TypeId__ = "rental" }} }}, {returned}]', 'include = ["stock"]')
    extra = b"[9007199254740993,1.10,[2024,2,29]," + b"[" * 29 + b"]" * 29 + b"]"
    order = b'{"id":"a","user":"u","items":[{"key":1},{"key":2}],"data":{"extra":' + extra + b"}}"
    Pool(shop).restock({2: 1}).ok()
    shop.post("/v1/stock/products/reserve", order).ok()
    Pool(shop).release("a").ok()

    records = topic.first_deliveries(4)
    assert [record.place for record in records] == [(2, 0), (2, 1), (3, 0), (3, 1)]
    assert [record.headers.get("__TypeId__") for record in records] == ["rental", "rental", None, None]
    assert records[1].value == b'{"book":2,"extra":' + extra + b',"fee":2,"left":100001,"none":null,"renter":"u"}'
    assert records[3].json == {"status": "BACK"}


@only_sqlite
def test_a_workflow_publishes(serve, db, new_topic):
    topic = new_topic()
    db.execute("CREATE TABLE orders (id BIGINT PRIMARY KEY, status TEXT)")
    db.insert("orders", [(7, "placed")])
    orders = f"""[workflows.orders]
        table = "orders"
        key = "id"
        column = "status"
        actions.cancel = {{ from = "placed", to = "cancelled" }}
        publish = {{ topic = "{topic.name}", per_line = {{ order = "/key", status = "/to" }} }}"""
    serve("[]", orders).post("/v1/workflows/orders/apply", {"key": 7, "action": "cancel"}).ok()
    assert topic.first_deliveries(1)[0].json == {"order": 7, "status": "cancelled"}


def test_another_instance_takes_over_from_one_that_died_after_sending(serve, db, new_topic):
    topic = new_topic()
    first = serve(to(topic), crash_at="relay.after_send")
    eventually(lambda: db.value("SELECT expires_ms FROM hotrow_relay"))
    hold_confirm_release(Pool(serve(to(topic))), range(20))
    first.wait_for_crash()
    assert_whole_lives(topic, 20)
    assert len(topic.records()) > 60  # what it had sent came again


@pytest.mark.databases("postgres")
def test_a_relay_that_wakes_up_after_a_takeover_keeps_the_order(serve, db, new_topic):
    topic = new_topic()
    first = serve(to(topic))
    eventually(lambda: db.value("SELECT expires_ms FROM hotrow_relay"))
    second = serve(to(topic))
    hold_confirm_release(Pool(second), range(10))
    first.freeze()
    hold_confirm_release(Pool(second), range(10, 20))
    assert_whole_lives(topic, 20)
    first.thaw()
    hold_confirm_release(Pool(second), range(20, 30))
    first.wait_for_log("another instance has taken over")
    assert_whole_lives(topic, 30)


@only_sqlite
def test_a_relay_that_can_make_no_producer_gives_way(serve, hotrow, db, kafka, new_topic, tmp_path):
    topic, authority = new_topic(), Certificate(tmp_path / "ca.pem").path
    first = serve(to(topic))
    eventually(lambda: db.value("SELECT expires_ms FROM hotrow_relay"))
    secure = kafka_config(kafka.url, security_protocol="SSL", ssl_ca_location=authority)
    broken = hotrow.serve(f"{db.config}\n{secure}{PRODUCTS}publish = {to(topic)}")
    authority.unlink()
    first.stop()
    broken.wait_for_log(f"relay to {topic.name} fails")
    hold_confirm_release(Pool(serve(to(topic))), range(3))
    assert_whole_lives(topic, 3)


@only_sqlite
def test_a_stalled_topic_blocks_no_other_and_keeps_its_events(serve, db, kafka, new_topic):
    stalled, flowing = new_topic(None), new_topic()
    shop = serve(f"[{to(stalled)}, {to(flowing)}]", 'retain_events = "1ms"')
    hold_confirm_release(Pool(shop), range(20))
    assert_whole_lives(flowing, 20)
    shop.wait_for_log("events wait in SQL")
    eventually(lambda: waiting(shop) == {stalled.name: 60, flowing.name: 0})
    kafka.provide_topic(stalled.name)
    assert_whole_lives(stalled, 20)
    eventually(lambda: db.value("SELECT COUNT(*) FROM hotrow_event") == 0)


@pytest.mark.databases("postgres")
def test_a_new_topic_starts_after_the_events_that_are_gone_and_rests_there(hotrow, serve, db, new_topic):
    earlier = hotrow.serve(f'{db.config}{PRODUCTS}retain_events = "1ms"')
    Pool(earlier).reserve({1: 1}).ok()
    eventually(lambda: db.value("SELECT COUNT(*) FROM hotrow_event") == 0)
    earlier.stop()
    db.execute("CREATE SEQUENCE renewals")
    count = "BEGIN PERFORM nextval('renewals'); RETURN NEW; END"
    db.execute(f"CREATE FUNCTION count_one() RETURNS trigger LANGUAGE plpgsql AS $$ {count} $$")
    db.execute("CREATE TRIGGER renewed AFTER UPDATE ON hotrow_relay FOR EACH ROW EXECUTE FUNCTION count_one()")

    topic, started = new_topic(), time.monotonic()
    shop = serve(to(topic))
    renewals = eventually(lambda: (seen := db.value("SELECT last_value FROM renewals")) >= 4 and seen)
    assert renewals <= 2 + (time.monotonic() - started)  # one a second, or fewer on a slow machine
    Pool(shop).reserve({1: 1}).ok()
    assert [record.json["id"] for record in topic.first_deliveries(1)] == ["2"]


@only_sqlite
def test_with_kafka_down_stock_works_and_the_backlog_shows(serve, kafka, new_topic):
    topic = new_topic()
    shop = serve(to(topic))
    hold_confirm_release(Pool(shop), range(5))
    eventually(lambda: waiting(shop) == {topic.name: 0})
    kafka.kill()
    hold_confirm_release(Pool(shop), range(5, 10))
    (backlog,) = shop.get("/v1/stock/products/backlog").ok()["topics"]
    (oldest,) = shop.get("/v1/stock/products/events", after=15, limit=1).ok()["events"]
    assert backlog == {"topic": topic.name, "waiting": 15, "since": oldest["time"]}
    assert shop.stop() == 0

    shop = serve(to(topic))
    shop.wait_for_log("15 events wait in SQL")
    relay = {"source": "stock/products", "task": f"relay to {topic.name}"}
    eventually(lambda: Metrics(shop).value("hotrow_background_failures_total", **relay) >= 2)
    kafka.start()
    assert_whole_lives(topic, 10)
    eventually(lambda: Metrics(shop).value("hotrow_background_failing", **relay) == 0)
    assert shop.log.count("events wait in SQL") == 1


@only_sqlite
def test_nothing_passes_an_event_that_cannot_be_sent(hotrow, db, kafka, serve, new_topic):
    topic = new_topic(1)
    small = kafka_config(kafka.url, message_max_bytes="2000")
    shop = hotrow.serve(f"{db.config}\n{small}{PRODUCTS}publish = {to(topic)}")
    for id, size in enumerate([1, 3000, 1]):
        Pool(shop).reserve({1: 1}, id=id, data="x" * size).ok()
    shop.wait_for_log("too large")
    eventually(lambda: waiting(shop) == {topic.name: 2})
    shop.stop()
    serve(to(topic))
    topic.first_deliveries(3)
    assert [record.key for record in topic.records()] == ["0", "1", "2"]


def sell(shop, ids):
    for id in ids:
        Pool(shop).reserve({1: 1}, id=id).ok()


def relayed(db):
    return db.value("SELECT last_id FROM hotrow_relay")


def wait_for_subjects(topic, ids):
    eventually(lambda: {record.key for record in topic.records()} >= set(ids), timeout=20)


def test_events_after_a_restore_are_relayed_though_their_ids_were(serve, db, new_topic):
    topic = new_topic(1)
    shop = serve(to(topic))
    sell(shop, "abcdef")
    eventually(lambda: relayed(db) == 6)
    restore_events(db, 2)
    sell(shop, "uvwxyz")
    wait_for_subjects(topic, "uvwxyz")
    shop.wait_for_log("as after a restore")
    eventually(lambda: relayed(db) == 8)


@only_sqlite
def test_what_kafka_acknowledges_does_not_count_once_a_restore_has_undone_it(serve, db, kafka, new_topic):
    topic = new_topic(1)
    shop = serve(to(topic))
    sell(shop, "a")
    eventually(lambda: relayed(db) == 1)
    kafka.kill()
    sell(shop, "b")
    shop.wait_for_log("1 events wait in SQL")
    restore_events(db, 1)
    sell(shop, "z")
    kafka.start()
    wait_for_subjects(topic, "z")


@only_sqlite
def test_a_stored_cursor_past_the_last_event_starts_again(serve, db, new_topic):
    topic = new_topic(1)
    serve(to(topic)).stop()
    db.execute("UPDATE hotrow_relay SET last_id = 60")
    sell(serve(to(topic)), "ab")
    wait_for_subjects(topic, "ab")
