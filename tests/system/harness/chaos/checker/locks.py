"""Who has a lock, and with what token."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass

from harness.chaos.checker.rules import Breaches, grouped, out_of_order, promise
from harness.chaos.history import History, Operation

_REDIS_TICK = 0.001  # it rounds the start of a lease down to this


def _safe_until(call: Operation) -> float:
    return float(call.attempts[-1].start + (call.answer["waited_ms"] + call.answer["expires_in_ms"]) / 1000)


@dataclass(frozen=True)
class _Lease:
    """A grant, and the calls that were made with its handle."""

    grant: Operation
    calls: list[Operation]

    def lease_ends(self, known_at: float = float("inf")) -> float:
        renewals = [call for call in self.calls if call.name == "renew" and call.ok and call.end < known_at]
        return max(map(_safe_until, [self.grant, *renewals]))

    @property
    def until(self) -> float:
        """Its holder was right to rely on it for this long."""
        return min([self.lease_ends(), *(call.start for call in self.calls if call.name == "unlock")])

    @property
    def permits(self) -> int:
        return int(self.grant.request.get("permits", 1))

    def excludes(self, other: "_Lease") -> bool:
        return self.permits == 1 and "exclusive" in (self.grant.request["mode"], other.grant.request["mode"])

    def stands_throughout(self, call: Operation) -> bool:
        released = any(other.name == "unlock" and other is not call and other.start < call.end for other in self.calls)
        return not released and call.end < self.lease_ends(known_at=call.start) - _REDIS_TICK


def _leases_by_name(history: History) -> list[list[_Lease]]:
    """Those of a name are in the order in which their holders learnt of them."""
    calls = grouped(history.all("renew", "unlock"), lambda call: str(call.request["handle"]))
    grants = sorted(history.ok("acquire"), key=lambda grant: grant.end)
    leases = (_Lease(grant, calls[grant.answer["handle"]]) for grant in grants)
    return list(grouped(leases, lambda lease: str(lease.grant.request["name"])).values())


def _with_other_holders(history: History) -> Iterator[tuple[_Lease, list[_Lease]]]:
    """Each grant, with the earlier ones that were rightly relied on as it arrived, and that Redis cannot have lost."""
    for leases in _leases_by_name(history):
        current: list[_Lease] = []
        for lease in (lease for lease in leases if lease.grant.end < lease.until):
            current = [other for other in current if other.until > lease.grant.end]
            start, end = lease.grant.start, lease.grant.end
            yield lease, [other for other in current if not history.losses(min(other.grant.start, start), end)]
            current.append(lease)


@promise("L1")
def holders_that_trust_their_own_clocks_never_overlap(history: History) -> Breaches:
    for lease, others in _with_other_holders(history):
        yield from (f"{other} overlaps {lease}" for other in filter(lease.excludes, others))


@promise("L1")
def a_semaphore_has_no_more_holders_than_permits(history: History) -> Breaches:
    for lease, others in _with_other_holders(history):
        if 1 < lease.permits <= len(others):
            yield f"{lease} is one more than {others}"


def last_permits(history: History) -> int:
    """How many grants filled a semaphore."""
    return sum(1 < lease.permits == len(others) + 1 for lease, others in _with_other_holders(history))


def _known_gone_at(lease: _Lease, later: list[_Lease]) -> float:
    """When an answer first showed that the grant had ended: one about its handle, or a successor's grant."""
    ends = [call for call in lease.calls if call.code == "not_held" or (call.name == "unlock" and call.ok)]
    token = lease.grant.answer["token"]
    successor = next((other for other in later if other.grant.answer["token"] > token and other.excludes(lease)), None)
    return min([successor.grant.end if successor else float("inf"), *(call.end for call in ends)])


def stale_calls(history: History) -> Iterator[Operation]:
    """The renewals and releases that cannot rightly succeed."""
    for leases in _leases_by_name(history):
        for index, lease in enumerate(leases):
            gone_at = _known_gone_at(lease, leases[index + 1:])
            for call in lease.calls:
                # A release whose reply was lost succeeds when it is sent again, which takes a new connection.
                was_repeated = call.name == "unlock" and history.reconnects_during(call.attempts[-1])
                if gone_at < call.start and not was_repeated and not history.losses(lease.grant.start, call.end):
                    yield call


@promise("L1")
def a_stale_handle_neither_renews_nor_releases(history: History) -> Breaches:
    yield from (f"its grant had ended before {call}" for call in stale_calls(history) if call.ok)


@promise("L1")
def nobody_takes_a_lock_from_its_holder(history: History) -> Breaches:
    for lease in itertools.chain.from_iterable(_leases_by_name(history)):
        for call in filter(lease.stands_throughout, lease.calls):
            if call.code == "not_held" and not history.losses(lease.grant.start, call.end):
                yield f"{lease.grant} still stood during {call}"


@promise("L3")
def tokens_rise_and_the_fence_refuses_a_stale_one(history: History) -> Breaches:
    for grants in grouped(history.ok("acquire"), lambda grant: str(grant.request["name"])).values():
        for first, second in out_of_order((grant.answer["token"], grant) for grant in grants):
            yield f"{second} has no higher token than {first}"
    for writes in grouped(history.tables.fenced_writes, lambda write: write[0]).values():
        yield from (f"{b} committed after {a}" for a, b in itertools.pairwise(writes) if b < a)
