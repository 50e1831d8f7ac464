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
    if request.param == "mock":
        return resources.enter_context(MockKafka())
    broker = request.getfixturevalue("apache_kafka")
    resources.callback(lambda: broker.process.running or broker.start())
    return broker


@pytest.fixture
def new_topic(kafka, resources):
    def create(partitions=4):
        topic = Topic(kafka, partitions)
        resources.callback(topic.close)
        return topic

    return create
