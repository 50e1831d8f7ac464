"""HTTP itself: framing, limits, timeouts, and who may call."""

import resource
import select
import socket
import time

import pytest

from harness import eventually

pytestmark = pytest.mark.databases("sqlite")

RESERVE = "/v1/stock/products/reserve"
ORDER = '{"id": "a", "items": [{"key": 1}]}'
HEALTHZ = "GET /healthz HTTP/1.1\r\nHost: localhost\r\n\r\n"
MIB = 1 << 20


def test_a_problem_follows_rfc_9457(hotrow):
    answer = hotrow.serve("").get("/nowhere")
    assert answer.headers["Content-Type"] == "application/problem+json"
    assert answer.json == {
        "type": "about:blank",
        "title": "Not Found",
        "status": 404,
        "code": "not_found",
        "detail": "there is no route /nowhere",
    }


def test_the_wrong_method_is_told_the_right_ones(hotrow):
    bare = hotrow.serve("")
    for answer, allowed in [(bare.get(RESERVE), "POST"), (bare.post("/healthz"), "GET, HEAD")]:
        answer.problem(405, "invalid_request")
        assert answer.headers["Allow"] == allowed


def test_pipelined_requests_are_answered_in_order_and_head_has_no_body(shop, wire):
    others = HEALTHZ.replace("GET", "HEAD") + HEALTHZ.replace("/healthz", "/x") + HEALTHZ
    caller = wire(shop).post(RESERVE, ORDER).send(others)
    assert caller.answer().ok()["id"] == "a"
    head = caller.answer(has_body=False)
    caller.answer().problem(404, "not_found")
    assert (head.status, int(head.headers["Content-Length"])) == (200, len(caller.answer().text))


def test_a_chunked_body_may_arrive_byte_by_byte(shop, wire):
    caller = wire(shop)
    chunks = "".join(f"{len(part):x}\r\n{part}\r\n" for part in [ORDER[:11], ORDER[11:], ""])
    for byte in f"POST {RESERVE} HTTP/1.1\r\nHost: localhost\r\nTransfer-Encoding: chunked\r\n\r\n{chunks}":
        caller.send(byte)
        shop.get("/healthz")  # so that each byte is read alone
    assert caller.answer().ok()["state"] == "confirmed"
    caller.send(HEALTHZ).answer().ok()


def test_100_continue_is_sent_only_for_a_body_that_is_wanted(shop, wire):
    def announce(path, size):
        headers = f"Host: localhost\r\nExpect: 100-continue\r\nContent-Length: {size}\r\n"
        return wire(shop).send(f"POST {path} HTTP/1.1\r\n{headers}\r\n")

    caller = announce(RESERVE, len(ORDER))
    assert caller.answer().status == 100
    caller.send(ORDER).answer().ok()
    announce(RESERVE, MIB + 1).answer().problem(413, "too_large")
    announce("/nowhere", 10).answer().problem(404, "not_found")


def test_a_connection_closes_when_the_caller_says_so(hotrow, wire):
    bare = hotrow.serve("")
    closing = "GET /healthz HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n\r\n"
    for request in ["GET /healthz HTTP/1.0\r\n\r\n", closing]:
        caller = wire(bare).send(request)
        assert caller.answer().headers["Connection"] == "close"
        assert caller.is_closed_by_server()
    caller = wire(bare).send("GET /healthz HTTP/1.0\r\nConnection: keep-alive\r\n\r\n")
    assert caller.answer().headers["Connection"] == "keep-alive"
    caller.send(HEALTHZ).answer().ok()


def test_what_is_not_http_gets_a_problem_and_the_connection_ends(hotrow, wire):
    bare = hotrow.serve("")
    for request in [
        b"\x16\x03\x01\x02\x00\r\n\r\n",
        b"GET /healthz HTTP/2.0\r\n\r\n",
        b"GET /healthz HTTP/1.1\r\nHost: localhost\r\nContent-Length: -1\r\n\r\n",
        b"GET /healthz HTTP/1.1\r\nHost: localhost\r\nContent-Length: 1\r\nContent-Length: 2\r\n\r\nab",
        b"GET /healthz HTTP/1.1\r\nHost: localhost\r\nContent-Length: 5\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r\n",
        b"GET /healthz HTTP/1.1\r\nHost: localhost\r\nTransfer-Encoding: gzip\r\n\r\n" + HEALTHZ.encode(),
        b"GET /healthz HTTP/1.1\r\nHost: localhost\r\nTransfer-Encoding: chunked\r\n\r\nzz\r\n",
    ]:
        caller = wire(bare).send(request)
        caller.answer().problem(400, "invalid_request")
        assert caller.is_closed_by_server(), request
    wire(bare).send(b"GET /\xff HTTP/1.1\r\nHost: localhost\r\n\r\n").answer().problem(400, "invalid_request")


