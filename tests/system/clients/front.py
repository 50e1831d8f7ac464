"""What stands between a client and hotrow in the scenarios."""

import json
import threading
import time
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from harness import Http, Store


class Reachable(Store):
    """An instance, in the form that a Proxy takes."""

    def __init__(self, instance):
        self.url = instance.url

    def config_for(self, url):
        return ""


@dataclass(frozen=True)
class Arrival:
    path: str
    body: bytes
    time: float


class Front(ThreadingHTTPServer):
    """A reverse proxy that fails as it is told to. It does not stream, so use it with batching off.

    Each POST meets the next of `faults`, which name methods of _Relay, and is passed on when none is left.
    With `at`, only the POSTs whose path ends so meet a fault. `info`, if set, is the status and the body with which
    it answers GET /v1/info.
    """

    def __init__(self, instance):
        super().__init__(("127.0.0.1", 0), _Relay)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.upstream = Http(instance.url)
        self.info = None
        self.late = []  # for each request that was held up, a function that delivers it
        self.fail_with()
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    def fail_with(self, *faults, at=""):
        self.faults, self.at, self.posts = list(faults), at, []

    def __exit__(self, *exception):
        self.shutdown()
        self.upstream.close()
        super().__exit__(*exception)


class _Relay(BaseHTTPRequestHandler):
    def do_GET(self):
        self.body = None
        if self.path == "/v1/info" and self.server.info:
            self._answer(*self.server.info)
        else:
            self.passed_on()

    def do_POST(self):
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.posts.append(Arrival(self.path, self.body, time.monotonic()))
        is_faulty = self.server.faults and self.path.endswith(self.server.at)
        getattr(self, self.server.faults.pop(0) if is_faulty else "passed_on")()

    def log_message(self, *arguments):
        pass

    def passed_on(self):
        answer = self._deliver()
        self._answer(answer.status, answer.text)

    def overloaded(self):
        self._answer(503, problem(503, "overloaded"), {"Retry-After": "1"})

    def done_but_unknown(self):
        self._deliver()
        self._answer(504, problem(504, "outcome_unknown"))

    def done_but_cut(self):
        self._deliver()

    def done_but_bad_gateway(self):
        self._deliver()
        self._answer(502, "<h1>Bad Gateway</h1>")

    def held_up(self):
        self.server.late.append(self._deliver)
        self._answer(504, problem(504, "outcome_unknown"))

    def redirected(self):
        self._answer(307, "", {"Location": self.server.url + "/elsewhere"})

    def with_a_new_field(self):
        self._answer(200, json.dumps({**self._deliver().ok(), "added_later": {"a": [1]}}))

    def with_a_new_code(self):
        self._answer(409, problem(409, "added_later"))

    def _deliver(self):
        key = {"Authorization": self.headers["Authorization"]}
        return self.server.upstream.request(self.command, self.path, self.body, key)

    def _answer(self, status, text, headers=None):
        json_type = "application/json" if status == 200 else "application/problem+json"
        self.send_response(status)
        self.send_header("Content-Type", json_type if text.startswith("{") else "text/html")
        self.send_header("Content-Length", str(len(text.encode())))
        self.send_header("Connection", "close")
        for name, value in (headers or {}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(text.encode())


def problem(status, code):
    return json.dumps({"code": code, "detail": f"it is {code}", "status": status, "title": "", "type": "about:blank"})
