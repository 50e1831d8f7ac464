"""Passes simulated buyers through the sale on two instances, kills one of them, and judges the outcome."""

import argparse
import asyncio
import contextlib
import gc
import re
import sqlite3
import sys
import time
from collections.abc import Awaitable, Callable
from datetime import timedelta
from typing import TypeVar

from box_office import TWO_SEATS, BoxOffice
from judge import Visit, breaches
from servers import Sale, Servers, running

from hotrow import AsyncHotrow, LimitReached, NotAdmitted, OutcomeUnknown, SoldOut

T = TypeVar("T")

PASS = timedelta(minutes=10)  # as in hotrow.toml
SECONDS_TO_START = 3
EARLY_SHARE = 0.05


async def settled(call: Callable[[], Awaitable[T]]) -> T:
    """A refusal that follows a lost reply leaves the outcome unknown. The instance is dead, so a retry settles it."""
    try:
        return await call()
    except OutcomeUnknown:
        return await call()


class Crowd:
    """Some buyers order without a ticket, some want more than two seats, and some give their hold up."""

    def __init__(self, hotrow: AsyncHotrow, sale: Sale):
        self.office = BoxOffice(hotrow)
        self.sale = sale
        self.seats_paid = 0
        self.half_is_sold = asyncio.Event()

    async def arrive(self, buyers: int) -> list[Visit]:
        """The first come before the opening, and the others three times as fast as the room admits them."""
        visits = []
        for number in range(buyers):
            due = self.sale.opens_at + (number - buyers * EARLY_SHARE) / (3 * self.sale.rate)
            if due > time.time():
                await asyncio.sleep(due - time.time())
            visits.append(asyncio.create_task(self.visit(number)))
        return await asyncio.gather(*visits)

    async def visit(self, number: int) -> Visit:
        visit = Visit(f"buyer-{number}")
        if number % 50 == 1:
            with contextlib.suppress(NotAdmitted):
                await self.order_again(visit, ticket=None)
                visit.got_past_the_room = True
        ticket = await self.queue(visit)
        try:
            await settled(lambda: self.office.hold(visit.user, ticket))
        except SoldOut:
            visit.leave_sent = time.time()
            await self.office.room.leave(visit.user)
            return visit
        if number % 10 == 2:
            with contextlib.suppress(LimitReached, SoldOut):
                await self.order_again(visit, ticket)
        visit.leave_sent = time.time()
        if number % 10 == 3:
            await self.office.give_up(visit.user, ticket)
        else:
            await self.pay(visit, ticket)
        return visit

    async def queue(self, visit: Visit) -> str:
        """Near the front a buyer polls less often than it may, to spare this one process."""
        visit.join_sent = time.time()
        place = await self.office.poll(visit.user)
        visit.join_answered = time.time()
        while not (place.ticket and place.expires_at):
            await asyncio.sleep(max(place.poll, min(place.wait, timedelta(seconds=4))).total_seconds())
            place = await self.office.poll(visit.user)
        visit.admitted, visit.ticket_seen = (place.expires_at - PASS).timestamp(), time.time()
        return place.ticket

    async def order_again(self, visit: Visit, ticket: str | None) -> None:
        """Goes past the box office, as a bug in it might."""
        id, seats = f"{visit.user}-extra", self.office.seats
        order = await settled(lambda: seats.reserve(id, TWO_SEATS, user=visit.user, ticket=ticket))
        visit.seats += [str(line.key) for line in order.items]

    async def pay(self, visit: Visit, ticket: str) -> None:
        order = await self.office.pay(visit.user, ticket)
        visit.seats += [str(line.key) for line in order.items]
        self.seats_paid += len(order.items)
        if self.seats_paid >= self.sale.seats / 2:
            self.half_is_sold.set()


async def kill_the_seller(hotrow: AsyncHotrow, servers: Servers, crowd: Crowd) -> None:
    """The client sends all of a pool's calls to one instance, which is the one whose death matters."""
    await crowd.half_is_sold.wait()
    batches = re.compile(r'^hotrow_batch_size_count\{source="stock/seats"\} [1-9]', re.MULTILINE)
    url = next(url for url, metrics in (await hotrow.metrics()).items() if batches.search(metrics))
    servers.instances[url].kill()
    print(f"Killed the instance at {url}, with {crowd.seats_paid} seats paid.", flush=True)


async def simulate(sale: Sale, servers: Servers, buyers: int) -> list[Visit]:
    async with AsyncHotrow(list(servers.instances), deadline=timedelta(minutes=2)) as hotrow:
        crowd = Crowd(hotrow, sale)
        killing = asyncio.create_task(kill_the_seller(hotrow, servers, crowd))
        visits = await crowd.arrive(buyers)
        crowd.half_is_sold.set()
        await killing
        return visits


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("buyers", type=int, nargs="?", default=100_000, help="100 or more, by default 100,000")
    buyers = parser.parse_args().buyers
    if buyers < 100:
        parser.error("it takes at least 100 buyers")
    gc.disable()  # Its passes over a task for each buyer would take longer than the sale.
    rate = min(buyers // 4, 2000)
    sale = Sale(seats=2 * (buyers // 10), rate=rate, capacity=2 * rate, opens_at=time.time() + SECONDS_TO_START)
    with running(sale, instances=2) as servers:
        visits = asyncio.run(simulate(sale, servers, buyers))
        with contextlib.closing(sqlite3.connect(servers.database)) as db:
            sold = db.execute("SELECT seat, buyer FROM sale").fetchall()
    print(f"{len(visits)} buyers passed in {time.time() - sale.opens_at:.0f} s, and bought {len(sold)} seats.")
    found = breaches(sale, visits, sold)
    print("\n".join(found[:20]) or "Every seat was sold once, nobody has more than two, and nobody jumped the queue.")
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