def test_a_target_in_absolute_form_gives_the_path_and_the_host(shop, wire):
    def get(target, host):
        return wire(shop).send(f"GET {target} HTTP/1.1\r\nHost: {host}\r\n\r\n").answer()

    levels = get(f"{shop.url}/v1/stock/products/levels?key=1", "other.test").ok()["levels"]
    assert levels == [{"key": "1", "available": 100}]
    assert get("HTTPS://localhost", "localhost").text == shop.get("/").text
    get("http://other.test/healthz", "localhost").problem(403, "forbidden")
    for target in ["http:///healthz", "http://ann@localhost/healthz"]:
        get(target, "localhost").problem(400, "invalid_request")


def test_a_request_needs_exactly_one_valid_host(hotrow, wire):
    bare = hotrow.serve("")
    for version, hosts in [("1.1", []), ("1.1", ["localhost"] * 2), ("1.0", ["localhost"] * 2), ("1.1", ["a b/c"])]:
        lines = "".join(f"Host: {host}\r\n" for host in hosts)
        caller = wire(bare).send(f"GET /healthz HTTP/{version}\r\n{lines}\r\n")
        assert "Host" in caller.answer().problem(400, "invalid_request")["detail"]
        assert caller.is_closed_by_server()


def test_http_1_0_has_no_chunks(hotrow, wire):
    chunked = "GET /healthz HTTP/1.0\r\nConnection: keep-alive\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r\n"
    wire(hotrow.serve("")).send(chunked).answer().problem(400, "invalid_request")


def test_empty_lines_between_requests_are_ignored(shop, wire):
    caller = wire(shop).send("\r\n").post(RESERVE, ORDER).send("\r\n" + HEALTHZ + "\r")
    assert caller.answer().ok()["id"] == "a"
    caller.answer().ok()
    caller.send("\n" + HEALTHZ).answer().ok()
    caller.send("\r\n").socket.shutdown(socket.SHUT_WR)
    assert caller.is_closed_by_server()


def test_a_waiter_that_sent_an_empty_line_is_still_seen_to_hang_up(shop, wire):
    def waiters():
        return shop.get("/v1/locks", name="a").ok()["waiters"]

    shop.post("/v1/locks/acquire", {"name": "a", "lease_ms": 600_000}).ok()
    caller = wire(shop).post("/v1/locks/acquire", '{"name": "a", "wait_ms": 600000}').send("\r\n")
    eventually(lambda: waiters() == 1)
    caller.send("\r\n").close()
    eventually(lambda: waiters() == 0, timeout=10)


def test_a_body_of_exactly_the_limit_is_read(shop):
    shop.post(RESERVE, ORDER.ljust(MIB).encode()).ok()
    shop.post(RESERVE, ORDER.ljust(MIB + 1).encode()).problem(413, "too_large")


def test_a_caller_that_sends_far_too_much_before_reading_still_gets_its_413(shop):
    shop.post(RESERVE, b" " * 50 * MIB).problem(413, "too_large")


def test_an_oversized_request_is_refused_before_it_ends(shop, wire):
    chunked = f"POST {RESERVE} HTTP/1.1\r\nHost: localhost\r\nTransfer-Encoding: chunked\r\n\r\n"
    for start in [
        f"POST {RESERVE} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {10**12}\r\n\r\n",
        chunked + f"1000\r\n{' ' * 0x1000}\r\n" * 257,
        chunked + "1;" + "a" * MIB,
        "GET /" + "a" * MIB,
        "GET /healthz HTTP/1.1\r\nHost: localhost\r\n" + "A: b\r\n" * 200_000,
    ]:
        wire(shop).send(start).answer().problem(413, "too_large")


def test_many_large_uploads_at_once_are_overloaded_while_small_ones_pass(shop, wire):
    unfinished = f"POST {RESERVE} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {MIB}\r\n\r\n" + " " * (MIB - 1)
    callers = {caller.socket: caller for caller in [wire(shop).send(unfinished) for _ in range(70)]}
    answered, _, _ = select.select(callers, [], [], 30)
    refusal = callers[answered[0]].answer()
    refusal.problem(503, "overloaded")
    assert refusal.headers["Retry-After"] == "1"
    shop.post(RESERVE, ORDER.encode()).ok()
    for caller in callers.values():
        caller.close()
    eventually(lambda: shop.post(RESERVE, ORDER.ljust(MIB).encode()).ok())


def test_large_answers_that_nobody_reads_make_others_overloaded_while_writes_pass(shop, db, wire):
    shop.post(RESERVE, ORDER.encode()).ok()
    db.execute("UPDATE hotrow_event SET events = replace(events, '\"data\":null', ?)", f'"data":"{"x" * 24 * MIB}"')
    events = "/v1/stock/products/events"
    idle = [wire(shop).send(f"GET {events} HTTP/1.1\r\nHost: localhost\r\n\r\n") for _ in range(2)]
    for caller in idle:
        assert b"200" in caller.input.readline()
    shop.get(events).problem(503, "overloaded")
    shop.post(RESERVE, ORDER.encode()).ok()
    idle[0].close()
    eventually(lambda: shop.get(events).ok())


