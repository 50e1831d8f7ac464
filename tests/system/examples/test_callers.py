"""examples/python and examples/node, behind a front that fails as it is told to."""

import os
import subprocess
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from harness.examples import API_KEY, EXAMPLES, serve_shop, stock_of
from harness.shop import Pool

pytestmark = pytest.mark.databases("sqlite")

CALLERS = {"python": ["/usr/bin/python3", EXAMPLES / "python/buy.py"], "node": ["node", EXAMPLES / "node/buy.mjs"]}


class Relay(BaseHTTPRequestHandler):
    """Each request meets the next of the server's `faults`, or is passed on when there are none left."""

    def do_POST(self):
        self.body = self.rfile.read(int(self.headers["Content-Length"]))
        self.server.arrivals.append((self.path.rpartition("/")[2], time.monotonic()))
        getattr(self, self.server.faults.pop(0) if self.server.faults else "passed_on")()

    def passed_on(self):
        answer = self.deliver()
        self.answer(answer.status, answer.text)

    def overloaded(self):
        self.answer(503, '{"code": "overloaded"}', retry_after="1")

    def done_but_unknown(self):
        self.deliver()
        self.answer(504, '{"code": "outcome_unknown"}')

    def done_but_cut(self):
        self.deliver()

    def done_but_bad_gateway(self):
        self.deliver()
        self.answer(502, "<h1>Bad Gateway</h1>")

    def held_up(self):
        self.server.late.append(self.deliver)
        self.answer(504, '{"code": "outcome_unknown"}')

    def deliver(self):
        return self.server.shop.request("POST", self.path, self.body, {"Authorization": self.headers["Authorization"]})

    def answer(self, status, text, retry_after=None):
        self.send_response(status)
        if retry_after:
            self.send_header("Retry-After", retry_after)
        self.end_headers()
        self.wfile.write(text.encode())


class Front(ThreadingHTTPServer):
    def __init__(self, shop, caller):
        super().__init__(("127.0.0.1", 0), Relay)
        self.shop, self.caller, self.late = shop, caller, []
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    def buy(self, id, quantity, *faults):
        """What the caller prints, and the routes that it called."""
        self.faults, self.arrivals = list(faults), []
        env = os.environ | {"HOTROW_URL": f"http://127.0.0.1:{self.server_port}", "HOTROW_API_KEY": API_KEY}
        command = [*self.caller, id, "7", str(quantity)]
        done = subprocess.run(command, env=env | {"no_proxy": "*"}, stdout=subprocess.PIPE, text=True)
        assert (done.returncode == 0) == (done.stdout == "confirmed\n")
        return done.stdout.strip(), [route for route, _ in self.arrivals]


@pytest.fixture(params=CALLERS)
def front(request, hotrow, db):
    with Front(serve_shop(hotrow, db), CALLERS[request.param]) as server:
        yield server
        server.shutdown()


def test_it_tries_until_it_has_a_verdict_and_takes_stock_once(front, db):
    assert front.buy("a", 1, "overloaded") == ("confirmed", ["reserve"] * 2)
    assert front.arrivals[1][1] - front.arrivals[0][1] >= 0.9  # Retry-After
    assert front.buy("b", 2, "done_but_unknown", "done_but_cut", "done_but_bad_gateway")[0] == "confirmed"
    assert front.buy("c", 98) == ("sold_out", ["reserve"])
    assert front.buy("a", 5, "done_but_cut") == ("id_reused", ["reserve"] * 2)
    assert stock_of(db, 7) == 97


def test_an_order_that_it_gives_up_takes_nothing(front, db):
    assert front.buy("a", 1, *["done_but_unknown"] * 5) == ("unavailable", ["reserve"] * 4 + ["release"] * 2)
    assert stock_of(db, 7) == 100

    assert front.buy("b", 101, "held_up") == ("sold_out", ["reserve", "reserve", "release"])
    Pool(front.shop).restock({7: 1}).ok()
    (first_try,) = front.late
    first_try().problem(409, "wrong_state")
    assert stock_of(db, 7) == 101

    assert front.buy("c", 1, *["held_up"] * 8)[0] == "outcome_unknown"
