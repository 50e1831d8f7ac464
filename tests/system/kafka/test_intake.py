"""Orders in from Kafka."""

import json
import random
import signal
import time
from collections import Counter

import pytest
from harness import COMMIT, eventually
from harness.metrics import Metrics
from harness.shop import PRODUCTS, Pool, create_products, outbox, stock_levels
from harness.topics import kafka_config

only_sqlite = pytest.mark.databases("sqlite")
POINTERS = 'id = "/orderId", user = "/renter", items = "/lines", key = "/book", quantity = "/count"'


@pytest.fixture
def orders(new_topic):
    return new_topic(2)


@pytest.fixture
def serve(hotrow, db, kafka, orders):
    def start(more="", *, pointers=POINTERS, store=db, crash_at="", **properties):
        intake = f'intake = {{ topic = "{orders.name}", group = "{orders.name}", {pointers} }}\n'
        config = f"{store.config}\n{kafka_config(kafka.url, **properties)}{PRODUCTS}{intake}{more}"
        return hotrow.serve(config, crash_at=crash_at)

    return start


def order(id, book=1, count=1):
    return {"orderId": id, "renter": "u", "lines": [{"book": book, "count": count}]}


def drain(topic, count):
    eventually(lambda: sum(topic.committed()) == count, timeout=120)


def verdicts(db):
    """By subject, of which none may have two."""
    events = [event for event in outbox(db) if event["type"] in ("reservation.confirmed", "reservation.refused")]
    found = {event["subject"]: event["data"].get("code", "taken") for event in events}
    assert len(found) == len(events)
    return found


def test_each_order_gets_one_verdict_however_often_it_comes(serve, db, orders):
    db.execute("CREATE TABLE product (id BIGINT PRIMARY KEY, stock INT CHECK (stock <> 4))")
    db.insert("product", [(1, 2), (2, 5)])
    batch = [order("a"), order(2), order("late"), order("unknown", book=9), order("checked", book=2)]
    batch += [{"orderId": "broken", "renter": "u"}]
    orders.send(batch + batch, partition=0)
    pool = Pool(serve())
    drain(orders, 12)
    expected = {"a": "taken", "2": "taken", "late": "sold_out", "unknown": "unknown_key", "checked": "rejected"}
    expected["broken"] = "invalid_request"
    assert verdicts(db) == expected

    pool.release("a").ok()
    pool.restock({1: 10, 2: 10}).ok()
    orders.send(batch, partition=1)
    drain(orders, 18)
    assert verdicts(db) == expected
    assert stock_levels(db) == {1: 11, 2: 15}
    assert pool.state("late") == pool.release("late").ok()["state"] == "refused"
    assert pool.reserve({1: 1}, id="late").problem(409, "wrong_state")["state"] == "refused"
    pool.confirm("late").problem(409, "wrong_state")


@only_sqlite
def test_an_order_whose_id_is_taken_is_refused_once(serve, db, orders):
    create_products(db, {1: 5})
    pool = Pool(serve())
    pool.release("cancelled").ok()
    orders.send([order("a"), order("b", count=9)], partition=0)
    drain(orders, 2)
    orders.send(2 * [order("a", count=2), order("b"), order("cancelled")], partition=0)
    drain(orders, 8)
    refusals = [event["data"] for event in outbox(db) if event["subject"].startswith("reused:")]
    assert sorted((data["id"], data["code"]) for data in refusals) == [
        ("a", "id_reused"),
        ("b", "id_reused"),
        ("cancelled", "wrong_state"),
    ]
    assert len(verdicts(db)) == 5 and stock_levels(db) == {1: 4}


@only_sqlite
def test_an_unreadable_message_is_refused_with_its_reason_and_place(serve, db, orders):
    create_products(db, {1: 5})
    unreadable = [
        (None, "the message is null"),
        (b"null", "the message is null"),
        (b"", "not JSON"),
        (b'{"orderId": "\xff"}', "not JSON"),
        (b"[" * 100, "nested"),
        ([1], "/orderId is missing"),
        (order("nul\0"), "/orderId"),
        (order("x" * 256), "/orderId"),
        (order(1.5), "/orderId must be"),
        ({"orderId": "a"}, "/renter is missing"),
        (order("b") | {"lines": 1}, "/lines must be an array"),
        (order("c") | {"lines": []}, "must not be empty"),
        (order("d") | {"lines": [{"count": 1}]}, "/lines/0/book is missing"),
        (order("e", count=-1), "/lines/0/count must be a positive integer"),
        (order("f", book="twelve"), "key"),
        (order("g") | {"note": "x" * 70_000}, "larger than 64 KiB"),
    ]
    orders.send([*(message for message, _ in unreadable), order("good")], partition=1)
    serve()
    drain(orders, len(unreadable) + 1)
    *refusals, taken = outbox(db)
    assert (taken["subject"], stock_levels(db)) == ("good", {1: 4})
    for offset, (event, (_, reason)) in enumerate(zip(refusals, unreadable, strict=True)):
        data = event["data"]
        assert event["type"] == "reservation.refused" and reason in data["detail"]
        assert (data["topic"], data["partition"], data["offset"]) == (orders.name, 1, offset)
    assert (refusals[0]["subject"], refusals[-1]["subject"]) == (f"{orders.name}:1:0", "g")


