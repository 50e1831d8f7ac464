from collections import Counter

from harness.chaos.checker.rules import Breaches, promise
from harness.chaos.history import History, Json, Operation

_CLOCK_GRAIN_SECONDS = 0.002  # the database's time is rounded, once for the enqueue and once for the claim


@promise("J1")
def a_tick_succeeds_once_together_with_its_statement(history: History) -> Breaches:
    ticks = history.tables.succeeded_ticks
    yield from (f"tick {tick} succeeded {count} times" for tick, count in Counter(ticks).items() if count > 1)
    if len(ticks) != history.tables.job_effects:
        yield f"{len(ticks)} runs succeeded, and {history.tables.job_effects} took effect"


def _runs(history: History) -> list[tuple[Operation, Json]]:
    return [(claim, run) for claim in history.ok("claim runs") for run in claim.answer["runs"]]


def _successes(history: History, finishes: list[Operation]) -> set[tuple[str, str]]:
    """The task and the handle of each success that these calls sent, and were not told was lost."""
    tasks = {run["handle"]: run["id"] for _, run in _runs(history)}
    return {
        (tasks[result["handle"]], result["handle"])
        for finish in finishes
        for result in finish.request["results"]
        if result.get("error") is None and result["handle"] not in finish.answer.get("lost", ())
    }


def recorded_successes(history: History) -> set[tuple[str, str]]:
    return _successes(history, history.ok("finish runs"))


@promise("J2")
def an_acknowledged_task_runs_unless_it_is_cancelled(history: History) -> Breaches:
    """The jobs have so many retries that no task runs out of them."""
    may_be_cancelled = {call.request["id"] for call in history.all("cancel task") if call.chances}
    cancelled = {call.request["id"] for call in history.ok("cancel task")}
    finishes = [call for call in history.all("finish runs") if call.chances]
    has_run = {*history.tables.task_effects, *(task for task, _ in _successes(history, finishes))}
    for enqueue in history.ok("enqueue"):
        id = enqueue.request["id"]
        state = history.tables.tasks.get(id)
        if not (id in may_be_cancelled if state == "cancelled" else state == "succeeded" and id in has_run - cancelled):
            yield f"the task {id} has ended up as {state}"


@promise("J2")
def a_task_does_not_start_early(history: History) -> Breaches:
    enqueues = {call.request["id"]: call for call in history.all("enqueue")}
    for claim, run in _runs(history):
        enqueue = enqueues[run["id"]]
        if claim.end + _CLOCK_GRAIN_SECONDS < enqueue.start + enqueue.request["delay_ms"] / 1000:
            yield f"the task {run['id']} started early: {claim}"


@promise("J2")
def a_task_succeeds_once_together_with_its_statement(history: History) -> Breaches:
    tables = history.tables
    successes = Counter(tables.task_effects) + Counter(task for task, _ in recorded_successes(history))
    for id, count in successes.items():
        if count > 1 or tables.tasks.get(id) != "succeeded":
            yield f"the task {id} succeeded {count} times, and is {tables.tasks.get(id)}"
