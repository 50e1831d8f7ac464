"""Every test here runs on librdkafka's mock cluster, and with --peers on Apache Kafka too."""

import pytest
from devkit.kafka import ApacheKafka, MockKafka
from harness.topics import Topic


@pytest.fixture(scope="session")
def apache_kafka():
    with ApacheKafka() as broker:
        yield broker


@pytest.fixture(params=["mock", pytest.param("apache", marks=pytest.mark.peers)])
def kafka(request, resources):
    broker = resources.enter_context(MockKafka()) if request.param == "mock" else request.getfixturevalue("apache_kafka")
    yield broker
    if request.param == "apache" and not broker.process.running:
        broker.start()


@pytest.fixture
def new_topic(kafka, resources):
    def create(partitions=4):
        topic = Topic(kafka, partitions)
        resources.callback(topic.close)
        return topic

    return create
