"""What is particular to Python: bad arguments, threads, forks, cancellation and closing."""

import asyncio
import contextvars
import enum
import gc
import inspect
import socket
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timedelta

import pytest

import hotrow as package
from hotrow import AsyncHotrow, Hotrow, HotrowError, LeaseLost, Unavailable
from hotrow._http import Http
from hotrow._wire import NoReply

FORKS = """
import os, sys
from hotrow import Hotrow

shop = Hotrow(sys.argv[1])
shop.pool("products").reserve("before", {6: 1})
if os.fork() == 0:
    shop.pool("products").reserve("child", {6: 1})
    sys.exit()
assert os.wait()[1] == 0
shop.pool("products").reserve("after", {6: 1})
"""


@pytest.mark.parametrize(
    "name", ["Hotrow", "Pool", "Stock", "BoundReservation", "Counter", "Workflow", "Job", "Limit", "Lease"]
)
def test_the_blocking_form_has_every_method_with_the_same_parameters(name):
    def methods(kind):
        functions = inspect.getmembers(kind, inspect.isfunction)
        return {name: list(inspect.signature(it).parameters.values()) for name, it in functions if name[0] != "_"}

    def without_types(kind):
        return {name: [(it.name, it.kind, it.default) for it in found] for name, found in methods(kind).items()}

    assert without_types(getattr(package, name)) == without_types(getattr(package, f"Async{name}")) != {}


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ({"urls": []}, "at least one"),
        ({"urls": "localhost:7411"}, "is not a URL"),
        ({"urls": "http://kim:secret@localhost"}, "no user"),
        ({"api_key": "secret\n"}, "newline"),
        ({"deadline": 5}, "timedelta"),
        ({"deadline": timedelta(0)}, "positive"),
        ({"deadline": timedelta(minutes=6)}, "at most five minutes"),
    ],
)
def test_a_bad_option_is_named_without_its_secret(options, complaint):
    with pytest.raises((TypeError, ValueError), match=complaint) as raised:
        Hotrow(**{"urls": "http://localhost", **options})
    assert "secret" not in str(raised.value)


def test_a_bad_argument_is_named(hotrow):
    products = hotrow.pool("products")
    with pytest.raises(TypeError, match="hold must be a timedelta"):
        products.reserve("a", {6: 1}, hold=600)
    with pytest.raises(TypeError, match="a quantity for each key"):
        products.reserve("a", [6])
    with pytest.raises(ValueError, match="since must have a time zone"):
        next(products.reservations(user="kim", since=datetime(2030, 1, 1)))


def test_an_enum_is_its_value_everywhere(hotrow):
    name = enum.Enum("Name", {"POOL": "products", "KEY": "6", "USER": "kim", "ID": "a"}, type=str)
    products = hotrow.pool(name.POOL)
    products.reserve(name.ID, {name.KEY: 1}, user=name.USER)
    assert products.levels(name.KEY) == products.levels("6") != {}
    assert list(products.reservations(user=name.USER)) == [products.reservation(name.ID)]


def test_a_retry_sends_what_the_first_attempt_sent(hotrow_server, monkeypatch):
    data, exchange = {"note": "first"}, Http.exchange

    async def lose_one_reply(http, request, deadline):
        reply = await exchange(http, request, deadline)
        if request.method == "GET" or data["note"] == "changed":
            return reply
        data["note"] = "changed"
        return NoReply("cut", was_sent=True)

    monkeypatch.setattr(Http, "exchange", lose_one_reply)
    taken = hotrow_server.client.pool("products").reserve("a", {6: 1}, data=data)
    assert (taken.replayed, taken.data) == (True, {"note": "first"})


def test_a_lease_survives_a_renewal_on_a_dead_connection(hotrow, monkeypatch):
    renewals, renewed, exchange = [], threading.Event(), Http.exchange

    async def ignore_one_renewal(http, request, deadline):
        if request.path.endswith("/renew"):
            renewals.append(request)
            if len(renewals) == 1:
                await asyncio.sleep(deadline - time.monotonic())
                return NoReply("no response came in time", was_sent=True, timed_out=True)
            renewed.set()
        return await exchange(http, request, deadline)

    monkeypatch.setattr(Http, "exchange", ignore_one_renewal)
    with hotrow.lock("report", lease=timedelta(seconds=3)):
        assert renewed.wait(10)


