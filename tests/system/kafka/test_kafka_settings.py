"""Settings of Kafka that cannot work."""

import pytest
from devkit.process import Port
from harness.shop import PRODUCTS, create_products
from harness.topics import kafka_config

pytestmark = pytest.mark.databases("sqlite")


@pytest.fixture
def nowhere(db, resources):
    """An address of ours at which nothing listens."""
    create_products(db, {1: 1})
    port = Port()
    resources.callback(port.close)
    return f"127.0.0.1:{port.number}"


@pytest.mark.parametrize(
    "properties, pool, message",
    [
        ({}, 'publish = { topic = "a b" }', "publish.topic: it is not the name of a topic"),
        ({}, 'publish = [{ topic = "a", types = "reservation.hold" }]', "reservation.held"),
        ({}, 'publish = { topic = "a", per_line = { x = "/a~b" } }', "per_line.x: it is not a JSON pointer"),
        ({}, 'publish = { topic = "a", headers = { hotrow-id = "1" } }', "hotrow's own"),
        ({}, 'publish = [{ topic = "a" }, { topic = "a", per_line = { x = 1 } }]', "two targets send"),
        ({}, 'intake = { topic = "a" }', "intake.key"),
        ({}, 'intake = { topic = "a", key = "/k", id = "orderId" }', "intake.id: it is not a JSON pointer"),
        ({}, 'intake = { topic = "a", key = "/k", pool = "coupons" }', "intake.pool: it is not a JSON pointer"),
        ({}, 'per_user = 1\nintake = { topic = "a", key = "/k" }', "intake.user"),
        ({}, 'intake = { topic = "a", key = "/k" }\npublish = { topic = "a" }', "its own events"),
        ({"sasl_jaas_config": "secret"}, "", "Java JAAS configuration is not supported"),
        ({"enable_auto_offset_store": "true"}, "", "need it to be false"),
        ({"group_id": "g"}, "", "intake has `group`"),
        ({"acks": "1"}, "", "acks"),
    ],
)
def test_serve_refuses(hotrow, db, nowhere, properties, pool, message):
    done = hotrow.run("serve", config=f"{db.config}\n{kafka_config(nowhere, **properties)}{PRODUCTS}{pool}")
    assert done.returncode == 1 and message in done.stderr and "secret" not in done.stderr


def test_publish_needs_kafka(hotrow, db):
    done = hotrow.run("serve", config=f'{db.config}\n{PRODUCTS}publish = {{ topic = "a" }}')
    assert done.returncode == 1 and "add [kafka]" in done.stderr


def test_check_finds_a_missing_topic_and_a_missing_broker(hotrow, db, kafka, new_topic, nowhere):
    there = new_topic().name
    pool = f'{PRODUCTS}publish = {{ topic = "{there}" }}\nintake = {{ topic = "missing", key = "/k" }}'
    done = hotrow.run("check", config=f"{db.config}\n{kafka_config(kafka.url)}{pool}")
    assert done.returncode == 0 and 'no topic "missing"' in done.stdout and there not in done.stdout
    done = hotrow.run("check", config=f"{db.config}\n{kafka_config(nowhere)}{pool}")
    assert done.returncode == 1 and "cannot reach Kafka" in done.stdout
