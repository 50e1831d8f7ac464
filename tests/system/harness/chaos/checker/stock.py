"""Reservations, their events, and the workflow that moves them."""

from collections import Counter

from harness.chaos.checker.lives import blocks_the_id, kind, lines, lives, states
from harness.chaos.checker.rules import Breaches, grouped, out_of_order, promise
from harness.chaos.history import POOLS, History

_LIVES = ["confirmed", "confirmed released", "held", "held confirmed", "held confirmed released"]
_LIVES += ["held released", "held expired", "released", "restocked"]
_LATE_CANCELLATION = ("released", "expired")  # the states of its order and of its hold


@promise("S1")
def the_events_add_up_to_the_stock_and_never_pass_zero(history: History) -> Breaches:
    for pool, tables in history.tables.pools.items():
        stock, taken = Counter(POOLS[pool]), dict[str, dict[int, int]]()
        for event in tables.events:
            stock.update(lines(event) if kind(event) == "restocked" else taken.pop(event["subject"], {}))
            if kind(event) in ("held", "confirmed", "amended"):
                taken[event["subject"]] = lines(event)
                stock.subtract(lines(event))
            if min(stock.values()) < 0:
                yield f"{pool} is oversold by {event}"
        stock.subtract(tables.sold_outside)
        if dict(stock) != tables.stock or min(stock.values()) < 0:
            yield f"the table of {pool} has {tables.stock}, and the events leave {dict(stock)}"


@promise("S1")
def an_order_takes_all_its_lines_or_none(history: History) -> Breaches:
    """What becomes of the lines afterwards is for S5 to say, and whether each pool has the order for S6."""
    for pool in POOLS:
        by_id = lives(history, pool)
        for order in history.all("reserve", "restock"):
            life = by_id[order.request["id"]]
            if life and not blocks_the_id(life):
                if order.lines(pool) != ({} if kind(life[0]) in ("amended", "released") else lines(life[0])):
                    yield f"{life[0]} in {pool} has other lines than {order}"


@promise("S2")
def an_id_has_one_life_and_its_row_shows_the_end(history: History) -> Breaches:
    for pool, tables in history.tables.pools.items():
        by_id = lives(history, pool)
        for id in by_id.keys() | tables.reservations.keys():
            passed, row = states(by_id[id]), tables.reservations.get(id)
            if " ".join(passed) not in _LIVES or row != passed[-1]:
                yield f"{id} went through {passed} in {pool}, and its row is {row}"


@promise("S2")
def what_was_acknowledged_is_committed_and_what_was_refused_is_not(history: History) -> Breaches:
    by_pool = {pool: lives(history, pool) for pool in POOLS}
    for change in history.ok("reserve", "confirm", "release", "restock"):
        found = (states(by_pool[pool][change.request["id"]]) for pool in ([change.pool] if change.pool else POOLS))
        if not any(change.answer.get("state", "restocked") in passed for passed in found):
            yield f"no event for {change}"
    possible = {order.request["id"] for order in history.all("reserve", "restock") if order.chances}
    for by_id in by_pool.values():
        for id in {id for id, events in by_id.items() if events} - possible:
            yield f"{id} was refused or never sent, and has {by_id[id]}"
    firsts = Counter(order.request["id"] for order in history.ok("reserve") if not order.answer["replayed"])
    yield from (f"{id} was new {count} times" for id, count in firsts.items() if count > 1)


@promise("E1")
def readers_get_the_stored_events_without_a_gap(history: History) -> Breaches:
    stored = history.tables.products.events
    for read in history.ok("events"):
        for number, event in enumerate(read.answer["events"], read.request["after"] + 1):
            same = number <= len(stored) and stored[number - 1].items() <= event.items()
            if event["id"] != str(number) or not same:
                yield f"a reader got {event} as number {number}"


@promise("E1")
def events_are_numbered_in_commit_order(history: History) -> Breaches:
    numbers = {event["subject"]: n for n, event in reversed(list(enumerate(history.tables.products.events)))}
    orders = [order for order in history.ok("reserve") if order.lines("products") and not order.answer["replayed"]]
    for first, second in out_of_order((numbers.get(order.request["id"], 0), order) for order in orders):
        if second.request["id"] in numbers and first.request["id"] in numbers:
            yield f"{first} has a later event than {second}"


@promise("W1")
def one_transition_wins_with_its_event_and_its_stock(history: History) -> Breaches:
    tables = history.tables
    events = grouped(tables.order_events, lambda event: int(event["subject"]))
    reservations = {int(id): state for id, state in tables.products.reservations.items() if id.isdigit()}
    expired = {key for key, state in reservations.items() if state == "expired"}
    applied = {apply.request["key"] for apply in history.all("apply")}
    for key in applied | expired | tables.orders.keys() | events.keys():
        state, moves = tables.orders.get(key), [event["data"]["to"] for event in events[key]]
        if moves != ([state] if state else []):
            yield f"order {key} is {state}, after the events {moves}"
        if (reservation := reservations.get(key)) != (state or "held") and (state, reservation) != _LATE_CANCELLATION:
            yield f"order {key} is {state}, and its reservation {reservation}"
    for apply in history.all("apply"):
        state = tables.orders.get(apply.request["key"])
        won = state == apply.request["action"]
        # A payment that finds the hold overdue hears of that, whatever then becomes of the order.
        heard = {state, "expired"} if apply.request["key"] in expired else {state}
        if won != apply.ok or (apply.code == "wrong_state" and apply.answer["state"] not in heard):
            yield f"the order is {state}, after {apply}"
