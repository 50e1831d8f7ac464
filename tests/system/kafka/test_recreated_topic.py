"""Intake from a topic that is deleted and created again, so that its offsets are used twice."""

import json
import re

import pytest
from devkit.kafka import MockKafka
from harness import eventually
from harness.shop import PRODUCTS, Pool, create_products, outbox, stock_levels
from harness.topics import Topic, kafka_config

only_sqlite = pytest.mark.databases("sqlite")
OLD = [{"book": 1}, {"book": 1, "note": "old"}]
NEW = [{"book": 1}, {"book": 2}, {"book": 2}]  # the first has the same bytes as the one before it


@pytest.fixture
def serve(hotrow, db):
    create_products(db, {1: 100, 2: 100})

    def start(topic, more="", group="", **options):
        intake = f'intake = {{ topic = "{topic.name}", group = "{group or topic.name}", key = "/book"{more} }}'
        return hotrow.serve(f"{db.config}\n{kafka_config(topic.url)}{PRODUCTS}{intake}", **options)

    return start


@pytest.fixture
def create_topic(resources):
    """The mock cannot delete a topic, so each is on a broker of its own."""

    def create(messages):
        topic = Topic(resources.enter_context(MockKafka()), 1, name="orders")
        resources.callback(topic.close)
        topic.send(messages)
        return topic

    return create


def wait_for(db, topic, levels, offset):
    eventually(lambda: (stock_levels(db), topic.committed()) == (levels, [offset]), timeout=40)


def wait_until_first_message_is_known(db):
    eventually(lambda: db.query("SELECT 1 FROM hotrow_intake_partition"))


def subjects(db):
    return sorted(re.sub(":[0-9a-f]{16}$", ":FINGERPRINT", event["subject"]) for event in outbox(db))


def test_new_orders_at_old_offsets_are_taken_once(serve, db, create_topic):
    topic = create_topic(OLD)
    shop = serve(topic)
    wait_for(db, topic, {1: 98, 2: 100}, 2)
    shop.stop()

    topic = create_topic(NEW)
    shop = serve(topic)
    wait_for(db, topic, {1: 97, 2: 98}, 3)
    first, second = ["orders:0:0", "orders:0:1"], ["orders:0:0:FINGERPRINT", "orders:0:1:FINGERPRINT", "orders:0:2"]
    assert subjects(db) == sorted(first + second)
    if db.kind == "sqlite":
        shop.stop()
        topic.send([{"book": 2}])
        serve(topic, group="from-the-start")
        eventually(lambda: "orders:0:3" in subjects(db))
        assert (len(subjects(db)), stock_levels(db)) == (6, {1: 97, 2: 97})


@only_sqlite
def test_a_stale_committed_offset_skips_no_order(serve, db, create_topic):
    topic = create_topic([{"id": id, "book": 1} for id in "ab"])
    shop = serve(topic, ', id = "/id"')
    wait_for(db, topic, {1: 98, 2: 100}, 2)
    wait_until_first_message_is_known(db)
    shop.stop()

    topic = create_topic([{"id": id, "book": 2} for id in "xyz"])
    topic.commit(0, 2)
    shop = serve(topic, ', id = "/id"')
    wait_for(db, topic, {1: 98, 2: 97}, 3)
    assert shop.log.count("has been created again") == 1


@only_sqlite
def test_an_id_that_is_claimed_before_a_crash_stays_its_messages(serve, db, create_topic):
    topic = create_topic(OLD)
    serve(topic, crash_at="intake.after_claim").wait_for_crash()
    serve(topic)
    wait_for(db, topic, {1: 98, 2: 100}, 2)
    assert subjects(db) == ["orders:0:0", "orders:0:1"]


@only_sqlite
def test_orders_that_were_decided_without_a_claim_are_replays_until_the_topic_is_new(hotrow, serve, db, create_topic):
    wrapped = json.dumps({"book": 2})
    topic = create_topic([*OLD, wrapped, {"book": 2, "note": "new"}])
    earlier = hotrow.serve(db.config + PRODUCTS)
    for offset, message in enumerate([*OLD, wrapped, {"book": 1, "note": "of an earlier topic"}]):
        Pool(earlier).reserve({1: 1}, id=f"orders:0:{offset}", data=message).ok()
    earlier.stop()
    shop = serve(topic)
    wait_for(db, topic, {1: 96, 2: 99}, 4)
    assert subjects(db)[4:] == ["orders:0:3:FINGERPRINT"]
    wait_until_first_message_is_known(db)
    shop.stop()

    topic = create_topic(NEW)
    serve(topic)
    wait_for(db, topic, {1: 95, 2: 97}, 3)


@only_sqlite
@pytest.mark.peers
@pytest.mark.parametrize("frozen", [False, True], ids=["running", "frozen"])
def test_a_consumer_that_runs_meanwhile_takes_every_order(serve, db, apache_kafka, resources, frozen):
    topic = Topic(apache_kafka, 1)
    resources.callback(topic.close)
    topic.send(OLD)
    shop = serve(topic)
    wait_for(db, topic, {1: 98, 2: 100}, 2)
    wait_until_first_message_is_known(db)
    if frozen:
        shop.freeze()
    apache_kafka.delete_topic(topic.name)
    apache_kafka.create_topic(topic.name, 1)
    topic.send(NEW)
    shop.thaw()
    shop.wait_for_log("has been created again")
    wait_for(db, topic, {1: 97, 2: 98}, 3)
    assert len(outbox(db)) == 5
