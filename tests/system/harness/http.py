import http.client
import json
import select
import ssl
from collections import deque
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urlencode, urlsplit


class NoAnswer(ConnectionError):
    """The connection was refused, was cut or stayed silent."""


@dataclass(frozen=True)
class Response:
    status: int
    text: str
    headers: http.client.HTTPMessage = field(repr=False, compare=False)

    @property
    def json(self) -> Any:
        return json.loads(self.text)

    @property
    def code(self) -> str:
        """The problem's code, or "ok"."""
        return "ok" if self.status == 200 else str(self.json["code"])

    def ok(self) -> Any:
        """The body, of an answer that must be a success."""
        assert self.status == 200, self.text
        return self.json

    def problem(self, status: int, code: str) -> Any:
        """The body, of an answer that must be this problem."""
        assert (self.status, self.code) == (status, code), self.text
        return self.json


class Http:
    """A client for any number of threads. It keeps its connections alive, and never sends a request twice."""

    def __init__(self, url: str, timeout: float = 60):
        self.url = url
        self.timeout = timeout
        self.headers: dict[str, str] = {}  # sent with every request
        self.tls: ssl.SSLContext | None = None  # for an https URL
        self._idle: deque[http.client.HTTPConnection] = deque()

    def get(self, path: str, **query: object) -> Response:
        """A list repeats its parameter: get(path, key=[1, 2])."""
        return self.request("GET", f"{path}?{urlencode(query, doseq=True)}" if query else path)

    def post(self, path: str, body: object = None) -> Response:
        return self.request("POST", path, body)

    def request(
        self, method: str, target: str, body: object = None, headers: Mapping[str, str] | None = None
    ) -> Response:
        """Bytes are sent as they are, and any other body as JSON."""
        payload = body if body is None or isinstance(body, bytes) else json.dumps(body).encode()
        connection = self._connection()
        try:
            connection.request(method, target, payload, {**self.headers, **(headers or {})})
            answer = connection.getresponse()
            response = Response(answer.status, answer.read().decode(), answer.headers)
        except (OSError, http.client.HTTPException) as error:
            connection.close()
            raise NoAnswer(f"{method} {self.url}{target}: {error!r}") from error
        self._idle.append(connection)
        return response

    def close(self) -> None:
        while self._idle:
            self._idle.pop().close()

    def _connection(self) -> http.client.HTTPConnection:
        try:
            connection = self._idle.pop()
        except IndexError:
            place = urlsplit(self.url).netloc
            if self.url.startswith("https:"):
                return http.client.HTTPSConnection(place, timeout=self.timeout, context=self.tls)
            return http.client.HTTPConnection(place, timeout=self.timeout)
        if connection.sock is not None:
            closed_by_server = select.poll()
            closed_by_server.register(connection.sock, select.POLLIN)
            if closed_by_server.poll(0):
                connection.close()  # it opens again when it is used
        return connection
