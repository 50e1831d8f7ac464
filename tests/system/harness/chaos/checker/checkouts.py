"""Reservations that change, and that span pools. What each one should have is worked out from the requests."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from harness.chaos.checker.lives import blocks_the_id, kind, lines, lives, states
from harness.chaos.checker.rules import Breaches, grouped, promise
from harness.chaos.history import POOLS, History, Json, Operation

_PROGRESS = {"held": 0, "confirmed": 1, "released": 2, "expired": 2}

Lives = dict[str, list[Json]]  # by pool


def _reservations(history: History) -> defaultdict[str, Lives]:
    by_id = defaultdict[str, Lives](dict)
    for pool in POOLS:
        for id, life in lives(history, pool).items():
            if not blocks_the_id(life) and kind(life[0]) != "restocked":
                by_id[id][pool] = life
    return by_id


def _orders(history: History) -> dict[str, Operation]:
    return {order.request["id"]: order for order in history.all("reserve")}


def _changes(history: History) -> defaultdict[str, list[Operation]]:
    """Each change, as often as it was sent. No two reservations use the same `change`."""
    return grouped(history.all("amend", "refund"), lambda change: str(change.request["change"]))


def _change_of(event: Json) -> str:
    return str(event["data"]["changes"][-1]["change"])


def _applied(life: list[Json]) -> list[str]:
    return [_change_of(event) for event in life if kind(event) == "amended"]


def _due_units(history: History) -> Iterator[tuple[str, Json, dict[int, int]]]:
    """Each event of a reservation, with its pool and the lines that the requests so far should have left there."""
    orders, changes = _orders(history), _changes(history)
    for id, by_pool in _reservations(history).items():
        for pool, life in by_pool.items():
            units = orders[id].lines(pool) if id in orders else {}
            for event in life:
                for change in changes[_change_of(event)][:1] if kind(event) == "amended" else []:
                    asked = change.lines(pool)
                    left = {key: units.get(key, 0) - quantity for key, quantity in asked.items()}
                    units = units | (left if change.name == "refund" else asked)
                yield pool, event, {key: quantity for key, quantity in units.items() if quantity}


@promise("S5")
def a_reservation_has_what_its_order_and_its_changes_leave(history: History) -> Breaches:
    for pool, event, units in _due_units(history):
        if min(units.values(), default=0) < 0:
            yield f"{event} in {pool} gives back more than was taken, and leaves {units}"
        elif lines(event) != units:
            yield f"{event} in {pool} should have {units}"


@promise("S5")
def a_change_applies_once_and_only_while_there_are_units(history: History) -> Breaches:
    changes = _changes(history)
    applied = set[str]()
    for id, by_pool in _reservations(history).items():
        for pool, life in by_pool.items():
            for change, count in Counter(_applied(life)).items():
                applied.add(change)
                if count > 1 or not any(copy.chances and copy.request["id"] == id for copy in changes[change]):
                    yield f"{id} in {pool} was changed {count} times by {changes[change] or change}"
            if kind(life[-1]) == "amended" and states(life)[-1] in ("released", "expired"):
                yield f"{id} in {pool} had ended before {life[-1]}"
    for change, copies in changes.items():
        if any(copy.ok for copy in copies) and change not in applied:
            yield f"no event for {copies}"
        if sum(copy.ok and not copy.answer["replayed"] for copy in copies) > 1:
            yield f"more than one was new among {copies}"


@promise("S5")
def each_unit_is_in_its_own_row_or_in_a_reservation(history: History) -> Breaches:
    last = {(pool, event["subject"]): units for pool, event, units in _due_units(history)}
    for pool, tables in history.tables.pools.items():
        stock, held = Counter(POOLS[pool]), Counter[int]()
        stock.subtract(tables.sold_outside)
        for delivery in history.all("restock"):
            stock.update(delivery.lines(pool) if delivery.request["id"] in tables.reservations else {})
        for id, state in tables.reservations.items():
            stock.subtract(last.get((pool, id), {}) if state in ("held", "confirmed") else {})
            held.update(last.get((pool, id), {}) if state == "held" else {})
        if dict(stock) != tables.stock:
            yield f"the table of {pool} has {tables.stock}, and the reservations leave {dict(stock)}"
        if tables.held is not None and Counter(tables.held) != held:
            yield f"the table of {pool} has {tables.held} on hold, and the holds have {dict(held)}"


@promise("S6")
def an_order_or_a_change_reaches_all_its_pools_or_none(history: History) -> Breaches:
    reservations = _reservations(history)
    for call in history.all("reserve", "amend", "refund"):
        reached = reservations[call.request["id"]]
        if call.name == "reserve":
            pools = {pool for pool, life in reached.items() if kind(life[0]) != "amended"}
        else:
            pools = {pool for pool, life in reached.items() if call.request["change"] in _applied(life)}
        if pools and pools != set(filter(call.lines, POOLS)):
            yield f"{sorted(pools)} have an event for {call}"


@promise("S6")
def every_pool_goes_through_the_same_states(history: History) -> Breaches:
    """A pool that an amendment brought in has missed the states before it."""
    for id, by_pool in _reservations(history).items():
        passed = {pool: states(life) for pool, life in by_pool.items()}
        whole = max(passed.values(), key=len)
        for pool, life in by_pool.items():
            if passed[pool] != (whole[-len(passed[pool]):] if kind(life[0]) == "amended" else whole):
                yield f"{id} went through {passed}"


@promise("S6")
def the_last_unit_of_all_pools_ends_a_reservation(history: History) -> Breaches:
    for id, by_pool in _reservations(history).items():
        ends = [life[-1] for life in by_pool.values()]
        if not any(map(lines, ends)) and any(kind(event) != "released" for event in ends):
            yield f"{id} has no units, and its last events are {ends}"


def _shown_state(call: Operation) -> str | None:
    if call.name == "claim":
        return "confirmed" if call.ok else None
    return call.answer.get("state") if call.code in ("ok", "wrong_state") else None


@promise("S6")
def callers_see_one_state_through_whichever_pool(history: History) -> Breaches:
    """The state never goes back, and a claim through one pool confirms them all."""
    reservations = _reservations(history)
    calls = history.all("reserve", "confirm", "claim", "amend", "refund", "release", "reservation")
    for id, some in grouped(calls, lambda call: str(call.request["id"])).items():
        passed = {state for life in reservations[id].values() for state in states(life)}
        shown = [(state, call) for call in some if passed and (state := _shown_state(call))]
        for state, call in shown:
            if state not in passed:
                yield f"{id} was never {state}, and yet {call}"
            for earlier_state, earlier in shown:
                if earlier.end < call.attempts[-1].start and _PROGRESS[state] < _PROGRESS[earlier_state]:
                    yield f"{call} came after {earlier}"


def joint_expiries(history: History) -> int:
    ends = ([kind(life[-1]) for life in by_pool.values()] for by_pool in _reservations(history).values())
    return sum(kinds.count("expired") > 1 for kinds in ends)
