from collections import Counter, defaultdict
from dataclasses import dataclass

from harness.chaos.checker.rules import Breaches, grouped, promise
from harness.chaos.history import BASE, History, Operation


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

    return grouped(map(bound, history.all("add")), lambda add: int(add.operation.request["key"]))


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


@promise("C3")
def a_column_counts_its_marks(history: History) -> Breaches:
    marks = Counter(key for _, key in history.tables.marks)
    for key in marks.keys() | history.tables.likes.keys():
        if (likes := history.tables.likes.get(key, 0)) != marks[key]:
            yield f"the column of {key} is {likes}, and it has {marks[key]} marks"


@promise("C3")
def a_mark_follows_its_users_likes(history: History) -> Breaches:
    """No loss of Redis's data is an excuse. A like that was sent again may be the repeat of its own first attempt."""
    sent = [like for like in history.all("like") if like.chances]
    by_mark = grouped(sent, lambda like: (str(like.request["user"]), int(like.request["key"])))
    for mark in by_mark.keys() | history.tables.marks:
        if not all(like.ok for like in by_mark[mark]):
            continue  # a like with no final answer is for the rule on answers
        is_marked = False
        for like in sorted(by_mark[mark], key=lambda like: like.start):
            was_marked, is_marked = is_marked, like.request["by"] > 0
            if like.answer["counted"] != (was_marked != is_marked) and (like.answer["counted"] or like.chances == 1):
                yield f"the user was {'marked' if was_marked else 'not marked'} before {like}"
        if is_marked != (mark in history.tables.marks):
            yield f"the mark of {mark} is {'missing' if is_marked else 'left over'}"