@only_sqlite
def test_the_message_becomes_data_unchanged_and_its_place_is_the_default_id(serve, db, orders):
    create_products(db, {2**63 - 1: 1})
    message = b'{"book":9223372036854775807,"price":12.50,"big":1e400,"day":[2024,2,29],"at":1709164800.000000000}'
    orders.send([message, message], partition=0)
    shop = serve(pointers='key = "/book"')
    drain(orders, 2)
    assert verdicts(db) == {f"{orders.name}:0:0": "taken", f"{orders.name}:0:1": "sold_out"}
    assert shop.get("/v1/stock/products/events").text.count(f'"data":{message.decode()}') == 2


def connect_envelope(payload):
    return {"schema": {"type": "string", "optional": False, "name": "io.debezium.data.Json"}, "payload": payload}


def with_registry_header(message):
    return b"\0\0\0\0\x2a" + json.dumps(message).encode()


@only_sqlite
def test_an_order_is_taken_out_of_its_wrappers(serve, db, orders):
    create_products(db, {1: 100})
    wrappers = [
        json.dumps,
        connect_envelope,
        lambda inner: connect_envelope(json.dumps(inner)),
        with_registry_header,
        lambda inner: with_registry_header(json.dumps(inner)),
    ]
    orders.send([wrap(order(id)) for id, wrap in enumerate(wrappers)], partition=0)
    own_payload = order("own") | {"payload": order("inner")}
    others = [own_payload, json.dumps(order("bad", count=0)), "text", b"\0\0\0\0\x2a\x02a", json.dumps(order(1))]
    orders.send(others, partition=0)
    serve()
    drain(orders, 10)
    unreadable = dict.fromkeys(["bad", f"{orders.name}:0:7", f"{orders.name}:0:8"], "invalid_request")
    assert verdicts(db) == dict.fromkeys([*"01234", "own"], "taken") | unreadable
    data = [event["data"]["data"] for event in outbox(db) if event["type"] == "reservation.confirmed"]
    assert data == [*map(order, range(5)), own_payload]


@only_sqlite
def test_pointers_may_start_at_the_envelope(serve, db, orders):
    create_products(db, {1: 100})
    orders.send([connect_envelope(order("a")), connect_envelope(json.dumps(order("b")))])
    serve(pointers='id = "/payload/orderId", items = "/payload/lines", key = "/book"')
    drain(orders, 2)
    assert verdicts(db) == {"a": "taken", "b": "taken"}


@only_sqlite
def test_retain_covers_refusals(serve, db, orders):
    create_products(db, {1: 0})
    orders.send([order("a"), None], partition=0)
    serve('retain = "100ms"')
    drain(orders, 2)
    for table in ["hotrow_reservation", "hotrow_intake_id"]:
        eventually(lambda: db.value(f"SELECT COUNT(*) FROM {table}") == 0)
    assert verdicts(db) == {"a": "sold_out", f"{orders.name}:0:1": "invalid_request"}


@pytest.mark.databases("mysql")
@pytest.mark.parametrize("place", ["stock.before_commit", "stock.after_commit", "intake.before_refusal"])
def test_a_consumer_that_is_killed_loses_and_doubles_nothing(serve, db, orders, place):
    create_products(db, {1: 60})
    orders.send([*map(order, range(100)), None])
    serve(crash_at=place).wait_for_crash()
    serve()
    drain(orders, 101)
    assert sorted(verdicts(db).values()) == ["invalid_request"] + 40 * ["sold_out"] + 60 * ["taken"]
    assert stock_levels(db) == {1: 0}


@pytest.mark.databases("postgres")
def test_orders_sent_twice_while_instances_and_the_broker_die_use_up_exactly_their_demand(serve, db, kafka, orders):
    chance, demand, batch = random.Random(6), Counter(), []
    for id in range(900):
        lines = [{"book": chance.randrange(50), "count": chance.randint(1, 9)} for _ in range(chance.randint(1, 12))]
        batch.append({"orderId": id, "renter": "u", "lines": lines})
        for line in lines:
            demand[line["book"]] += line["count"]
    create_products(db, demand)
    orders.send(batch[:300])
    serve(crash_at="stock.after_commit").wait_for_crash()
    survivor = serve()
    orders.send(batch[300:])
    eventually(lambda: len(verdicts(db)) > 300, timeout=90)
    kafka.kill()
    survivor.kill()
    survivor.wait()
    kafka.start()
    serve()
    orders.send(reversed(batch))
    drain(orders, 1800)
    assert verdicts(db) == {str(id): "taken" for id in range(900)}
    assert set(stock_levels(db).values()) == {0}


