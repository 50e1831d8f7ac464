from collections import Counter

from harness.chaos.checker.rules import Breaches, promise
from harness.chaos.history import History


@promise("J1")
def a_tick_succeeds_once_together_with_its_statement(history: History) -> Breaches:
    ticks = history.tables.succeeded_ticks
    yield from (f"tick {tick} succeeded {count} times" for tick, count in Counter(ticks).items() if count > 1)
    if len(ticks) != history.tables.job_effects:
        yield f"{len(ticks)} runs succeeded, and {history.tables.job_effects} took effect"
