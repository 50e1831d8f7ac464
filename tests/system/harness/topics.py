"""Topics as an application sees them."""

import json
import uuid
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from confluent_kafka import OFFSET_BEGINNING, Consumer, Producer, TopicPartition
from devkit.kafka import ApacheKafka, MockKafka

from .waiting import eventually

Broker = MockKafka | ApacheKafka


def kafka_config(url: str, **properties: str) -> str:
    """With a group that soon notices a dead member. Write a property's dots as underscores."""
    quick = {"session_timeout_ms": "3000", "heartbeat_interval_ms": "200", "auto_commit_interval_ms": "100"}
    lines = (f'"{name.replace("_", ".")}" = "{value}"\n' for name, value in (quick | properties).items())
    return f'[kafka]\nbrokers = "{url}"\n[kafka.properties]\n' + "".join(lines)


@dataclass(frozen=True)
class Record:
    partition: int
    key: str
    value: bytes
    headers: dict[str, str]

    @property
    def json(self) -> Any:
        return json.loads(self.value)

    @property
    def place(self) -> tuple[int, int]:
        return int(self.headers["hotrow-id"]), int(self.headers.get("hotrow-line", 0))


class Topic:
    """Under a new name, unless one is given. Without `partitions` it does not exist until the broker provides it."""

    def __init__(self, broker: Broker, partitions: int | None, name: str = ""):
        self.name = name or f"topic-{uuid.uuid4().hex[:12]}"
        self.url = broker.url
        self.partitions = partitions or 4
        broker.create_topic(self.name, partitions) if partitions else broker.withhold_topic(self.name)
        self._settings = {"bootstrap.servers": broker.url, "log_level": 0, "reconnect.backoff.max.ms": 200}
        self._consumer = Consumer({**self._settings, "group.id": self.name, "enable.auto.commit": False})
        self._records: list[Record] = []

    def send(self, messages: Iterable[object], partition: int | None = None, **headers: str) -> None:
        """Bytes and None go as they are, and anything else as JSON. By default the partitions take turns."""
        producer = Producer(self._settings | {"enable.idempotence": True})
        errors = []

        def note(error: object, _: object) -> None:
            errors.append(error)

        for number, message in enumerate(messages):
            value = message if message is None or isinstance(message, bytes) else json.dumps(message)
            place = number % self.partitions if partition is None else partition
            producer.produce(self.name, value, partition=place, headers=headers, on_delivery=note)
        assert producer.flush(60) == 0 and not any(errors)

    def records(self) -> list[Record]:
        """All that have been seen so far."""
        if not self._consumer.assignment():
            self._consumer.assign([TopicPartition(self.name, n, OFFSET_BEGINNING) for n in range(self.partitions)])
        for message in self._consumer.consume(10_000, 0.05):
            if not message.error():
                headers = {name: value.decode() for name, value in message.headers() or []}
                self._records.append(Record(message.partition(), message.key().decode(), message.value(), headers))
        return self._records

    def first_deliveries(self, count: int) -> list[Record]:
        """Waits for this many, dropping whatever is at or below its subject's last id and line."""

        def fresh() -> list[Record]:
            last: dict[str, tuple[int, int]] = {}
            kept = []
            for record in self.records():
                if record.place > last.get(record.key, (0, 0)):
                    last[record.key] = record.place
                    kept.append(record)
            assert len(kept) == count
            return kept

        return eventually(fresh, timeout=90)

    def committed(self) -> list[int]:
        """The offsets of the group that has the topic's name."""
        partitions = [TopicPartition(self.name, n) for n in range(self.partitions)]
        return [max(partition.offset, 0) for partition in self._consumer.committed(partitions, timeout=30)]

    def commit(self, partition: int, offset: int) -> None:
        """For that group, while it has no member."""
        self._consumer.commit(offsets=[TopicPartition(self.name, partition, offset)], asynchronous=False)

    def close(self) -> None:
        self._consumer.close()
