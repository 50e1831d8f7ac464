"""Usage: driver.py blocking|async

The driver for the shared scenarios. tests/system/clients/driver.py defines its protocol.
"""

import asyncio
import contextlib
import json
import queue
import sys
import threading
import traceback
from datetime import timedelta
from decimal import Decimal

from either import connect, each, enter, execute
from msgspec.structs import asdict

from hotrow import AsyncHotrow, Fenced, Hotrow, NotClaimed, OutcomeUnknown, SoldOut, UnknownKey, WrongState
from hotrow._blocking import run_here
from hotrow._session import resolved
from hotrow._wire import encode


class Operations:
    """A method for each `op`. With the blocking client, no method ever suspends."""

    def __init__(self, is_async):
        self._is_async = is_async
        self._leases, self._blocks, self._runs = {}, {}, {}
        self._queue = asyncio.Queue if is_async else queue.Queue
        self._started = self._queue()

    async def open(self, urls, api_key, deadline_ms, batching, traceparent=None):
        options = {"deadline": duration(deadline_ms), "batching": batching, "traceparent": lambda: traceparent}
        self._shop = (AsyncHotrow if self._is_async else Hotrow)(urls, api_key=api_key, **options)

    async def reserve(self, id, items, pool=None, user=None, hold_ms=None, data=None):
        by_pool = {}
        for line in items:
            by_pool.setdefault(line.get("pool"), {})[key_of(line["key"])] = line["quantity"]
        target, lines = (self._shop.pool(pool), by_pool[None]) if pool else (self._shop.stock, by_pool)
        options = {"user": user, "hold": duration(hold_ms), "data": parsed(data)}
        return shown(await resolved(target.reserve(id, lines, **options)))

    async def confirm(self, pool, id):
        return shown(await resolved(self._shop.pool(pool).confirm(id)))

    async def cancel(self, pool, id):
        return shown(await resolved(self._shop.pool(pool).cancel(id)))

    async def refund(self, pool, id):
        return shown(await resolved(self._shop.pool(pool).refund(id)))

    async def reservations(self, pool, user, page_size):
        return [found.id async for found in each(self._shop.pool(pool).reservations(user=user, page_size=page_size))]

    async def available(self, pool, key):
        return (await resolved(self._shop.pool(pool).levels(key_of(key))))[key_of(key)]

    async def add(self, counter, key):
        return await resolved(self._shop.counter(counter).add(key_of(key)))

    async def apply(self, workflow, key, action):
        return (await resolved(self._shop.workflow(workflow).apply(key_of(key), action))).to_state

    async def events(self, pool, after, count):
        seen = []
        async for event in each(self._shop.pool(pool).events(int(after))):
            keys = [str(line.key) for line in event.reservation.items]
            seen.append({"id": str(event.id), "type": event.type, "subject": event.subject, "keys": keys})
            if len(seen) == count:
                return seen

    async def lock(self, name, wait_ms, lease_ms, permits=1):
        block = self._shop.lock(name, wait=duration(wait_ms), lease=duration(lease_ms), permits=permits)
        return str((await self._hold(name, block)).token)

    async def lock_all(self, names, wait_ms, lease_ms):
        lease = await self._hold(names[0], self._shop.lock_all(names, wait=duration(wait_ms), lease=duration(lease_ms)))
        return {name: str(token) for name, token in lease.tokens.items()}

    async def lost(self, name):
        await resolved(self._leases[name].lost.wait())

    async def unlock(self, name):
        await self._blocks.pop(name).aclose()

    async def claim(self, database, pool, id, sql):
        return await self._transact(database, lambda connection: self._shop.pool(pool).claim(connection, id), sql)

    async def fence(self, database, name, sql):
        return await self._transact(database, self._leases[name].fence, sql)

    async def consume(self, database, pool, consumer):
        connection = await self._connect(**database)

        async def record(event):
            await execute(connection, f"INSERT INTO handled (event_id) VALUES ({event.id})")

        await resolved(self._shop.pool(pool).consume(connection, consumer, record))

    async def take(self, limit, key, count):
        return asdict(await resolved(self._shop.limit(limit).take(key_of(key), count)))

    async def enqueue(self, job, id, payload=None, delay_ms=None):
        task = await resolved(self._shop.job(job).enqueue(id, parsed(payload), delay=duration(delay_ms)))
        return {"id": task.id, "state": task.state, "replayed": task.replayed}

    async def enqueue_in(self, database, job, id, commit, payload=None):
        connection = await self._connect(**database)
        await resolved(self._shop.job(job).enqueue_in(connection, id, parsed(payload)))
        await resolved(connection.commit() if commit else connection.rollback())
        await resolved(connection.close())

    async def work(self, job, concurrency):
        async def handle(run):
            self._runs[run.id] = run, (ending := self._queue())
            self._started.put_nowait(run)
            if (error := await resolved(ending.get())) is not None:
                raise RuntimeError(error)

        handler = handle if self._is_async else lambda run: run_here(handle(run))
        await self._hold(job, self._shop.job(job).worker(handler, concurrency=concurrency))

    async def next_run(self):
        run = await resolved(self._started.get())
        return {"id": run.id, "attempt": run.attempt, "payload": as_json(run.payload)}

    async def run_lost(self, id):
        run, _ = self._runs[id]
        await resolved(run.lost.wait())

    async def end_run(self, id, error=None):
        _, ending = self._runs[id]
        ending.put_nowait(error)

    async def _hold(self, name, block):
        stack = contextlib.AsyncExitStack()
        self._leases[name], self._blocks[name] = await enter(stack, block), stack
        return self._leases[name]

    async def _transact(self, database, guard, sql):
        connection = await self._connect(**database)
        try:
            await resolved(guard(connection))
            await execute(connection, sql)
            await resolved(connection.commit())
            return True
        except (Fenced, NotClaimed):
            await resolved(connection.rollback())
            return False
        finally:
            await resolved(connection.close())

    async def _connect(self, kind, host, port, user, password, name):
        blocking, awaited = {"mysql": ("pymysql", "aiomysql"), "postgres": ("psycopg", "psycopg-async")}[kind]
        return await connect(
            awaited if self._is_async else blocking, f"{kind}://{user}:{password}@{host}:{port}/{name}"
        )


