"""Judges a finished sale by what the buyers saw and what the database has. Times are by time.time()."""

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

from servers import Sale

SEATS_FOR_EACH = 2


@dataclass(slots=True)
class Visit:
    user: str
    join_sent: float = 0
    join_answered: float = 0
    admitted: float = 0  # as the ticket's expiry says, to the millisecond
    ticket_seen: float = 0
    leave_sent: float = 0
    seats: list[str] = field(default_factory=list)  # that the buyer has paid for
    got_past_the_room: bool = False  # an order without a ticket was accepted


def breaches(sale: Sale, visits: list[Visit], sold: list[tuple[str, str]]) -> list[str]:
    """`sold` has the seat and the buyer of each row of the table `sale`."""
    return [*_of_seats(sale, visits, sold), *_of_order(sale, visits), *_of_rate(sale, visits), *_of_room(sale, visits)]


def _of_seats(sale: Sale, visits: list[Visit], sold: list[tuple[str, str]]) -> Iterator[str]:
    seats, buyers = Counter(seat for seat, _ in sold), Counter(buyer for _, buyer in sold)
    if len(seats) != sale.seats:
        yield f"{len(seats)} of {sale.seats} seats were sold"
    yield from (f"seat {seat} was sold {count} times" for seat, count in seats.items() if count > 1)
    yield from (f"{buyer} has {count} seats" for buyer, count in buyers.items() if count > SEATS_FOR_EACH)
    paid = {(seat, visit.user) for visit in visits for seat in visit.seats}
    yield from (f"{buyer} and the database disagree on seat {seat}" for seat, buyer in paid ^ set(sold))


def _of_order(sale: Sale, visits: list[Visit]) -> Iterator[str]:
    """Whoever joins after the opening is behind all who were known to be in the queue by then."""
    queued = sorted(visits, key=lambda visit: visit.join_answered, reverse=True)
    last_admitted = -math.inf
    for visit in sorted(visits, key=lambda visit: visit.join_sent):
        while queued and queued[-1].join_answered < visit.join_sent:
            last_admitted = max(last_admitted, queued.pop().admitted)
        jumped = visit.join_sent > sale.opens_at and visit.admitted < last_admitted
        was_early = visit.admitted < sale.opens_at - 0.001 or visit.ticket_seen < visit.admitted
        if jumped or was_early or visit.got_past_the_room:
            yield f"{visit.user} jumped the queue"


def _of_rate(sale: Sale, visits: list[Visit]) -> Iterator[str]:
    times = sorted(visit.admitted for visit in visits)
    if any(round(times[last] - times[last - sale.rate], 3) < 1 for last in range(sale.rate, len(times))):
        yield f"more than {sale.rate} were admitted within a second"


def _of_room(sale: Sale, visits: list[Visit]) -> Iterator[str]:
    inside = 0
    # A leave counts from the start of its millisecond, since the next admission may carry that time.
    moves = [(visit.admitted, 1) for visit in visits] + [(visit.leave_sent - 0.001, -1) for visit in visits]
    for _, change in sorted(moves):
        inside += change
        if inside > sale.capacity:
            yield f"more than {sale.capacity} were inside at once"
            return
