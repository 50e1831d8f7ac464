"""The order of waiters, on the names whose queue a client has watched as it grew."""

import itertools
from collections.abc import Iterator

from harness.chaos.checker.rules import Breaches, grouped, promise
from harness.chaos.history import History, Operation

# Redis keeps a place, or the lock that it offers to it, for 1.5 s even if the waiter's instance does nothing more.
# After that a slow machine is enough to lose it. The waiters' leases are longer.
_PLACE_IS_SAFE_SECONDS = 1.49


def _known_queued_at(waiter: Operation, waiters: list[Operation], looks: list[Operation]) -> float:
    """When a look first found as many in the queue as had been sent, this one among them."""
    full = (look for look in looks if look.answer["waiters"] == sum(other.start < look.end for other in waiters))
    return min((look.end for look in full if waiter.start < look.end), default=float("inf"))


def ordered_waiters(history: History) -> Iterator[tuple[Operation, Operation]]:
    """Pairs of grants of which the first was queued earlier, and still had its place when the second was served."""
    waiting = (call for call in history.all("acquire") if call.request.get("wait_ms"))
    waiters = grouped(waiting, lambda call: str(call.request["name"]))
    for name, looks in grouped(history.ok("status"), lambda look: str(look.request["name"])).items():
        for first, second in itertools.permutations((call for call in waiters[name] if call.ok), 2):
            arrived_first = _known_queued_at(first, waiters[name], looks) < second.start
            kept_place = second.end < first.start + _PLACE_IS_SAFE_SECONDS
            # A reader need not wait for the one before it, whose offer may yet lapse.
            must_wait = "exclusive" in (first.request["mode"], second.request["mode"])
            if arrived_first and kept_place and must_wait and not history.losses(first.start, second.end):
                yield first, second


@promise("L2")
def waiters_are_served_in_arrival_order(history: History) -> Breaches:
    for first, second in ordered_waiters(history):
        if second.answer["token"] < first.answer["token"]:
            yield f"{second} overtook {first}"