@pytest.mark.databases("postgres")
@pytest.mark.parametrize("end", [signal.SIGKILL, signal.SIGTERM], ids=["killed", "stopped"])
def test_the_offset_waits_for_a_locked_row_and_other_orders_do_not(serve, db, orders, end):
    create_products(db, {1: 5, 2: 5})
    admin = db.transaction()
    admin.execute("UPDATE product SET stock = stock WHERE id = 2")
    orders.send([order("a"), order("locked", book=2), order("b")], partition=0)
    shop = serve('[server]\ndeadline = "2s"')
    eventually(lambda: verdicts(db) == {"a": "taken", "b": "taken"})
    drain(orders, 1)
    shop.send_signal(end)
    assert shop.wait() in (0, -signal.SIGKILL)
    assert sum(orders.committed()) == 1
    admin.commit()
    serve()
    drain(orders, 3)
    assert stock_levels(db) == {1: 3, 2: 4}


@pytest.mark.databases("postgres")
def test_it_pauses_while_sql_is_down_and_stays_in_its_group(serve, db, orders, proxy):
    create_products(db, {1: 10_000})
    wire = proxy(db)
    shop = serve(store=wire, max_poll_interval_ms="3000")
    lost_commit = wire.drop_reply(COMMIT)
    orders.send([order("first")])
    lost_commit.wait()
    drain(orders, 1)
    wire.go_down()
    orders.send(map(order, range(4500)))  # more than it takes in at once
    shop.wait_for_log("orders wait")
    with pytest.raises(RuntimeError):
        shop.wait_for_log("max.poll.interval.ms", timeout=6)
    assert sum(orders.committed()) == 1
    wire.heal()
    drain(orders, 4501)
    shop.wait_for_log("intake works again")
    assert list(verdicts(db).values()) == 4501 * ["taken"]
    assert stock_levels(db) == {1: 10_000 - 4501}


@only_sqlite
def test_it_outlasts_the_broker_and_can_stop_without_it(serve, db, kafka, orders):
    create_products(db, {1: 5})
    shop = serve()
    orders.send([order("before")])
    drain(orders, 1)
    kafka.kill()
    eventually(lambda: Metrics(shop).value("hotrow_background_failing", task="intake consumer") == 1)
    kafka.start()
    orders.send([order("after")])
    eventually(lambda: verdicts(db) == {"before": "taken", "after": "taken"}, timeout=90)
    shop.wait_for_log("intake consumer works again")
    kafka.kill()
    assert shop.stop() == 0


@only_sqlite
def test_it_stops_though_its_last_offset_cannot_be_committed(serve, db, kafka, orders):
    create_products(db, {1: 5})
    shop = serve(auto_commit_interval_ms="600000")
    orders.send([order("a")])
    eventually(lambda: verdicts(db), timeout=90)
    kafka.kill()
    assert shop.stop() == 0


@pytest.mark.databases("postgres")
@pytest.mark.parametrize("strategy", ["range", "cooperative-sticky"])
def test_the_committed_offset_never_goes_down_as_partitions_move(serve, db, orders, strategy):
    create_products(db, {1: 1_000_000})
    history, sent = [[0, 0]], 0

    def load_until(condition):
        nonlocal sent
        while not condition():
            orders.send(map(order, range(sent, sent + 20)))
            sent += 20
            history.append(orders.committed())

    serve(partition_assignment_strategy=strategy)
    load_until(lambda: min(history[-1]) > 0)
    b = serve(partition_assignment_strategy=strategy)
    load_until(lambda: "reads partition" in b.log)
    mark = history[-1]
    load_until(lambda: all(now > then for now, then in zip(history[-1], mark)))
    drain(orders, sent)
    b.stop()
    for _ in range(45):  # with no new message to hide an old offset, for longer than the way back takes
        history.append(orders.committed())
        time.sleep(0.1)
    mark = history[-1]
    load_until(lambda: all(now > then + 20 for now, then in zip(history[-1], mark)))
    drain(orders, sent)
    for offsets in zip(*history):
        assert list(offsets) == sorted(offsets)
    assert len(verdicts(db)) == sent and stock_levels(db) == {1: 1_000_000 - sent}


@only_sqlite
def test_a_trace_goes_from_an_order_to_its_verdict(serve, db, orders, new_topic):
    trace = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01"
    create_products(db, {1: 1})
    published = new_topic()
    serve(f'publish = {{ topic = "{published.name}" }}')
    orders.send([order("taken"), order("refused")], 0, traceparent=trace)
    orders.send([order("plain")], 0, traceparent="none")
    records = published.first_deliveries(3)
    found = {each.key: (each.headers.get("traceparent"), each.json.get("traceparent")) for each in records}
    assert found == {"taken": (trace, trace), "refused": (trace, trace), "plain": (None, None)}
