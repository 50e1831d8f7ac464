"""The order service. It knows nothing of hotrow."""

import json

from confluent_kafka import Producer


def order(order_id: str, renter: str, *books: int) -> dict[str, object]:
    return {
        "orderId": order_id,
        "renterUserId": renter,
        "startDate": [2030, 3, 1],  # as Jackson writes a LocalDate
        "endDate": [2030, 3, 15],
        "paymentMethod": "CARD",
        "orderList": [{"productId": book, "quantity": 1} for book in books],
    }


# Two renters want the last Moby-Dick, and the third order is sent twice.
ORDERS = [
    order("order-1", "renter-1", 1),
    order("order-2", "renter-2", 1),
    order("order-3", "renter-3", 2, 3),
    order("order-3", "renter-3", 2, 3),
]


def send_orders(brokers: str) -> None:
    producer = Producer({"bootstrap.servers": brokers})
    for each in ORDERS:
        producer.produce("orders", json.dumps(each), key=str(each["renterUserId"]))
    if producer.flush(60) > 0:
        raise TimeoutError("Kafka did not take the orders")
