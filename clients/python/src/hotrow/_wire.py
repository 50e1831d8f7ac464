"""The forms that values take in requests and responses."""

import functools
import secrets
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta, timezone
from decimal import Decimal
from typing import Any, TypeVar
from urllib.parse import quote

import msgspec

from .models import Id, Key

T = TypeVar("T")

NULL = msgspec.Raw(b"null")  # for a field in which null differs from absent

encode = msgspec.json.Encoder(decimal_format="number").encode


@dataclass(slots=True)
class Request:
    method: str
    path: str  # with the query
    body: bytes | None = None
    traceparent: str | None = None

    @property
    def size(self) -> int:
        return len(self.path) + len(self.body or b"")


@dataclass(slots=True)
class Reply:
    status: int
    body: bytes
    retry_after_s: float = 0


@dataclass(slots=True)
class NoReply:
    """A value and not an exception, because aiohttp's exceptions can carry the Authorization header."""

    reason: str
    was_sent: bool
    timed_out: bool = False  # while a slow hotrow may have been there, which rules out connecting


def decode(body: bytes, shape: type[T]) -> T:
    """Raises msgspec.DecodeError. Numbers with a fraction become Decimals, and an event's id becomes an int."""
    value: T = _decoder(shape).decode(body)  # type: ignore[arg-type]  # mypy doubts that a type is hashable
    return value


def try_decode(body: bytes, shape: type[T]) -> T | None:
    try:
        return decode(body, shape)
    except (msgspec.DecodeError, UnicodeDecodeError):
        return None


@functools.cache
def _decoder(shape: type) -> msgspec.json.Decoder[Any]:
    return msgspec.json.Decoder(shape, float_hook=Decimal, strict=False)


def present(fields: Mapping[str, object]) -> dict[str, object]:
    return {name: value for name, value in fields.items() if value is not None}


def query(fields: Mapping[str, object]) -> str:
    """With its question mark, unless it is empty. A list repeats its parameter."""
    pairs = [
        f"{name}={escape(as_text(value))}"
        for name, values in present(fields).items()
        for value in (values if isinstance(values, list) else [values])
    ]
    return "?" + "&".join(pairs) if pairs else ""


def escape(text: str) -> str:
    return quote(text, safe="")


def as_text(value: object) -> str:
    """A key, an id or a name as the server reads it from a body. Unlike `str`, this gives an Enum's value."""
    plain = msgspec.to_builtins(value)
    return encode(plain).decode() if isinstance(plain, tuple | list) else str(plain)


def by_given_key(keys: Iterable[Key], found: Iterable[tuple[Key, T]]) -> dict[Key, T]:
    """A read gives each key back as text. This restores the caller's own keys."""
    values = {as_text(key): value for key, value in found}
    return {key: values[text] for key in keys if (text := as_text(key)) in values}


def seconds(name: str, duration: timedelta) -> float:
    if not isinstance(duration, timedelta):
        raise TypeError(f"{name} must be a timedelta, not {type(duration).__name__}")
    if duration < timedelta(0):
        raise ValueError(f"{name} must not be negative")
    return duration.total_seconds()


def milliseconds(name: str, duration: timedelta | None) -> int | None:
    return None if duration is None else round(seconds(name, duration) * 1000)


def timestamp(name: str, time: datetime | None) -> str | None:
    if time is None:
        return None
    if time.utcoffset() is None:
        raise ValueError(f"{name} must have a time zone")
    return time.astimezone(timezone.utc).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def id_or_new(id: Id | None) -> Id:
    return secrets.token_hex(16) if id is None else id
