"""A bad network between hotrow and one of the tests' servers."""

import contextlib
import re
import socket
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Self
from urllib.parse import urlsplit

from harness.store import Store

COMMIT = rb"(?<!AUTO)COMMIT(?!TED)"


@dataclass
class Trap:
    """Waits for one request that matches, after letting `skip` of them pass."""

    pattern: re.Pattern[bytes]
    skip: int
    spring: Callable[["_Link", bytes], None]
    sprung: threading.Event = field(default_factory=threading.Event)

    def wait(self, timeout: float = 30) -> None:
        assert self.sprung.wait(timeout), f"no request matched {self.pattern.pattern!r}"


class Proxy:
    """Patterns are regular expressions over the bytes that a client has sent since its last reply."""

    def __init__(self, store: Store):
        target = urlsplit(store.url)
        self._target = (target.hostname, target.port or 0)
        self._listener = socket.create_server(("127.0.0.1", 0), backlog=512)
        self.port: int = self._listener.getsockname()[1]
        login, at, _ = target.netloc.rpartition("@")
        self.url = target._replace(netloc=f"{login}{at}127.0.0.1:{self.port}").geturl()
        self.config = store.config_for(self.url)
        self.sent = bytearray()  # all that clients have sent
        self.connected_at: list[float] = []  # by the monotonic clock

        self._lock = threading.Lock()
        self._links: list[_Link] = []
        self._traps: list[Trap] = []
        self._refusing = False
        self._delay = 0.0
        self._flowing = threading.Event()
        self._flowing.set()
        threading.Thread(target=self._accept, daemon=True).start()

    def cut(self) -> None:
        """Closes the connections that are open. New ones work."""
        with self._lock:
            links, self._links = self._links, []
        for link in links:
            link.cut()

    def go_down(self) -> None:
        """Closes the connections that are open, and new ones at once, until heal()."""
        self._refusing = True
        self.cut()

    def black_hole(self) -> None:
        """Passes nothing on, not even a close, until heal(). As with TCP, what was delayed then arrives."""
        self._flowing.clear()

    def delay(self, seconds: float) -> None:
        """Delays every request for this long, until heal()."""
        self._delay = seconds

    def heal(self) -> None:
        self._refusing = False
        self._delay = 0
        self._flowing.set()

    def drop_request(self, pattern: bytes, skip: int = 0) -> Trap:
        """The server never sees the end of the request, and the connection closes."""
        return self._set_trap(pattern, skip, lambda link, _: link.cut())

    def drop_reply(self, pattern: bytes, skip: int = 0) -> Trap:
        """The server carries out the request, and then the connection closes with no reply."""
        return self._set_trap(pattern, skip, _Link.send_and_hang_up)

    def delay_reply(self, pattern: bytes, seconds: float, skip: int = 0) -> Trap:
        """The server carries out the request, and its reply comes this much later."""
        return self._set_trap(pattern, skip, lambda link, data: link.send_and_stall(data, seconds))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        _shut(self._listener)
        self._listener.close()
        self.go_down()
        self._flowing.set()

    def _set_trap(self, pattern: bytes, skip: int, spring: Callable[["_Link", bytes], None]) -> Trap:
        with self._lock:
            self._traps.append(trap := Trap(re.compile(pattern, re.DOTALL), skip, spring))
        return trap

    def _trap_for(self, request: bytearray) -> Trap | None:
        with self._lock:
            trap = next((trap for trap in self._traps if trap.pattern.search(request)), None)
            if trap is None:
                return None
            request.clear()  # so that it counts once
            trap.skip -= 1
            if trap.skip >= 0:
                return None
            self._traps.remove(trap)
            return trap

    def _accept(self) -> None:
        with contextlib.suppress(OSError):
            while True:
                threading.Thread(target=self._serve, args=[self._listener.accept()[0]], daemon=True).start()

    def _serve(self, client: socket.socket) -> None:
        self.connected_at.append(time.monotonic())
        with contextlib.suppress(OSError), client, socket.create_connection(self._target) as server:
            with self._lock:
                if self._refusing:
                    return
                self._links.append(link := _Link(client, server))
            replies = threading.Thread(target=self._pass_replies, args=[link], daemon=True)
            replies.start()
            self._pass_requests(link)
            replies.join()

    def _pass_requests(self, link: "_Link") -> None:
        with contextlib.suppress(OSError):
            while data := link.client.recv(1 << 16):
                time.sleep(self._delay)
                self._flowing.wait()
                self.sent += data
                link.request += data
                if trap := self._trap_for(link.request):
                    trap.sprung.set()
                    trap.spring(link, data)
                else:
                    link.server.sendall(data)
        self._flowing.wait()
        _shut(link.server, socket.SHUT_WR)

    def _pass_replies(self, link: "_Link") -> None:
        with contextlib.suppress(OSError):
            while data := link.server.recv(1 << 16):
                link.request = bytearray()
                link.closed.wait(max(0, link.stalled_until - time.monotonic()))
                self._flowing.wait()
                if not link.muted:
                    link.client.sendall(data)
        self._flowing.wait()
        link.cut()


class _Link:
    """One client's connection, and ours to the server for it."""

    def __init__(self, client: socket.socket, server: socket.socket):
        self.client = client
        self.server = server
        self.request = bytearray()
        self.muted = False
        self.stalled_until = 0.0
        self.closed = threading.Event()
        for end in (client, server):
            end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)

    def cut(self) -> None:
        _shut(self.client)
        _shut(self.server)
        self.closed.set()

    def send_and_hang_up(self, data: bytes) -> None:
        # The server reads our close only after it has done the work. Its own close then cuts the client off.
        self.muted = True
        self.server.sendall(data)
        _shut(self.server, socket.SHUT_WR)

    def send_and_stall(self, data: bytes, seconds: float) -> None:
        self.stalled_until = time.monotonic() + seconds
        self.server.sendall(data)


def _shut(end: socket.socket, how: int = socket.SHUT_RDWR) -> None:
    with contextlib.suppress(OSError):  # it is closed already
        end.shutdown(how)
