"""What the rules share."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

from harness.chaos.history import History, Operation

T = TypeVar("T")
K = TypeVar("K")
Breaches = Iterator[str]
Rule = Callable[[History], Breaches]

RULES: list[tuple[str, Rule]] = []


def promise(name: str) -> Callable[[Rule], Rule]:
    def register(rule: Rule) -> Rule:
        RULES.append((name, rule))
        return rule

    return register


def grouped(items: Iterable[T], key: Callable[[T], K]) -> defaultdict[K, list[T]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return groups


def out_of_order(numbered: Iterable[tuple[int, Operation]]) -> Iterator[tuple[Operation, Operation]]:
    """Pairs of which the first ended before the second began, and yet has no lower number."""
    latest: Operation | None = None
    for _, operation in sorted(numbered, key=lambda pair: (pair[0], -pair[1].start)):
        if latest and operation.end < latest.start:
            yield operation, latest
        if not latest or operation.start > latest.start:
            latest = operation
