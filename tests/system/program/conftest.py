import http.client
import socket
from urllib.parse import urlsplit

import pytest

from harness import Response

FEATURES = """
[stock.products]
table = "product"
key = "id"
remaining = "stock"

[counters.views]
table = "product"
key = "id"
column = "views"
"""


class Wire:
    """A connection on which a test writes the bytes itself."""

    def __init__(self, url):
        address = urlsplit(url)
        self.socket = socket.create_connection((address.hostname, address.port), timeout=30)
        self.input = self.socket.makefile("rb")

    def send(self, data):
        self.socket.sendall(data.encode() if isinstance(data, str) else data)
        return self

    def post(self, path, body):
        return self.send(f"POST {path} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {len(body)}\r\n\r\n{body}")

    def answer(self, has_body=True):
        status = int(self.input.readline().split()[1])
        headers = http.client.parse_headers(self.input)
        size = int(headers.get("Content-Length", 0)) if has_body else 0
        return Response(status, self.input.read(size).decode(), headers)

    def is_closed_by_server(self):
        return self.input.read(1) == b""

    def close(self):
        self.input.close()
        self.socket.close()


@pytest.fixture
def wire():
    """wire(instance) opens a connection."""
    opened = []

    def connect(instance):
        opened.append(Wire(instance.url))
        return opened[-1]

    yield connect
    for connection in opened:
        connection.close()


@pytest.fixture
def shop_config(db, redis):
    """Of a pool and a counter on one table, whose row 1 has 100 units."""
    db.execute("CREATE TABLE product (id BIGINT PRIMARY KEY, stock INT, views INT)")
    db.insert("product", [(1, 100, 0)])
    return db.config + redis.config + FEATURES


@pytest.fixture
def shop(hotrow, shop_config):
    return hotrow.serve(shop_config)
