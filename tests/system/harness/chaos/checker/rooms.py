"""The waiting room. A ticket's expiry is a fixed time after its admission, and so says when that was."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime

from harness.chaos.checker.rules import Breaches, grouped, promise
from harness.chaos.history import ROOM_CAPACITY, ROOM_PASS, ROOM_RATE, TRANSIENT, History, Operation

_CLOCK_ERROR = 0.01  # between Redis's milliseconds and the history's clock


@dataclass
class Visit:
    user: str
    sent: float  # the first join
    polls: list[Operation]  # the joins that succeeded. Only the last may have a ticket.
    left: float

    @property
    def is_admitted(self) -> bool:
        return bool(self.polls[-1].answer["ticket"])

    @property
    def expiry_ms(self) -> int:
        return round(datetime.fromisoformat(self.polls[-1].answer["expires_at"]).timestamp() * 1000)

    @property
    def surely_valid_until(self) -> float:
        return self.sent + ROOM_PASS - _CLOCK_ERROR

    @property
    def kept_polling(self) -> bool:
        pairs = itertools.pairwise(self.polls)
        return all(later.end - earlier.start < ROOM_PASS - _CLOCK_ERROR for earlier, later in pairs)


def _visits(history: History) -> list[Visit]:
    """Each ends with its user's first ticket."""
    leaves = {leave.request["user"]: leave.start for leave in history.all("leave")}
    visits = []
    for user, joins in grouped(history.all("join"), lambda join: str(join.request["user"])).items():
        polls = [join for join in joins if join.ok]
        count = next((place + 1 for place, poll in enumerate(polls) if poll.answer["ticket"]), len(polls))
        if polls:
            visits.append(Visit(user, joins[0].start, polls[:count], leaves.get(user, float("inf"))))
    return visits


def _admitted(history: History) -> list[Visit]:
    return sorted((visit for visit in _visits(history) if visit.is_admitted), key=lambda visit: visit.expiry_ms)


def _keeps_data(history: History, visits: list[Visit]) -> bool:
    return not history.losses(min(visit.sent for visit in visits), max(visit.polls[-1].end for visit in visits))


def ordered_visits(history: History) -> Iterator[tuple[Visit, Visit]]:
    """Pairs of which the second was admitted, and joined when the first had a place that it never lost."""
    admitted = _admitted(history)
    for first in (visit for visit in _visits(history) if visit.kept_polling):
        for second in admitted:
            if first.polls[0].end < second.sent < first.polls[-1].end and _keeps_data(history, [first, second]):
                yield first, second


def refused_orders(history: History) -> int:
    return sum(order.code == "not_admitted" for order in history.all("buy"))


@promise("R1")
def users_are_admitted_in_order(history: History) -> Breaches:
    for first, second in ordered_visits(history):
        still_waited = any(not poll.answer["ticket"] and poll.start > second.polls[-1].end for poll in first.polls)
        if still_waited or (first.is_admitted and first.expiry_ms > second.expiry_ms):
            yield f"{second.user} was admitted before {first.user}"


@promise("R1")
def the_rate_holds(history: History) -> Breaches:
    admitted = _admitted(history)
    for start in range(len(admitted) - ROOM_RATE):
        some = admitted[start:start + ROOM_RATE + 1]
        if some[-1].expiry_ms - some[0].expiry_ms < 1000 and _keeps_data(history, some):
            yield f"{[visit.user for visit in some]} were admitted within a second"


@promise("R1")
def the_capacity_holds(history: History) -> Breaches:
    admitted = _admitted(history)
    for time in (visit.polls[-1].end for visit in admitted):
        inside = [each for each in admitted if each.polls[-1].end <= time < min(each.left, each.surely_valid_until)]
        if len(inside) > ROOM_CAPACITY and _keeps_data(history, inside):
            yield f"{[visit.user for visit in inside]} were inside at once"


@promise("R1")
def the_pool_sells_to_those_admitted_and_to_nobody_else(history: History) -> Breaches:
    """Not even a loss of Redis's data is an excuse."""
    grants = (poll for poll in history.ok("join") if poll.answer["ticket"])
    owners = {(poll.request["user"], poll.answer["ticket"]): poll for poll in grants}
    visits = {visit.user: visit for visit in _admitted(history)}
    for order in (order for order in history.all("buy") if order.code not in TRANSIENT):
        given = owners.get((order.request["user"], order.request["ticket"]))
        if order.ok and (not given or order.start > given.end + ROOM_PASS + _CLOCK_ERROR):
            yield f"sold without a valid ticket: {order}"
        if given and not order.ok and order.end < visits[order.request["user"]].surely_valid_until:
            yield f"a valid ticket was refused: {order}"
