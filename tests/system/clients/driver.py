"""Controls a driver: a small program that turns lines of JSON into calls of one language's client.

A language's module here (java.py, node.py, python.py) has `command()`, which builds its driver if need be, inside
`build_lock`, and gives the command line. The driver runs until its stdin ends. Its stderr is free for logs.

Each line of stdin is a request, {"n": 1, "op": "reserve", ...}. The driver starts each request at once, without
waiting for earlier ones, and writes one line to stdout when it ends:

    {"n": 1, "ok": VALUE}
    {"n": 1, "error": "SoldOut", "message": "...", ...}

`error` is the name of the exception's type, less any suffix "Exception" or "Error". `message` is all that a log would
show of it, with its causes. Some errors have more fields:

    SoldOut           items: [{key, requested, available}]
    UnknownKey        keys: [key]
    WrongState        state
    OutcomeUnknown    id

Keys, tokens and event ids travel as strings, so that a driver needs no exact JSON parser. The driver passes a key that
is all digits to the client as a 64-bit integer, and any other key as text. A field with ? may be absent.

    op           request                                            ok
    open         urls, api_key, deadline_ms, batching, traceparent? null. It makes the client, and sends nothing. It
                                                                    comes first, and only once.
    reserve      pool?, id, items, user?, hold_ms?, data?           RESERVATION. `items` is [{pool?, key, quantity}].
                                                                    Without `pool`, each line has one. `data` is JSON
                                                                    text, which the driver parses with exact numbers.
    confirm      pool, id                                           RESERVATION
    cancel       pool, id                                           RESERVATION
    refund       pool, id                                           RESERVATION
    reservations pool, user, page_size                              [id], from the client's iterator, to its end
    available    pool, key                                          The number that `levels` gives.
    add          counter, key                                       `counted`. The client makes the id.
    apply        workflow, key, action                              The new state. The client makes the id.
    events       pool, after, count                                 [{id, type, subject, keys}], once the client's
                                                                    iterator has given `count` events. `keys` are
                                                                    those of `data.items`.
    lock         name, wait_ms, lease_ms, permits?                  The token. It enters the client's block, which
                                                                    renews the lease, and stays there until `unlock`.
    lock_all     names, wait_ms, lease_ms                           {name: token}. It is `lock` for a multi-lock, whose
                                                                    `name` in later requests is the first of `names`.
    lost         name                                               null, once the client signals that lease's loss
    unlock       name                                               null, or the error that leaving the block raises
    claim        database, pool, id, sql                            true, or false if the client refuses the claim
    fence        database, name, sql                                true, or false if the client refuses the fence
    consume      database, pool, consumer                           It answers only if it fails.
    take         limit, key, count                                  {allowed, remaining, retry_after_ms}. `count` is
                                                                    the route's `n`.
    enqueue      job, id, payload?, delay_ms?                       {id, state, replayed}. `payload` is JSON text.
    enqueue_in   database, job, id, payload?, commit                null. It enqueues in a transaction of the driver's,
                                                                    which it commits, or else rolls back.
    work         job, concurrency                                   null, at once. It starts the driver's one worker.
    next_run                                                        {id, attempt, payload}, for the next handler that
                                                                    has started and that no `next_run` has given yet.
                                                                    `payload` is JSON text, or null.
    run_lost     id                                                 null, once the client signals that run's loss
    end_run      id, error?                                         null, at once. That run's handler returns, or raises
                                                                    an exception whose message is `error`.

RESERVATION is {id, state, replayed, items: [{key, quantity}], data}, where `data` is JSON text, or null.

The worker's handler waits for its `end_run`, even after a loss. The `id` of a scheduled tick is null. In `run_lost` and
`end_run`, `id` means the latest run that has started with that id.

`database` is {kind, host, port, user, password, name}, and `kind` is "mysql" or "postgres". `claim` and `fence` begin a
transaction on a connection of the driver's, and call the client on it: `fence` with the lease that `lock` took on
`name`. They then run `sql` and commit, or roll back if the client refuses. `consume` follows the pool's events with the
cursor in hotrow_cursor, until the driver ends. For each event, it runs this in the transaction that moves the cursor:

    INSERT INTO handled (event_id) VALUES (the event's id)
"""

import contextlib
import fcntl
import itertools
import json
import signal
import subprocess
import threading
from concurrent.futures import Future
from dataclasses import dataclass
from urllib.parse import urlsplit

from harness.program import ROOT

ANSWER_TIMEOUT_S = 30
API_KEY = "a-long-secret"


@contextlib.contextmanager
def build_lock(name):
    """Lets one of pytest's processes at a time build a driver."""
    (ROOT / "build").mkdir(exist_ok=True)
    with open(ROOT / f"build/{name}-driver.lock", "w") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield


def address_of(db):
    """The protocol's `database`."""
    url = urlsplit(db.url)
    login = {"user": url.username, "password": url.password or ""}
    return {"kind": db.kind, "host": url.hostname, "port": url.port, "name": url.path[1:], **login}


@dataclass(frozen=True)
class Answer:
    """The answer to a request, which may be yet to come."""

    line: Future

    @property
    def has_come(self):
        return self.line.done()

    def ok(self):
        line = self.line.result(ANSWER_TIMEOUT_S)
        assert "error" not in line, line
        return line.get("ok")

    def error(self, name=None):
        """The line, which must be this error, or any error if there is no `name`."""
        line = self.line.result(ANSWER_TIMEOUT_S)
        assert "error" in line and name in (None, line["error"]), line
        return line


class Driver:
    """driver.send("confirm", pool="products", id="a") returns at once, with an Answer."""

    def __init__(self, command):
        self._process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        self._numbers = itertools.count(1)
        self._waiting = {}
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()

    def send(self, op, **fields):
        number = next(self._numbers)
        self._waiting[number] = line = Future()
        print(json.dumps({"n": number, "op": op, **fields}), file=self._process.stdin, flush=True)
        return Answer(line)

    def freeze(self):
        self._process.send_signal(signal.SIGSTOP)

    def thaw(self):
        self._process.send_signal(signal.SIGCONT)

    def kill(self):
        self._process.kill()
        self._process.wait()

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.kill()
        self._reader.join()
        self._process.stdin.close()
        self._process.stdout.close()

    def _read(self):
        for line in map(json.loads, self._process.stdout):
            self._waiting.pop(line["n"]).set_result(line)
        for line in list(self._waiting.values()):
            line.set_exception(EOFError("the driver has ended"))
