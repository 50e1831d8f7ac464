"""Clients send most calls in batches, so the server must notice when one of them leaves after a batch."""

import http.client
import json
import socket
from contextlib import closing
from urllib.parse import urlsplit

import pytest

from harness.shop import PRODUCTS, create_products


@pytest.mark.databases("sqlite")
def test_the_server_closes_a_connection_that_its_caller_ends_after_a_batch(hotrow, db):
    create_products(db, {1: 1})
    shop = hotrow.serve(db.config + PRODUCTS)
    with closing(http.client.HTTPConnection(urlsplit(shop.url).netloc, timeout=10)) as connection:
        calls = [{"method": "GET", "path": "/v1/stock/products/levels?key=1"}]
        connection.request("POST", "/v1/batch", json.dumps({"calls": calls}))
        assert json.load(connection.getresponse())["status"] == 200
        connection.sock.shutdown(socket.SHUT_WR)
        assert connection.sock.recv(1) == b""
