"""The client's options, validated."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from datetime import timedelta
from ssl import SSLContext

from yarl import URL

from ._wire import seconds

LONGEST_DEADLINE_S = 300  # hotrow remembers an add's id for ten minutes, and a later retry would count again.

_TRACEPARENT = re.compile(r"[0-9a-f]{2}-[0-9a-f]{32}-[0-9a-f]{16}-[0-9a-f]{2}")


@dataclass(frozen=True)
class Settings:
    urls: tuple[str, ...]
    api_key: str | None = field(repr=False)
    deadline_s: float
    batching: bool
    traceparent: Callable[[], str | None] | None
    ssl: SSLContext | None

    def current_traceparent(self) -> str | None:
        """A malformed value is dropped, as W3C Trace Context has its receiver do."""
        value = self.traceparent() if self.traceparent else None
        return value if value and _TRACEPARENT.fullmatch(value) else None


def valid_urls(urls: str | Iterable[str]) -> tuple[str, ...]:
    found = tuple(url.rstrip("/") for url in ([urls] if isinstance(urls, str) else urls))
    if not found:
        raise ValueError("give the URL of at least one instance")
    for url in found:
        if "@" in url or "?" in url or "#" in url:  # The message leaves out what may be a secret.
            raise ValueError("a URL must have no user, password, query or fragment; give the key as api_key")
        if URL(url).scheme not in ("http", "https") or not URL(url).host:
            raise ValueError(f"{url!r} is not a URL such as http://127.0.0.1:7411")
    return tuple(dict.fromkeys(found))


def valid_api_key(api_key: str | None) -> str | None:
    if api_key and not api_key.isprintable():
        raise ValueError("api_key has a control character, such as a newline at its end")
    return api_key or None


def valid_deadline(deadline: timedelta) -> float:
    deadline_s = seconds("deadline", deadline)
    if not 0 < deadline_s <= LONGEST_DEADLINE_S:
        raise ValueError("deadline must be positive, and at most five minutes")
    return deadline_s
