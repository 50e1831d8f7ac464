"""Private Kafka brokers on loopback: librdkafka's mock cluster, and Apache Kafka itself."""

import ctypes
from typing import Any, Self

from confluent_kafka.admin import AdminClient, NewTopic

from devkit.peers import maven_classpath
from devkit.process import Port
from devkit.servers import Server

SMALL_JVM = ["-Xmx512m", "-XX:+UseSerialGC"]


class MockKafka:
    """One broker, on threads of this process. It keeps only the last 5 MB of a partition."""

    _UNKNOWN_TOPIC = 3

    def __enter__(self) -> Self:
        self._library = ctypes.CDLL("librdkafka.so.1")
        quiet = self._pointer("rd_kafka_conf_new")
        self._library.rd_kafka_conf_set(quiet, b"log_level", b"0", None, 0)
        self._handle = self._pointer("rd_kafka_new", 0, quiet, ctypes.create_string_buffer(512), 512)
        self._cluster = self._pointer("rd_kafka_mock_cluster_new", self._handle, 1)
        self.url = ctypes.string_at(self._pointer("rd_kafka_mock_cluster_bootstraps", self._cluster)).decode()
        return self

    def __exit__(self, *exception: object) -> None:
        self._library.rd_kafka_mock_cluster_destroy(self._cluster)
        self._library.rd_kafka_destroy(self._handle)

    def create_topic(self, name: str, partitions: int) -> None:
        self._library.rd_kafka_mock_topic_create(self._cluster, name.encode(), partitions, 1)

    def withhold_topic(self, name: str) -> None:
        """Until provide_topic(), it does not exist. Otherwise the mock would create it when asked."""
        self._library.rd_kafka_mock_topic_set_error(self._cluster, name.encode(), self._UNKNOWN_TOPIC)

    def provide_topic(self, name: str) -> None:
        self._library.rd_kafka_mock_topic_set_error(self._cluster, name.encode(), 0)

    def kill(self) -> None:
        self._library.rd_kafka_mock_broker_set_down(self._cluster, 1)

    def start(self) -> None:
        self._library.rd_kafka_mock_broker_set_up(self._cluster, 1)

    def _pointer(self, function: str, *arguments: Any) -> ctypes.c_void_p:
        call = getattr(self._library, function)
        call.restype = ctypes.c_void_p
        return ctypes.c_void_p(call(*arguments))


class ApacheKafka(Server):
    """One node in KRaft mode. It creates no topic by itself, and `sasl_url` takes USER with PASSWORD."""

    ready_text = "Kafka Server started"
    USER = "shop"
    PASSWORD = "an-example-password"

    def __init__(self, version: str = "3.9.1") -> None:
        super().__init__()
        self._version = version
        self._controller, self._sasl = Port(), Port()
        self.sasl_url = f"127.0.0.1:{self._sasl.number}"

    @property
    def url(self) -> str:
        return f"127.0.0.1:{self.port}"

    def create_data(self) -> None:
        (self.folder / "server.properties").write_text(self._properties())
        user = f"SCRAM-SHA-256=[name={self.USER},password={self.PASSWORD}]"
        storage = ["format", "-t", "aG90cm93LXRlc3Qta2Fma2E", "-c", "server.properties", "--add-scram", user]
        self._run(*self._java("-XX:TieredStopAtLevel=1", "kafka.tools.StorageTool"), *storage)

    def command(self) -> list[str]:
        return self._java("kafka.Kafka", "server.properties")

    def create_topic(self, name: str, partitions: int, **settings: str) -> None:
        admin = AdminClient({"bootstrap.servers": self.url})
        admin.create_topics([NewTopic(name, partitions, 1, config=settings)], operation_timeout=60)[name].result()

    def delete_topic(self, name: str) -> None:
        admin = AdminClient({"bootstrap.servers": self.url})
        admin.delete_topics([name], operation_timeout=60)[name].result()

    def withhold_topic(self, name: str) -> None:
        """Until provide_topic(), it does not exist."""

    def provide_topic(self, name: str) -> None:
        self.create_topic(name, 4)

    def close(self) -> None:
        super().close()
        self._controller.close()
        self._sasl.close()

    def _java(self, *arguments: str) -> list[str]:
        jars = maven_classpath(f"org.apache.kafka:kafka_2.13:{self._version}", "org.slf4j:slf4j-simple:1.7.36")
        return ["java", *SMALL_JVM, "-cp", jars, *arguments]

    def _properties(self) -> str:
        controller = f"127.0.0.1:{self._controller.number}"
        login = "org.apache.kafka.common.security.scram.ScramLoginModule required;"
        return f"""
            process.roles=broker,controller
            node.id=1
            log.dirs={self.data}
            controller.quorum.voters=1@{controller}
            controller.listener.names=CONTROLLER
            listeners=PLAINTEXT://{self.url},SASL_PLAINTEXT://{self.sasl_url},CONTROLLER://{controller}
            listener.security.protocol.map=PLAINTEXT:PLAINTEXT,SASL_PLAINTEXT:SASL_PLAINTEXT,CONTROLLER:PLAINTEXT
            sasl.enabled.mechanisms=SCRAM-SHA-256
            listener.name.sasl_plaintext.scram-sha-256.sasl.jaas.config={login}
            auto.create.topics.enable=false
            offsets.topic.replication.factor=1
            offsets.topic.num.partitions=1
            group.initial.rebalance.delay.ms=0
            group.min.session.timeout.ms=1000
            broker.heartbeat.interval.ms=500
            broker.session.timeout.ms=4000
            log.cleaner.enable=false
        """
