"""What only Apache Kafka and Java can show."""

import re
import subprocess
from pathlib import Path

import pytest
from devkit.kafka import SMALL_JVM, ApacheKafka
from devkit.peers import conda_programs, maven_classpath
from harness import eventually
from harness.shop import PRODUCTS, Pool, create_products, outbox
from harness.topics import Topic, kafka_config

pytestmark = [pytest.mark.peers, pytest.mark.databases("sqlite")]

SPRING = [
    "org.springframework.kafka:spring-kafka:3.3.7",
    "com.fasterxml.jackson.datatype:jackson-datatype-jsr310:2.18.4",
]


@pytest.fixture
def kafka(apache_kafka):
    return apache_kafka


def test_spring_reads_what_it_sent_from_the_partitions_that_java_chose(hotrow, db, kafka, new_topic, tmp_path):
    orders, rentals = new_topic(10), new_topic(10)
    create_products(db, {2**63 - 1: 100})
    pool = f"""
        intake = {{ topic = "{orders.name}", id = "/orderId", items = "/lines", key = "/productId" }}
        [stock.products.publish]
        topic = "{rentals.name}"
        headers = {{ __TypeId__ = "rental" }}
        [stock.products.publish.per_line]
        book = "/key"
        renter = "/data/renter"
        day = "/data/day"
        at = "/data/at"
        fee = "/data/fee"
        status = "RENTED"
    """
    hotrow.serve(f"{db.config}\n{kafka_config(kafka.url)}{PRODUCTS}{pool}")
    jars = maven_classpath(*SPRING)
    subprocess.run(["javac", "-cp", jars, "-d", tmp_path, Path(__file__).with_name("SpringPeer.java")], check=True)
    java = ["java", *SMALL_JVM, "-XX:TieredStopAtLevel=1", "-cp", f"{jars}:{tmp_path}", "SpringPeer"]
    output = subprocess.check_output([*java, kafka.url, orders.name, rentals.name, "100"], text=True, timeout=240)

    lines = [line.split(" ", 3) for line in output.splitlines()]
    sent = {line[1]: line[2] for line in lines if line[0] == "sent"}
    assert len(sent) == 100 and len(set(sent.values())) == 10
    assert {line[1]: line[2] for line in lines if line[0] == "received"} == sent
    assert {line[3] for line in lines if line[0] == "received"} == {
        "Rental[book=9223372036854775807, renter=9007199254740993, day=2024-02-29, at=2024-02-29T13:05:07.123456789, "
        "fee=1234567890123456789.10, status=RENTED]"
    }
    eventually(lambda: [event["data"]["detail"] for event in outbox(db) if "detail" in event["data"]])


def test_sasl(hotrow, db, kafka, new_topic):
    orders, events = new_topic(), new_topic()
    create_products(db, {1: 1})

    def config(password):
        login = {"sasl_mechanism": "SCRAM-SHA-256", "sasl_username": kafka.USER, "sasl_password": password}
        pool = f'intake = {{ topic = "{orders.name}", key = "/book" }}\npublish = {{ topic = "{events.name}" }}'
        secured = kafka_config(kafka.sasl_url, security_protocol="SASL_PLAINTEXT", **login)
        return f"{db.config}\n{secured}{PRODUCTS}{pool}"

    refused = hotrow.run("check", config=config("the-wrong-one"))
    assert refused.returncode == 1
    assert "Authentication failed" in refused.stderr and "the-wrong-one" not in refused.stdout + refused.stderr
    hotrow.serve(config(kafka.PASSWORD))
    orders.send([{"book": 1}])
    assert events.first_deliveries(1)[0].json["type"] == "reservation.confirmed"


def test_scram_to_kafka_4_names_an_old_librdkafka_and_works_on_a_new_one(hotrow, db, resources):
    kafka = resources.enter_context(ApacheKafka("4.0.0"))
    orders, events = Topic(kafka, 1), Topic(kafka, 1)
    for topic in (orders, events):
        resources.callback(topic.close)
    create_products(db, {1: 1})
    login = {"sasl_mechanism": "SCRAM-SHA-256", "sasl_username": kafka.USER, "sasl_password": kafka.PASSWORD}
    secured = kafka_config(kafka.sasl_url, security_protocol="SASL_PLAINTEXT", **login)
    pool = f'intake = {{ topic = "{orders.name}", key = "/book" }}\npublish = {{ topic = "{events.name}" }}'
    config = f"{db.config}\n{secured}{PRODUCTS}{pool}"

    cause = "SCRAM with Kafka 4 needs librdkafka 2.6.1 or later"
    refused = hotrow.run("check", config=config)
    assert refused.returncode == 1 and cause in refused.stdout
    shop = hotrow.serve(config)
    eventually(lambda: re.search(f"intake consumer fails: .*{cause}", shop.log))
    shop.stop()

    newer = {"LD_LIBRARY_PATH": str(conda_programs("librdkafka=2.8.0").parent / "lib")}  # Debian 13's version
    assert hotrow.run("check", config=config, env=newer).returncode == 0
    hotrow.serve(config, env=newer)
    orders.send([{"book": 1}])
    eventually(lambda: outbox(db) and db.value("SELECT last_id FROM hotrow_relay") == 1, timeout=90)


def test_nothing_passes_an_event_that_the_broker_refuses(hotrow, db, kafka, new_topic):
    topic = new_topic(None)
    topic.partitions = 1
    kafka.create_topic(topic.name, 1, **{"max.message.bytes": "2000"})
    create_products(db, {1: 5})
    pool = Pool(hotrow.serve(db.config + PRODUCTS))
    pool.reserve({1: 1}, id="a", hold_ms=600_000).ok()
    pool.reserve({1: 1}, id="b", data="x" * 3000).ok()
    pool.release("a").ok()
    publish = f'publish = {{ topic = "{topic.name}" }}'
    one_by_one = kafka_config(kafka.url, batch_num_messages="1", debug="eos")
    shop = hotrow.serve(f"{db.config}\n{one_by_one}{PRODUCTS}{publish}")
    # The first producer fails in mid-stream, and the others at their first message.
    eventually(lambda: shop.log.count("Acquired PID") >= 4)
    assert "Message size too large" in shop.log
    topic.first_deliveries(1)
    assert {record.place for record in topic.records()} == {(1, 0)}
