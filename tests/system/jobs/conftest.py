"""The `app` fixture, which runs jobs, and `endpoint`, which they can post to."""

import json
import ssl
import threading
import time
from dataclasses import dataclass
from datetime import datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from harness import eventually


def _with_times(record):
    """Times become milliseconds since the epoch."""
    times = {name: record[name] for name in ("tick", "started_at", "finished_at") if record.get(name)}
    return record | {name: round(datetime.fromisoformat(text).timestamp() * 1000) for name, text in times.items()}


class Node:
    """The jobs of one instance."""

    def __init__(self, instance):
        self.instance = instance

    def send(self, word, job="j", **body):
        return self.instance.post(f"/v1/jobs/{job}/{word}", body or None)

    def command(self, word, job="j", **body):
        return self.send(word, job, **body).ok()

    def task(self, id):
        return self.instance.get("/v1/jobs/j/task", id=id).ok()

    def task_in(self, state, id):
        """The task, once it is in that state."""
        return eventually(lambda: (task := self.task(id))["state"] == state and task)

    def advance(self, ms):
        self.instance.post("/v1/testing/advance", {"ms": ms}).ok()

    def status(self, job="j"):
        (status,) = (each for each in self.instance.get("/v1/jobs").ok()["jobs"] if each["name"] == job)
        return status

    def runs(self, job="j"):
        """Oldest first."""
        return [_with_times(run) for run in reversed(self.instance.get(f"/v1/jobs/{job}/runs").ok()["runs"])]

    def ended(self, count, job="j"):
        """The first runs, once so many have ended."""

        def enough():
            runs = [run for run in self.runs(job) if run["state"] != "running"]
            return len(runs) >= count and runs[:count]

        return eventually(enough)

    def pause_and_wait(self, job="j"):
        """Pauses the job, and returns its runs once none is under way."""
        self.command("pause", job)
        eventually(lambda: not self.status(job)["running"])
        return self.runs(job)

    def ran(self, run):
        return run["instance"].endswith(f":{self.instance.pid}")


class JobApp:
    """Each success of `statement` should leave one row in the table `effect`."""

    statement = "INSERT INTO effect VALUES (1)"
    never = "36500d"

    def __init__(self, hotrow, db):
        self.hotrow, self.db = hotrow, db
        db.execute("CREATE TABLE effect (n INT)")

    @staticmethod
    def job(name="j", **settings):
        return f"[jobs.{name}]\n" + "".join(f"{key} = {json.dumps(value)}\n" for key, value in settings.items())

    def serve(self, jobs, store=None, testing=False, **options):
        flags = ["--testing"] if testing else []
        return Node(self.hotrow.serve((store or self.db).config + jobs, *flags, **options))

    def serve_until_crash(self, jobs, point):
        """It may well get there before it listens."""
        arguments = ["serve", "--listen", "127.0.0.1:0"]
        self.hotrow.start(*arguments, config=self.db.config + jobs, env={"HOTROW_CRASH_AT": point}).wait_for_crash()

    def sleep_sql(self, seconds):
        return self.db.pick(sqlite=None, mysql=f"SELECT SLEEP({seconds})", postgres=f"SELECT pg_sleep({seconds})")

    def effects(self):
        return self.db.value("SELECT COUNT(*) FROM effect")


@dataclass
class Post:
    path: str
    headers: dict
    body: dict
    arrived_ms: float


class Endpoint(ThreadingHTTPServer):
    """Answers with the next of `statuses`, and then with 200. Posts to /blocked wait for `release`."""

    request_queue_size = 128

    def __init__(self, certificate=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"{'https' if certificate else 'http'}://127.0.0.1:{self.server_port}"
        self.posts, self.statuses, self.release = [], [], threading.Event()
        if certificate:
            tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            tls.load_cert_chain(certificate.path, certificate.key)
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def first(self, count):
        return eventually(lambda: len(self.posts) >= count and self.posts[:count])

    def handle_error(self, request, client_address):
        """Callers are killed and time out on purpose."""

    def __exit__(self, *exception):
        self.release.set()
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = _with_times(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        self.server.posts.append(Post(self.path, dict(self.headers), body, time.time() * 1000))
        if self.path == "/blocked":
            self.server.release.wait()
        self.send_response(self.server.statuses.pop(0) if self.server.statuses else 200)
        self.end_headers()
        self.wfile.write(f"{self.path} {self.headers}".encode())  # as a careless error page would

    def log_message(self, *arguments):
        pass


@pytest.fixture
def app(hotrow, db):
    return JobApp(hotrow, db)


@pytest.fixture
def start_endpoint(hotrow, request):
    """Its blocked posts are released before the instances are stopped, which would wait for them."""

    def start(certificate=None):
        endpoint = Endpoint(certificate)
        request.addfinalizer(endpoint.__exit__)
        return endpoint

    return start


@pytest.fixture
def endpoint(start_endpoint):
    return start_endpoint()