def key_of(text):
    return int(text) if text.isdecimal() else text


def duration(milliseconds):
    return None if milliseconds is None else timedelta(milliseconds=milliseconds)


def parsed(text):
    return text and json.loads(text, parse_float=Decimal)


def as_json(value):
    return None if value is None else encode(value).decode()


def shown(reservation):
    return {
        "id": reservation.id,
        "state": reservation.state,
        "replayed": reservation.replayed,
        "items": [{"key": str(line.key), "quantity": line.quantity} for line in reservation.items],
        "data": as_json(reservation.data),
    }


def fields_of(error):
    match error:
        case SoldOut(items=items):
            return {
                "items": [{"key": str(it.key), "requested": it.requested, "available": it.available} for it in items]
            }
        case UnknownKey(keys=keys):
            return {"keys": [str(key) for key in keys]}
        case WrongState(state=state):
            return {"state": state}
        case OutcomeUnknown(id=id):
            return {"id": id}
    return {}


async def answer(operations, request, output_lock):
    number, operation = request.pop("n"), getattr(operations, request.pop("op"))
    try:
        line = {"ok": await operation(**request)}
    except Exception as error:
        message = "".join(traceback.format_exception(error, limit=0))
        line = {"error": type(error).__name__.removesuffix("Error"), "message": message, **fields_of(error)}
    with output_lock:
        print(json.dumps({"n": number, **line}), flush=True)


def main(variant):
    operations, output_lock = Operations(is_async=variant == "async"), threading.Lock()
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, daemon=True).start()
    started = []
    for line in sys.stdin:
        work = answer(operations, json.loads(line), output_lock)
        if variant == "async":
            started.append(asyncio.run_coroutine_threadsafe(work, loop))
        else:
            threading.Thread(target=run_here, args=[work], daemon=True).start()


if __name__ == "__main__":
    main(sys.argv[1])
