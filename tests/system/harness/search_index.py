"""A stand-in for one index of Elasticsearch or OpenSearch, with _mapping, _mget and the update action of _bulk."""

import json
import ssl
import threading
from collections import Counter, defaultdict
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, Self

from harness.certificate import Certificate

Json = dict[str, Any]

_ERRORS = {400: "mapper_parsing_exception", 401: "security_exception", 429: "es_rejected_execution_exception"}


class PausedRequest:
    """A request that has been read, and is carried out only after release()."""

    def __init__(self) -> None:
        self.arrived, self.released, self.finished = threading.Event(), threading.Event(), threading.Event()

    def wait(self) -> None:
        assert self.arrived.wait(30), "no request came"

    def release(self) -> None:
        self.released.set()
        assert self.finished.wait(30)


class SearchIndex:
    """The index "posts". A test changes its public members to make it misbehave."""

    def __init__(self, certificate: Certificate | None = None):
        self.exists = True
        self.source: Json = {}  # the mapping of _source
        self.shows_mapping = True
        self.refusal: tuple[int, bytes] | None = None  # the answer to every request
        self.item_refusals: defaultdict[str, list[int]] = defaultdict(list)  # by id, for its next updates
        self.lost_replies = 0  # of the next _bulk requests, which are carried out
        self.requests: list[tuple[str, Message]] = []  # path and headers
        self.attempts: Counter[str] = Counter()  # updates, by id
        self.writes: Counter[str] = Counter()  # those that succeeded
        self._documents: dict[str, tuple[int, Json]] = {}
        self._sequence = 0
        self._to_pause: defaultdict[str, list[PausedRequest]] = defaultdict(list)
        self._paused: list[PausedRequest] = []
        self._lock = threading.RLock()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _handler_for(self))
        self.url = f"{'https' if certificate else 'http'}://127.0.0.1:{self._server.server_port}"
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(certificate.path, certificate.key)
            self._server.socket = context.wrap_socket(self._server.socket, server_side=True)

    def put(self, key: object, source: Json) -> None:
        with self._lock:
            self._sequence += 1
            self._documents[str(key)] = self._sequence, source

    def get(self, key: object) -> Json | None:
        return self._documents.get(str(key), (0, None))[1]

    def delete(self, key: object) -> None:
        del self._documents[str(key)]

    def pause(self, api: str) -> PausedRequest:
        """The next request to "_mget" or "_bulk"."""
        self._to_pause[api].append(paused := PausedRequest())
        self._paused.append(paused)
        return paused

    def answer(self, path: str, headers: Message, body: bytes) -> tuple[int, bytes] | None:
        self.requests.append((path, headers))
        api = path.rpartition("/posts/")[2]
        with self._lock:
            paused = self._to_pause[api].pop(0) if self._to_pause[api] else None
        if paused is None:
            return self._carry_out(api, headers, body)
        paused.arrived.set()
        paused.released.wait()
        answer = self._carry_out(api, headers, body)
        paused.finished.set()
        return answer

    def __enter__(self) -> Self:
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *exception: object) -> None:
        for paused in self._paused:
            paused.released.set()
        self._server.shutdown()
        self._server.server_close()

    def _carry_out(self, api: str, headers: Message, body: bytes) -> tuple[int, bytes] | None:
        with self._lock:
            if self.refusal:
                return self.refusal
            if api == "_mapping":
                return self._mapping()
            if api == "_mget":
                return 200, _encode({"docs": [self._find(asked["_id"]) for asked in json.loads(body)["docs"]]})
            assert api == "_bulk" and headers["Content-Type"] == "application/x-ndjson" and body.endswith(b"\n")
            lines = [json.loads(line) for line in body.split(b"\n")[:-1]]
            items = [self._update(action["update"], change) for action, change in zip(lines[::2], lines[1::2])]
            if self.lost_replies:
                self.lost_replies -= 1
                return None
            errors = any("error" in item for item in items)
            return 200, _encode({"errors": errors, "items": [{"update": item} for item in items]})

    def _mapping(self) -> tuple[int, bytes]:
        if not self.shows_mapping:
            return 403, _encode(failure(403, "security_exception"))
        if not self.exists:
            return 404, _encode(failure(404, "index_not_found_exception"))
        return 200, _encode({"posts-v1.0": {"mappings": {"_source": self.source} if self.source else {}}})

    def _find(self, key: str) -> Json:
        assert 0 < len(key.encode()) <= 512
        if not self.exists:
            return {"_id": key, "error": {"type": "index_not_found_exception", "reason": "no such index [posts]"}}
        if key not in self._documents:
            return {"_id": key, "found": False}
        return {"_id": key, "found": True, "_seq_no": self._documents[key][0], "_primary_term": 1}

    def _update(self, action: Json, change: Json) -> Json:
        assert set(action) <= {"_id", "if_seq_no", "if_primary_term"} and set(change) <= {"doc", "detect_noop"}
        key = action["_id"]
        self.attempts[key] += 1
        if self.item_refusals[key]:
            return failure(self.item_refusals[key].pop(0))
        if key not in self._documents:
            return failure(404, "document_missing_exception")
        sequence, source = self._documents[key]
        if action.get("if_seq_no", sequence) != sequence:
            return failure(409, "version_conflict_engine_exception")
        merged = _merge(source, change["doc"])
        if merged == source and change.get("detect_noop", True):
            return {"status": 200, "result": "noop"}
        self.put(key, merged)
        self.writes[key] += 1
        return {"status": 200, "result": "updated"}


def failure(status: int, kind: str = "") -> Json:
    return {"status": status, "error": {"type": kind or _ERRORS.get(status, "exception"), "reason": "as arranged"}}


def _encode(value: Json) -> bytes:
    return json.dumps(value).encode()


def _merge(old: Any, new: Any) -> Any:
    if not (isinstance(old, dict) and isinstance(new, dict)):
        return new
    return old | {name: _merge(old.get(name), value) for name, value in new.items()}


def _handler_for(index: SearchIndex) -> type[BaseHTTPRequestHandler]:
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            answer = index.answer(self.path, self.headers, self.rfile.read(int(self.headers["Content-Length"])))
            if answer:
                self.send_response(answer[0])
                self.send_header("Content-Length", str(len(answer[1])))
                self.end_headers()
                self.wfile.write(answer[1])

        do_GET = do_POST

    return Handler