def test_idle_and_half_sent_connections_time_out(hotrow, wire):
    impatient = hotrow.serve('[server]\nidle_timeout = "300ms"\ntransfer_timeout = "1h"')
    half_sent, silent, used = wire(impatient).send(HEALTHZ[:9]), wire(impatient), wire(impatient).send(HEALTHZ)
    used.answer().ok()
    assert silent.is_closed_by_server() and used.is_closed_by_server()
    half_sent.send(HEALTHZ[9:]).answer().ok()

    impatient = hotrow.serve('[server]\nidle_timeout = "1h"\ntransfer_timeout = "300ms"')
    assert wire(impatient).send("GET /hea").is_closed_by_server()
    unfinished = f"POST {RESERVE} HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9\r\n\r\n{{"
    assert wire(impatient).send(unfinished).is_closed_by_server()


def test_a_trickle_does_not_put_off_the_timeout(hotrow, wire):
    caller = wire(hotrow.serve('[server]\ntransfer_timeout = "300ms"')).send("GET /")
    with pytest.raises(ConnectionError):
        for _ in range(600):
            caller.send("a")
            time.sleep(0.05)


def test_a_caller_that_never_reads_is_cut_off(hotrow, wire):
    caller = wire(hotrow.serve('[server]\ntransfer_timeout = "300ms"'))
    with pytest.raises(ConnectionError):
        for _ in range(10_000):
            caller.send(f"GET /{'a' * 10_000} HTTP/1.1\r\nHost: localhost\r\n\r\n")


def test_a_crowd_waits_its_turn_before_it_can_take_every_descriptor(hotrow, wire):
    bare = hotrow.serve("")
    resource.prlimit(bare.pid, resource.RLIMIT_NOFILE, (64, 64))
    crowd = [wire(bare).send(HEALTHZ) for _ in range(100)]
    bare.wait_for_log("all that ulimit -n allows")
    for caller in crowd:
        caller.answer().ok()
        caller.close()


@pytest.mark.databases("postgres")
def test_a_crowd_leaves_descriptors_with_which_to_reach_the_stores(hotrow, db, redis, shop_config, proxy, wire):
    networks = proxy(db), proxy(redis)
    shop = hotrow.serve(shop_config.replace(db.url, networks[0].url).replace(redis.url, networks[1].url))
    resource.prlimit(shop.pid, resource.RLIMIT_NOFILE, (128, 128))
    buyer, *_ = [wire(shop).send(HEALTHZ) for _ in range(200)]
    buyer.answer().ok()
    shop.wait_for_log("all that ulimit -n allows")
    for network in networks:
        network.cut()
    eventually(lambda: buyer.post(RESERVE, ORDER).answer().ok())
    eventually(lambda: buyer.post("/v1/counters/views/add", '{"key": 1}').answer().ok())


def test_the_api_key_guards_all_but_healthz_and_readyz(hotrow, shop_config, db):
    shop = hotrow.serve(shop_config + '[server]\napi_key = "${KEY}"', env={"KEY": "open-sesame"})
    shop.get("/healthz").ok()
    shop.get("/readyz").ok()
    shop.get("/nowhere").problem(401, "unauthorized")
    for wrong in ["", "Bearer", "Bearer open-sesamE", "Bearer open-sesam", "Bearer open-sesame2", "open-sesame"]:
        answer = shop.request("POST", RESERVE, ORDER.encode(), {"Authorization": wrong})
        answer.problem(401, "unauthorized")
        assert answer.headers["WWW-Authenticate"] == "Bearer"
    assert db.value("SELECT stock FROM product") == 100
    shop.request("POST", RESERVE, ORDER.encode(), {"Authorization": "bearer open-sesame", "Host": "shop.test"}).ok()
    assert "sesam" not in shop.log


def test_another_origin_is_forbidden(shop, db):
    for origin in ["http://other.test", "null", "http://127.0.0.1:1", shop.url + "0"]:
        shop.request("POST", RESERVE, ORDER.encode(), {"Origin": origin}).problem(403, "forbidden")
    assert db.value("SELECT stock FROM product") == 100
    shop.request("POST", RESERVE, ORDER.encode(), {"Origin": shop.url}).ok()


def test_another_origin_is_forbidden_even_with_the_api_key(hotrow):
    guarded = hotrow.serve('[server]\napi_key = "open-sesame"')
    guarded.headers["Authorization"] = "Bearer open-sesame"
    for method, path in [("GET", "/metrics"), ("GET", "/"), ("POST", RESERVE), ("OPTIONS", RESERVE)]:
        answer = guarded.request(method, path, None, {"Origin": "http://other.test"})
        answer.problem(403, "forbidden")
        assert "Access-Control-Allow-Origin" not in answer.headers
    assert guarded.request("GET", "/metrics", None, {"Origin": guarded.url}).status == 200


def test_without_an_api_key_the_host_must_be_loopback(hotrow):
    bare = hotrow.serve("")
    for host in ["other.test", "127.0.0.1.other.test", "localhost.other.test:80", "[::2]"]:
        bare.request("GET", "/healthz", None, {"Host": host, "Origin": f"http://{host}"}).problem(403, "forbidden")
    for host in ["localhost", "LOCALHOST:7411", "127.0.0.2:1", "[::1]:7411"]:
        bare.request("GET", "/healthz", None, {"Host": host}).ok()
