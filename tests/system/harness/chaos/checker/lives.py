"""What a pool's events say of each id."""

from collections import defaultdict

from harness.chaos.checker.rules import grouped
from harness.chaos.history import History, Json


def kind(event: Json) -> str:
    return str(event["type"].partition(".")[2])


def lines(event: Json) -> dict[int, int]:
    return {line["key"]: line["quantity"] for line in event["data"]["items"]}


def lives(history: History, pool: str) -> defaultdict[str, list[Json]]:
    return grouped(history.tables.pools[pool].events, lambda event: str(event["subject"]))


def states(life: list[Json]) -> list[str]:
    """An amendment is no state, but it may be the first that a pool hears of a reservation."""
    joined_as = [event["data"]["state"] for event in life[:1] if kind(event) == "amended"]
    return joined_as + [kind(event) for event in life if kind(event) != "amended"]


def blocks_the_id(life: list[Json]) -> bool:
    """Whether it is only a release that came before any order."""
    return states(life) == ["released"] and not lines(life[0])
