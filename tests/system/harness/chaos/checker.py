"""Each rule reads a History, and yields what in it breaks a promise of docs/promises.md."""

import itertools
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import TypeVar

from harness.chaos.history import BASE, INITIAL_STOCK, TRANSIENT, History, Json, Operation

T = TypeVar("T")
K = TypeVar("K")
Breaches = Iterator[str]
Rule = Callable[[History], Breaches]

_RULES: list[tuple[str, Rule]] = []

_REFUSALS = {
    "reserve": {"sold_out", "wrong_state"},
    "confirm": {"wrong_state"},
    "apply": {"wrong_state"},
    "acquire": {"busy"},
    "renew": {"not_held"},
    "unlock": {"not_held"},
}
_LIVES = ["confirmed", "confirmed released", "held", "held confirmed", "held confirmed released"]
_LIVES += ["held released", "held expired", "released", "restocked"]


def violations(history: History) -> list[str]:
    """Each starts with the name of its promise."""
    return [f"{name}: {breach}" for name, rule in _RULES for breach in rule(history)]


def promise(name: str) -> Callable[[Rule], Rule]:
    def register(rule: Rule) -> Rule:
        _RULES.append((name, rule))
        return rule

    return register


def _grouped(items: Iterable[T], key: Callable[[T], K]) -> defaultdict[K, list[T]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return groups


def _out_of_order(numbered: Iterable[tuple[int, Operation]]) -> Iterator[tuple[Operation, Operation]]:
    """Pairs of which the first ended before the second began, and yet has no lower number."""
    latest: Operation | None = None
    for _, operation in sorted(numbered, key=lambda pair: (pair[0], -pair[1].start)):
        if latest and operation.end < latest.start:
            yield operation, latest
        if not latest or operation.start > latest.start:
            latest = operation


@promise("Answers")
def every_call_ends_in_a_documented_way(history: History) -> Breaches:
    for operation in history.operations:
        if operation.code not in {"ok", *TRANSIENT, *_REFUSALS.get(operation.name, ())}:
            yield f"an unexpected answer: {operation}"
        if "id" in operation.request and operation.chances and operation.code in TRANSIENT:
            yield f"never settled: {operation}"


def _state(event: Json) -> str:
    return str(event["type"].partition(".")[2])


def _lines(body: Json) -> dict[int, int]:
    return {line["key"]: line["quantity"] for line in body["items"]}


def _lives(history: History) -> defaultdict[str, list[Json]]:
    return _grouped(history.tables.stock_events, lambda event: str(event["subject"]))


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
    for first, second in _out_of_order((numbers.get(order.request["id"], 0), order) for order in orders):
        if second.request["id"] in numbers and first.request["id"] in numbers:
            yield f"{first} has a later event than {second}"


@promise("W1")
def one_transition_wins_with_its_event_and_its_stock(history: History) -> Breaches:
    tables = history.tables
    events = _grouped(tables.order_events, lambda event: int(event["subject"]))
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


@dataclass(frozen=True)
class _Add:
    """How often one add may count."""

    operation: Operation
    least: int
    most: int

    def miscounted_in(self, value: int, start: float = float("inf"), end: float = float("inf")) -> bool:
        """`value` was read between the two times."""
        times: int = value // self.operation.request["by"] % BASE
        least = self.least if self.operation.end < start else 0
        return not least <= times <= (self.most if self.operation.start < end else 0)


def _adds(history: History) -> defaultdict[int, list[_Add]]:
    flushes = history.ok("flush")

    def bound(add: Operation) -> _Add:
        safe_at = min((flush.end for flush in flushes if flush.start > add.end), default=float("inf"))
        is_kept = add.ok and not history.losses(add.start, safe_at)
        # A Redis that has lost an id counts it again.
        return _Add(add, least=int(is_kept), most=min(add.chances, 1 + history.losses(add.start, add.end)))

    return _grouped(map(bound, history.all("add")), lambda add: int(add.operation.request["key"]))


@promise("C1")
def an_add_reaches_the_column_once(history: History) -> Breaches:
    adds = _adds(history)
    for key in adds.keys() | history.tables.views.keys():
        value = history.tables.views.get(key, 0)
        yield from (f"the column is {value}, after {add}" for add in adds[key] if add.miscounted_in(value))
        if not 0 <= value <= sum(add.most * add.operation.request["by"] for add in adds[key]):
            yield f"the column of {key} is {value}, which is more than was added"


@promise("C2")
def a_read_has_each_earlier_add_once(history: History) -> Breaches:
    adds = _adds(history)
    for read in history.ok("values"):
        for key, found in zip(read.request["key"], read.answer["values"], strict=True):
            for add in adds[key]:
                if add.miscounted_in(found["value"], read.start, read.end):
                    yield f"{read} is wrong about {add}"


@dataclass(frozen=True)
class _Hold:
    """A grant, and until when its holder was right to rely on it."""

    grant: Operation
    until: float


def _holds(history: History) -> list[_Hold]:
    later = _grouped(history.ok("renew") + history.all("unlock"), lambda call: str(call.request["handle"]))

    def safe_until(call: Operation) -> float:
        return float(call.attempts[-1].start + (call.answer["waited_ms"] + call.answer["expires_in_ms"]) / 1000)

    def hold(grant: Operation) -> _Hold:
        calls = [grant, *later[grant.answer["handle"]]]
        lease_ends = max(safe_until(call) for call in calls if call.name != "unlock")
        return _Hold(grant, min([lease_ends, *(call.start for call in calls if call.name == "unlock")]))

    return sorted(map(hold, history.ok("acquire")), key=lambda hold: hold.grant.end)


@promise("L1")
def holders_that_trust_their_own_clocks_never_overlap(history: History) -> Breaches:
    for holds in _grouped(_holds(history), lambda hold: str(hold.grant.request["name"])).values():
        current: list[_Hold] = []
        for hold in (hold for hold in holds if hold.grant.end < hold.until):
            current = [other for other in current if other.until > hold.grant.end]
            for other in current:
                both_shared = other.grant.request["mode"] == hold.grant.request["mode"] == "shared"
                if not both_shared and not history.losses(min(other.grant.start, hold.grant.start), hold.grant.end):
                    yield f"{other} overlaps {hold}"
            current.append(hold)


@promise("L3")
def tokens_rise_and_the_fence_refuses_a_stale_one(history: History) -> Breaches:
    for grants in _grouped(history.ok("acquire"), lambda grant: str(grant.request["name"])).values():
        for first, second in _out_of_order((grant.answer["token"], grant) for grant in grants):
            yield f"{second} has no higher token than {first}"
    for writes in _grouped(history.tables.fenced_writes, lambda write: write[0]).values():
        yield from (f"{b} committed after {a}" for a, b in itertools.pairwise(writes) if b < a)


@promise("J1")
def a_tick_succeeds_once_together_with_its_statement(history: History) -> Breaches:
    ticks = history.tables.succeeded_ticks
    yield from (f"tick {tick} succeeded {count} times" for tick, count in Counter(ticks).items() if count > 1)
    if len(ticks) != history.tables.job_effects:
        yield f"{len(ticks)} runs succeeded, and {history.tables.job_effects} took effect"
