"""One request's trouble stays its own."""

from harness.chaos.checker.rules import Breaches, promise
from harness.chaos.history import FORBIDDEN, LOCKED, PASSERS, TRANSIENT, Attempt, History, Operation, Span


def _needs(call: Operation, key: int) -> bool:
    return any(line["key"] == key for line in call.request.get("items", ()))


def bad_orders(history: History) -> list[Operation]:
    return [order for order in history.all("reserve") if _needs(order, FORBIDDEN)]


@promise("S3")
def a_constraint_rejects_the_orders_that_break_it_and_no_other(history: History) -> Breaches:
    for call in history.operations:
        if call.code not in TRANSIENT and (call.code == "rejected") != _needs(call, FORBIDDEN):
            yield f"the constraint is on product {FORBIDDEN}, and yet {call}"


def _orders_within(history: History, span: Span) -> tuple[list[Attempt], list[Attempt]]:
    """The attempts that needed the locked product, and those that did not."""
    attempts = [(order, attempt) for order in history.all("reserve") for attempt in order.attempts]
    within = [(_needs(order, LOCKED), attempt) for order, attempt in attempts if span.spans(attempt)]
    return [attempt for locked, attempt in within if locked], [attempt for locked, attempt in within if not locked]


def _is_sale(attempt: Attempt) -> bool:
    return attempt.code == "ok" and not attempt.answer["replayed"]


@promise("S3")
def a_locked_row_blocks_the_orders_that_need_it_and_no_other(history: History) -> Breaches:
    for span in history.row_locks:
        waiting, others = _orders_within(history, span)
        yield from (f"product {LOCKED} was sold during {span}: {order}" for order in filter(_is_sale, waiting))
        sales = list(filter(_is_sale, others))
        if not any(sum(map(order.is_passed_by, sales)) >= PASSERS for order in waiting):
            yield f"other orders never got past one for product {LOCKED} during {span}"
