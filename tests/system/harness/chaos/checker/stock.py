"""Reservations, their events, and the workflow that moves them."""

from collections import Counter, defaultdict

from harness.chaos.checker.rules import Breaches, grouped, out_of_order, promise
from harness.chaos.history import INITIAL_STOCK, History, Json

_LIVES = ["confirmed", "confirmed released", "held", "held confirmed", "held confirmed released"]
_LIVES += ["held released", "held expired", "released", "restocked"]


def _state(event: Json) -> str:
    return str(event["type"].partition(".")[2])


def _lines(body: Json) -> dict[int, int]:
    return {line["key"]: line["quantity"] for line in body["items"]}


def _lives(history: History) -> defaultdict[str, list[Json]]:
    return grouped(history.tables.stock_events, lambda event: str(event["subject"]))


@promise("S1")
def the_events_add_up_to_the_stock_and_never_pass_zero(history: History) -> Breaches:
    stock, seen = Counter(INITIAL_STOCK), set()
    for event in history.tables.stock_events:
        if _state(event) in ("released", "expired", "restocked"):
            stock.update(_lines(event["data"]))
        elif event["subject"] not in seen:
            stock.subtract(_lines(event["data"]))
        seen.add(event["subject"])
        if min(stock.values()) < 0:
            yield f"oversold by {event}"
    stock.subtract(history.tables.sold_outside)
    if dict(stock) != history.tables.stock or min(stock.values()) < 0:
        yield f"the table has {history.tables.stock}, and the events leave {dict(stock)}"


@promise("S1")
def an_order_takes_all_its_lines_or_none(history: History) -> Breaches:
    lives = _lives(history)
    for order in history.all("reserve", "restock"):
        for event in lives[order.request["id"]]:
            blocks_the_id = _state(event) == "released" and len(lives[event["subject"]]) == 1
            if _lines(event["data"]) != ({} if blocks_the_id else _lines(order.request)):
                yield f"{event} has other lines than {order}"


@promise("S2")
def an_id_has_one_life_and_its_row_shows_the_end(history: History) -> Breaches:
    lives = _lives(history)
    for id in lives.keys() | history.tables.reservations.keys():
        states, row = [_state(event) for event in lives[id]], history.tables.reservations.get(id)
        if " ".join(states) not in _LIVES or row != states[-1]:
            yield f"{id} went through {states}, and its row is {row}"


@promise("S2")
def what_was_acknowledged_is_committed_and_what_was_refused_is_not(history: History) -> Breaches:
    lives = _lives(history)
    for change in history.ok("reserve", "confirm", "release", "restock"):
        if change.answer.get("state", "restocked") not in map(_state, lives[change.request["id"]]):
            yield f"no event for {change}"
    possible = {order.request["id"] for order in history.all("reserve", "restock") if order.chances}
    for id in {id for id, events in lives.items() if events} - possible:
        yield f"{id} was refused or never sent, and has {lives[id]}"
    firsts = Counter(order.request["id"] for order in history.ok("reserve") if not order.answer["replayed"])
    yield from (f"{id} was new {count} times" for id, count in firsts.items() if count > 1)


@promise("E1")
def readers_get_the_stored_events_without_a_gap(history: History) -> Breaches:
    stored = history.tables.stock_events
    for read in history.ok("events"):
        for number, event in enumerate(read.answer["events"], read.request["after"] + 1):
            same = number <= len(stored) and stored[number - 1].items() <= event.items()
            if event["id"] != str(number) or not same:
                yield f"a reader got {event} as number {number}"


@promise("E1")
def events_are_numbered_in_commit_order(history: History) -> Breaches:
    numbers = {event["subject"]: n for n, event in reversed(list(enumerate(history.tables.stock_events)))}
    orders = [order for order in history.ok("reserve") if not order.answer["replayed"]]
    for first, second in out_of_order((numbers.get(order.request["id"], 0), order) for order in orders):
        if second.request["id"] in numbers and first.request["id"] in numbers:
            yield f"{first} has a later event than {second}"


@promise("W1")
def one_transition_wins_with_its_event_and_its_stock(history: History) -> Breaches:
    tables = history.tables
    events = grouped(tables.order_events, lambda event: int(event["subject"]))
    for key in {apply.request["key"] for apply in history.all("apply")} | tables.orders.keys() | events.keys():
        state, moves = tables.orders.get(key), [event["data"]["to"] for event in events[key]]
        if moves != ([state] if state else []):
            yield f"order {key} is {state}, after the events {moves}"
        if (reservation := tables.reservations.get(str(key))) != (state or "held"):
            yield f"order {key} is {state}, and its reservation {reservation}"
    for apply in history.all("apply"):
        state = tables.orders.get(apply.request["key"])
        won = state == apply.request["action"]
        if won != apply.ok or (apply.code == "wrong_state" and apply.answer["state"] != state):
            yield f"the order is {state}, after {apply}"
