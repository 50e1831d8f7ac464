"""The rules of R1 pass a small sale that keeps the promise, and fail it once anything in it is broken."""

from datetime import datetime, timezone

import pytest

from harness.chaos.checker import RULES
from harness.chaos.history import ROOM_CAPACITY, ROOM_PASS, ROOM_RATE, Attempt, Fault, History, Operation


def call(name, time, request, code="ok", **answer):
    return Operation(name, request, [Attempt(time, time + 0.01, code, answer)])


def waits(time, user):
    return call("join", time, {"user": user}, ticket=None)


def enters(time, user, admitted=None):
    expiry = datetime.fromtimestamp((admitted or time) + ROOM_PASS, timezone.utc).isoformat()
    return call("join", time, {"user": user}, ticket=f"of {user}", expires_at=expiry)


def leaves(time, user):
    return call("leave", time, {"user": user})


def buys(time, user, ticket, code="ok"):
    return call("buy", time, {"user": user, "ticket": ticket}, code)


def crowd(count, apart, stay):
    visits = [(enters(1 + n * apart, f"u{n}"), leaves(1 + n * apart + stay, f"u{n}")) for n in range(count)]
    return [each for visit in visits for each in visit]


def breaches(calls, wipe_at=None):
    faults = [Fault("wipe_redis", wipe_at, wipe_at, loses_redis_data=True)] if wipe_at else []
    history = History(sorted(calls, key=lambda each: each.start), faults, None, [], [])
    return [breach for name, rule in RULES if name == "R1" for breach in rule(history)]


OVERTAKEN = [waits(1, "a"), waits(1.1, "b"), enters(2, "b"), waits(2.5, "a")]
BROKEN = {
    "b was admitted before a": OVERTAKEN,
    "c was admitted before a": [waits(1, "a"), waits(1.1, "c"), enters(2, "a"), enters(2.5, "c", admitted=1.5)],
    "within a second": crowd(ROOM_RATE + 1, apart=0.05, stay=0.02),
    "inside at once": crowd(ROOM_CAPACITY + 1, apart=0.4, stay=2.5),
}
BAD_SALES = {
    "no ticket": [waits(1, "a"), buys(2, "a", None)],
    "another's ticket": [enters(1, "a"), enters(1.1, "b"), buys(2, "b", "of a")],
    "an expired ticket": [enters(1, "a"), buys(2 + ROOM_PASS, "a", "of a")],
    "a valid ticket is refused": [enters(1, "a"), buys(2, "a", "of a", "not_admitted")],
}
ALLOWED = {
    "in order": [waits(1, "a"), waits(1.1, "b"), enters(2, "b"), enters(2.5, "a", admitted=2), buys(3, "a", "of a")],
    "joins that overlap": [waits(1, "a"), waits(1.005, "b"), enters(2, "b"), waits(2.5, "a")],
    "a user stops polling": [*OVERTAKEN[:3], waits(1.5 + ROOM_PASS, "a")],
    "the full rate": crowd(2 * ROOM_RATE, apart=1 / ROOM_RATE, stay=0.02),
    "the full capacity": crowd(ROOM_CAPACITY, apart=0.4, stay=2.5),
    "passes end": crowd(ROOM_CAPACITY + 1, apart=ROOM_PASS, stay=100),
    "a ticket after leaving": [enters(1, "a"), leaves(1.5, "a"), buys(2, "a", "of a")],
    "bad tickets": [enters(1, "a"), buys(2, "b", "of a", "not_admitted"), buys(9, "a", "of a", "not_admitted")],
}


@pytest.mark.parametrize("breach", BROKEN)
def test_a_broken_room_is_found_unless_redis_has_lost_its_data(breach):
    (found,) = breaches(BROKEN[breach], wipe_at=0.5)
    assert breach in found
    assert breaches(BROKEN[breach], wipe_at=1.12) == []


@pytest.mark.parametrize("case", BAD_SALES)
def test_a_bad_sale_is_found_even_after_a_wipe(case):
    assert len(breaches(BAD_SALES[case], wipe_at=1.5)) == 1


@pytest.mark.parametrize("case", ALLOWED)
def test_what_the_promise_allows_passes(case):
    assert breaches(ALLOWED[case]) == []
