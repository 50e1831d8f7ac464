"""One request's trouble stays its own."""

from harness.chaos.checker.rules import Breaches, promise
from harness.chaos.history import FORBIDDEN, HELD, PASSERS, TRANSIENT, Attempt, History, Operation, Span


def _needs(call: Operation, key: int) -> bool:
    return any(line["key"] == key for line in call.request.get("items", ()))


def bad_orders(history: History) -> list[Operation]:
    return [order for order in history.all("reserve") if _needs(order, FORBIDDEN)]


@promise("S3")
def a_constraint_rejects_the_orders_that_break_it_and_no_other(history: History) -> Breaches:
    for call in history.operations:
        if call.code not in TRANSIENT and (call.code == "rejected") != _needs(call, FORBIDDEN):
            yield f"the constraint is on product {FORBIDDEN}, and yet {call}"


def _orders_within(history: History, hold: Span) -> tuple[list[Attempt], list[Attempt]]:
    """The attempts that needed the held product, and those that did not."""
    attempts = [(order, attempt) for order in history.all("reserve") for attempt in order.attempts]
    within = [(_needs(order, HELD), attempt) for order, attempt in attempts if hold.spans(attempt)]
    return [attempt for held, attempt in within if held], [attempt for held, attempt in within if not held]


def _is_sale(attempt: Attempt) -> bool:
    return attempt.code == "ok" and not attempt.answer["replayed"]


@promise("S3")
def a_held_row_holds_up_the_orders_that_need_it_and_no_other(history: History) -> Breaches:
    for hold in history.row_holds:
        waiting, others = _orders_within(history, hold)
        yield from (f"product {HELD} was sold during {hold}: {order}" for order in filter(_is_sale, waiting))
        sales = list(filter(_is_sale, others))
        if not any(sum(map(order.is_passed_by, sales)) >= PASSERS for order in waiting):
            yield f"other orders never got past one for product {HELD} during {hold}"
