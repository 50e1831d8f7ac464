"""The batcher, with a test that plays the server."""

import asyncio
import json
import time
from dataclasses import dataclass

import pytest

from hotrow._batching import LARGEST_JOINED_BYTES, Batcher
from hotrow._wire import NoReply, Reply, Request, encode


@dataclass
class Exchange:
    request: Request
    read_lines: object
    outcome: asyncio.Future

    @property
    def paths(self):
        return [call["path"] for call in json.loads(self.request.body)["calls"]]

    async def stream(self, *indexes):
        async def lines():
            for index in indexes:
                yield encode({"index": index, "status": 200, "body": index})

        await self.read_lines(lines())


class Bench:
    """Stands in for Http. One call stays outstanding, so that later calls are joined."""

    def __init__(self):
        self.arrivals = asyncio.Queue()
        self._batcher = Batcher(self)

    async def __aenter__(self):
        self._lone = self.call("/lone")
        assert (await self.arrivals.get()).request.path == "/lone"
        return self

    async def __aexit__(self, *exception):
        assert self.arrivals.empty()

    def call(self, path, timeout_s=60, body=None):
        return asyncio.create_task(self._batcher.exchange(Request("POST", path, body), time.monotonic() + timeout_s))

    async def exchange(self, request, deadline, read_lines=None):
        self.arrivals.put_nowait(exchange := Exchange(request, read_lines, asyncio.Future()))
        return await exchange.outcome


def test_calls_queue_until_the_head_and_know_whether_they_were_sent():
    async def main():
        async with Bench() as bench:
            answered, unanswered = bench.call("/a"), bench.call("/b")
            first = await bench.arrivals.get()
            assert first.paths == ["/a", "/b"]

            cancelled, impatient, queued = bench.call("/c"), bench.call("/d", timeout_s=0.01), bench.call("/e")
            assert not (await impatient).was_sent
            cancelled.cancel()
            await first.stream(0)
            assert await answered == Reply(200, b"0")
            second = await bench.arrivals.get()
            assert second.paths == ["/e"] and not unanswered.done()

            first.outcome.set_result(Reply(200, b""))
            second.outcome.set_result(NoReply("refused", was_sent=False))
            assert ((await unanswered).was_sent, (await queued).was_sent) == (True, False)

    asyncio.run(main())


def test_a_batch_whose_head_never_comes_does_not_stop_later_calls():
    async def main():
        async with Bench() as bench:
            stuck = bench.call("/a")
            await bench.arrivals.get()
            later = bench.call("/b")
            await (await asyncio.wait_for(bench.arrivals.get(), 10)).stream(0)
            assert await later == Reply(200, b"0") and not stuck.done()

    asyncio.run(main())


@pytest.mark.parametrize(("calls", "joined"), [(40, 40), (200, 100), (3000, 1000)])
def test_a_batch_takes_half_of_a_crowd_and_stays_within_the_servers_limit(calls, joined):
    async def main():
        async with Bench() as bench:
            started = [bench.call(f"/{number}") for number in range(calls)]
            assert (await bench.arrivals.get()).paths == [f"/{number}" for number in range(joined)]
            assert not any(call.done() for call in started)

    asyncio.run(main())


def test_large_calls_and_those_of_a_batch_that_was_too_large_go_alone():
    async def main():
        async with Bench() as bench:
            large = bench.call("/large", body=b"0" * LARGEST_JOINED_BYTES)
            assert (await bench.arrivals.get()).request.path == "/large"
            large.cancel()

            calls = [bench.call("/a"), bench.call("/b")]
            (await bench.arrivals.get()).outcome.set_result(Reply(413, b"<h1>A proxy's limit</h1>"))
            for _ in calls:
                alone = await bench.arrivals.get()
                alone.outcome.set_result(Reply(200, alone.request.path.encode()))
            assert [(await call).body for call in calls] == [b"/a", b"/b"]

    asyncio.run(main())
