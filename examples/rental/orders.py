"""The order service. It knows nothing of hotrow."""

import json
from datetime import date

from confluent_kafka import Producer

Message = dict[str, object]


def to_array(day: str) -> list[int]:
    """As Jackson writes a LocalDate."""
    return list(date.fromisoformat(day).timetuple()[:3])


def order(order_id: str, renter: str, starts: str, ends: str, *books: int) -> Message:
    return {
        "orderId": order_id,
        "renterUserId": renter,
        "startDate": to_array(starts),
        "endDate": to_array(ends),
        "paymentMethod": "CARD",
        "orderList": [{"productId": book, "quantity": 1} for book in books],
    }


def book_return(order_id: str, day: str) -> Message:
    return {"orderId": order_id, "returnDate": to_array(day)}


def send(brokers: str, *messages: Message) -> None:
    """The key keeps an order and its return in one partition, and so in order."""
    producer = Producer({"bootstrap.servers": brokers, "enable.idempotence": True})
    for message in messages:
        producer.produce("orders", json.dumps(message), key=str(message["orderId"]))
    if producer.flush(60) > 0:
        raise TimeoutError("Kafka did not take the messages")
