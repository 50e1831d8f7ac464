"""Chooses the instance for a call. Every client ranks alike, so one pool's calls meet in one instance's batches."""

import functools
import hashlib

AVOID_FOR_S = 30


@functools.lru_cache(maxsize=1024)
def ranked(urls: tuple[str, ...], name: str) -> tuple[str, ...]:
    """By rendezvous hashing, best first."""
    return tuple(sorted(urls, key=lambda url: hashlib.sha256(f"{url}\n{name}".encode()).digest()[:8], reverse=True))


class Router:
    def __init__(self, urls: tuple[str, ...]):
        self._urls = urls
        self._avoided_until = dict.fromkeys(urls, 0.0)

    def choose(self, name: str, now: float) -> str:
        """The best instance that has not failed lately, or else the one that failed longest ago."""
        return min(ranked(self._urls, name), key=lambda url: max(self._avoided_until[url], now))

    def failed(self, url: str, now: float) -> None:
        self._avoided_until[url] = now + AVOID_FOR_S

    def succeeded(self, url: str) -> None:
        self._avoided_until[url] = 0
