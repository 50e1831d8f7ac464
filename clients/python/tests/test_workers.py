"""Tasks, and what is particular to Python's workers. The shared scenarios have crashes and lost replies."""

import asyncio
import queue
import sys
import threading
import time
from datetime import datetime, timedelta, timezone
from decimal import Decimal

import pytest

from hotrow import AsyncHotrow, Hotrow, HotrowError, InvalidRequest, LeaseLost, NotFound, WrongState

HOUR = timedelta(hours=1)


def ended(job, id):
    while not (task := job.task(id)).finished_at:
        time.sleep(0.02)
    return task


def test_a_task_is_enqueued_read_and_cancelled(hotrow):
    remind = hotrow.job("remind")
    waiting = remind.enqueue(81, {"price": Decimal("0.10")}, delay=HOUR)
    assert (waiting.id, waiting.state, waiting.payload) == ("81", "waiting", {"price": Decimal("0.10")})
    assert waiting.at > datetime.now(timezone.utc) + HOUR / 2 and remind.task(81) == waiting
    assert [(task.state, task.replayed) for task in map(remind.cancel, [81, 81])] == [
        ("cancelled", False),
        ("cancelled", True),
    ]
    remind.enqueue("now")
    assert [job.tasks.due for job in hotrow.jobs() if job.name == "remind"] == [1]
    with pytest.raises(NotFound):
        remind.task("other")
    with pytest.raises(ValueError, match="either at or delay"):
        remind.enqueue("a", at=waiting.at, delay=HOUR)


def test_a_wrong_job_or_handler_fails_on_entering(hotrow):
    with pytest.raises(InvalidRequest), hotrow.job("nightly").worker(print):
        pass
    with pytest.raises(TypeError, match="use AsyncHotrow"), hotrow.job("remind").worker(asyncio.sleep):
        pass
    with pytest.raises(ValueError, match="concurrency"), hotrow.job("remind").worker(print, concurrency=0):
        pass


def test_a_worker_keeps_to_its_concurrency_and_leaving_waits_for_its_handlers(hotrow):
    remind, started, may_end = hotrow.job("remind"), queue.Queue(), threading.Event()

    def handle(run):
        started.put(run.id)
        may_end.wait(30)

    for id in range(4):
        remind.enqueue(id)
    with remind.worker(handle, concurrency=3):
        running = [started.get(timeout=30) for _ in range(3)]
        with pytest.raises(WrongState):
            remind.cancel(running[0])
        threading.Timer(0.2, may_end.set).start()
    assert sorted(remind.task(id).state for id in range(4)) == ["succeeded"] * 3 + ["waiting"]


def test_a_worker_reports_any_error_and_handles_ticks_too(hotrow):
    remind, ticks = hotrow.job("remind"), queue.Queue()

    def handle(run):
        match run.id:
            case "exit":
                sys.exit(3)
            case "stop":
                next(iter(()))
            case "long":
                raise ValueError("\udc80" + "가" * 1_000_000)
        ticks.put(run)

    with remind.worker(handle, concurrency=2):
        for id, error in {"exit": "SystemExit(3)", "stop": "StopIteration", "long": "ValueError: ?가"}.items():
            remind.enqueue(id)
            assert error in ended(remind, id).error
        remind.run()
        assert ticks.get(timeout=30).id is None
    assert [run.state for run in remind.runs()] == ["succeeded"]


def test_a_handler_is_told_when_its_run_is_gone_or_its_client_closes(hotrow_server):
    shop, started = Hotrow(hotrow_server.url), queue.Queue()

    def handle(run):
        started.put(run)
        run.lost.wait(30)
        run.check()

    with pytest.raises(HotrowError, match="closed"), shop.job("remind").worker(handle):
        for lose in (hotrow_server.reset, shop.close):
            shop.job("remind").enqueue("a")
            run = started.get(timeout=30)
            run.check()
            lose()
            assert run.lost.wait(10)
            with pytest.raises(LeaseLost, match="the task 'a' of the job 'remind'"):
                run.check()
    assert hotrow_server.client.job("remind").task("a").state == "running"


def test_many_tasks_each_run_once_and_a_second_cancellation_reaches_the_handlers(hotrow_server):
    async def main():
        handled, stuck = [], asyncio.Queue()

        async def handle(run):
            handled.append(run.id)
            if run.id == "stuck":
                stuck.put_nowait(asyncio.current_task())
                await asyncio.Event().wait()

        async def work():
            async with remind.worker(handle, concurrency=150):
                await asyncio.Event().wait()

        async with AsyncHotrow(hotrow_server.url) as shop:
            remind = shop.job("remind")
            await asyncio.gather(*map(remind.enqueue, range(200)))
            worker = asyncio.create_task(work())
            for id in range(200):
                assert (await asyncio.to_thread(ended, hotrow_server.client.job("remind"), id)).state == "succeeded"
            assert sorted(map(int, handled)) == list(range(200))

            await remind.enqueue("stuck")
            handler = await stuck.get()
            worker.cancel()
            assert (await remind.task("stuck")).state == "running" and not worker.done()
            worker.cancel()
            await asyncio.wait([worker])
            assert handler.cancelled()

    asyncio.run(main())
