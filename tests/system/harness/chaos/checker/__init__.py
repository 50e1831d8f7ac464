"""Each rule reads a History, and yields what in it breaks a promise of docs/promises.md."""

from collections import Counter

from harness.chaos.checker import answers, checkouts, counters, isolation, jobs, locks, queues, rooms, stock
from harness.chaos.checker.rules import RULES
from harness.chaos.history import TRANSIENT, History

__all__ = ["answers", "counters", "jobs", "stock", "judged", "violations"]  # importing a module enlists its rules


def violations(history: History) -> list[str]:
    """Each starts with the name of its promise."""
    return [f"{name}: {breach}" for name, rule in RULES for breach in rule(history)]


def judged(history: History) -> Counter[str]:
    """How many cases there were for the rules that a run could pass for lack of any."""
    cases = {
        "stale handles": sum(call.code not in TRANSIENT for call in locks.stale_calls(history)),
        "full semaphores": locks.last_permits(history),
        "pairs of waiters": len(list(queues.ordered_waiters(history))),
        "pairs in the room": len(list(rooms.ordered_visits(history))),
        "orders without a ticket": rooms.refused_orders(history),
        "bad orders": sum(order.code not in TRANSIENT for order in isolation.bad_orders(history)),
        "locked rows": len(history.row_locks),
        "amendments": len(history.ok("amend")),
        "partial refunds": len(history.ok("refund")),
        "successes of workers": len(jobs.recorded_successes(history)),
        "statements of tasks": len(history.tables.task_effects),
        "claims": len(history.ok("claim")),
        "expiries over several pools": checkouts.joint_expiries(history),
    }
    return Counter(cases)
