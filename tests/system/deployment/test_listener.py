"""TLS on hotrow's own listener."""

import contextlib
import socket
import ssl
from urllib.parse import urlsplit

import pytest

from harness import Certificate, Http, NoAnswer, concurrently, eventually

TLS = '[server]\ntls = { certificate = "site.pem", key = "site.key" }\n'


@pytest.fixture
def certificate(tmp_path):
    return Certificate(tmp_path / "site.pem")


@pytest.fixture
def serve(hotrow, redis, certificate):
    def start(more=""):
        instance = hotrow.serve(redis.config + TLS + more)
        instance.tls = ssl.create_default_context(cafile=certificate.path)
        return instance

    return start


def connect(instance):
    return socket.create_connection(("127.0.0.1", urlsplit(instance.url).port), timeout=30)


def test_it_serves_only_tls(serve):
    site = serve()
    assert site.url.startswith("https://")

    def take_turn(_):
        grant = site.post("/v1/locks/acquire", {"name": "a", "wait_ms": 50_000}).ok()
        site.post("/v1/locks/release", {"handle": grant["handle"]}).ok()
        return grant["token"]

    assert len(set(concurrently(take_turn, range(40), workers=8))) == 40
    site.post("/v1/locks/acquire", b" " * (8 << 20)).problem(413, "too_large")
    for stranger in (Http(site.url), Http(site.url.replace("https:", "http:"))):
        with pytest.raises(NoAnswer):
            stranger.get("/healthz")
    site.get("/healthz").ok()


@pytest.mark.filterwarnings("ignore:ssl.TLSVersion.TLSv1")
def test_it_speaks_no_tls_before_1_2(serve):
    site = serve()
    site.tls.maximum_version = ssl.TLSVersion.TLSv1_2
    site.get("/healthz").ok()
    site.tls.set_ciphers("DEFAULT:@SECLEVEL=0")
    site.tls.minimum_version, site.tls.maximum_version = ssl.TLSVersion.TLSv1, ssl.TLSVersion.TLSv1_1
    with connect(site) as caller, pytest.raises(ssl.SSLError, match="ALERT_PROTOCOL_VERSION"):
        site.tls.wrap_socket(caller, server_hostname="127.0.0.1")


def test_a_waiter_that_hangs_up_leaves_the_queue(serve):
    site = serve()
    site.post("/v1/locks/acquire", {"name": "a", "lease_ms": 600_000}).ok()
    body = '{"name": "a", "wait_ms": 600000}'
    with site.tls.wrap_socket(connect(site), server_hostname="127.0.0.1") as caller:
        head = f"POST /v1/locks/acquire HTTP/1.1\r\nHost: localhost\r\nContent-Length: {len(body)}\r\n\r\n"
        caller.sendall((head + body).encode())
        eventually(lambda: site.get("/v1/locks", name="a").ok()["waiters"] == 1)
    eventually(lambda: site.get("/v1/locks", name="a").ok()["waiters"] == 0)


def test_an_unfinished_handshake_times_out_and_an_answer_ends_with_close_notify(serve):
    site = serve('transfer_timeout = "2s"\n')
    with connect(site) as silent, connect(site) as halfway:
        halfway.sendall(b"\x16\x03\x01\x02")
        assert (silent.recv(1), halfway.recv(1)) == (b"", b"")
    site.tls.options &= ~ssl.OP_IGNORE_UNEXPECTED_EOF
    with site.tls.wrap_socket(connect(site), server_hostname="127.0.0.1", suppress_ragged_eofs=False) as caller:
        caller.sendall(b"GET /healthz HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n\r\n")
        with contextlib.closing(caller.makefile("rb")) as answer:
            assert answer.read().startswith(b"HTTP/1.1 200")


@pytest.mark.parametrize(
    "right, wrong, problem",
    [
        ("site.pem", "missing.pem", "server.tls.certificate: cannot read"),
        ("site.pem", "site.key", "server.tls.certificate: cannot use"),
        ("site.key", "other.key", "server.tls.key: cannot use"),
    ],
)
def test_files_that_cannot_work_are_named(hotrow, redis, certificate, tmp_path, right, wrong, problem):
    Certificate(tmp_path / "other.pem")
    for command in (["check"], ["serve", "--listen", "127.0.0.1:0"]):
        done = hotrow.run(*command, config=redis.config + TLS.replace(right, wrong))
        assert done.returncode == 1
        assert problem in done.stdout + done.stderr