def test_an_address_that_drops_packets_is_reported_as_a_wrong_url():
    # A listener with a full backlog ignores further connections.
    with socket.create_server(("127.0.0.1", 0), backlog=0) as full, socket.create_connection(full.getsockname()):
        shop = Hotrow(f"http://127.0.0.1:{full.getsockname()[1]}")
        with shop, pytest.raises(Unavailable, match=r"check the URL.*connecting timed out"):
            shop.info()


def test_a_client_that_nobody_uses_ends_its_thread(hotrow_server):
    threads = set(threading.enumerate())
    products = Hotrow(hotrow_server.url).pool("products")
    gc.collect()
    assert products.levels(6)
    (thread,) = set(threading.enumerate()) - threads
    del products
    gc.collect()
    thread.join(30)
    assert not thread.is_alive()


def test_more_calls_than_fit_in_a_batch_all_get_their_own_answers(hotrow_server):
    async def main():
        async with AsyncHotrow(hotrow_server.url) as shop:
            return await asyncio.gather(*(shop.pool("products").reserve(id, {6: 1}) for id in range(1200)))

    assert [taken.id for taken in asyncio.run(main())] == [str(id) for id in range(1200)]


def test_traceparent_sees_the_calling_threads_context(hotrow_server):
    span, seen = contextvars.ContextVar("span"), []
    with Hotrow(hotrow_server.url, traceparent=lambda: seen.append(span.get()) or "bad\r\nheader") as shop:
        span.set("mine")
        shop.info()
    assert seen == ["mine"]


def test_a_client_works_on_both_sides_of_a_fork_and_needs_no_close(hotrow, hotrow_server):
    command = [sys.executable, "-W", "ignore::DeprecationWarning", "-c", FORKS, hotrow_server.url]
    subprocess.run(command, check=True, timeout=60)
    assert [event.subject for event in hotrow.pool("products").events(follow=False)] == ["before", "child", "after"]


def test_a_cancelled_task_leaves_the_queue_or_releases_its_lock(hotrow_server):
    async def main():
        async def hold():
            async with shop.lock("report", wait=timedelta(minutes=1)):
                await asyncio.Event().wait()

        async def until(holders, waiters):
            while True:
                status = await shop.lock_status("report")
                if (status.holders, status.waiters) == (holders, waiters):
                    return

        async with AsyncHotrow(hotrow_server.url) as shop:
            holder = asyncio.create_task(hold())
            await until(1, 0)
            waiter = asyncio.create_task(hold())
            await until(1, 1)
            waiter.cancel()
            await until(1, 0)
            holder.cancel()
            await asyncio.wait([holder, waiter])
            return await shop.lock_status("report")

    assert asyncio.run(main()).holders == 0


def test_a_grant_that_comes_after_its_task_was_cancelled_is_released(hotrow_server, monkeypatch):
    exchange = Http.exchange

    async def main():
        async def cancel_at_the_grant(http, request, deadline):
            reply = await exchange(http, request, deadline)
            if request.path.endswith("/acquire") and acquirer.cancel():
                await asyncio.wait([acquirer])
            return reply

        monkeypatch.setattr(Http, "exchange", cancel_at_the_grant)
        async with AsyncHotrow(hotrow_server.url) as shop:
            acquirer = asyncio.create_task(shop.lock("report").__aenter__())
            await asyncio.wait([acquirer])
            async with shop.lock("report", wait=timedelta(seconds=10)) as lease:
                assert acquirer.cancelled() and lease.is_held

    asyncio.run(main())


def test_a_lease_that_the_server_has_forgotten_is_lost_at_its_release_or_renewal(hotrow, hotrow_server):
    with pytest.raises(LeaseLost), hotrow.lock("report") as lease:
        hotrow_server.reset()
        assert lease.is_held
    assert lease.lost.is_set()
    with pytest.raises(LeaseLost), hotrow.lock("report", lease=timedelta(seconds=1)) as lease:
        hotrow_server.reset()
        assert lease.lost.wait(30)


def test_closing_ends_waits_and_leases_and_the_thread(hotrow, hotrow_server):
    threads = set(threading.enumerate())
    shop = Hotrow(hotrow_server.url)

    def wait_for_lock():
        with shop.lock("report", wait=timedelta(minutes=5)):
            pass

    with ThreadPoolExecutor(1) as other, pytest.raises(HotrowError, match="closed"), shop.lock("report") as lease:
        waiting = other.submit(wait_for_lock)
        while hotrow.lock_status("report").waiters == 0:
            pass
        shop.close()
    assert lease.lost.is_set() and isinstance(waiting.exception(), HotrowError)
    assert set(threading.enumerate()) == threads
