"""Counters."""

from msgspec import Struct

from ._blocking import Blocking, blocking
from ._call import Call
from ._resource import Resource
from ._wire import as_text, by_given_key, id_or_new
from .models import Flushed, Id, Key


class _Added(Struct):
    counted: bool


class _Value(Struct):
    key: Key
    value: int


class _Values(Struct):
    values: list[_Value]


class _Mark(Struct):
    key: Key
    marked: bool


class _Marks(Struct):
    marks: list[_Mark]


class AsyncCounter(Resource):
    _KIND = "counters"

    async def add(self, key: Key, by: int = 1, *, user: Id | None = None, id: Id | None = None) -> bool | None:
        """Returns whether this call counted, which it does not if it repeats an `id` or a `user`.

        None means that a reply was lost, so either this call or an earlier one with that `id` or `user` counted.
        """
        body = {"key": key, "by": by, "user": user, "id": id_or_new(id)}
        answer = await self._transport.answer(Call(self._source, "POST", self._path + "add", body, _Added))
        if answer.value.counted or not answer.may_be_repeat:
            return answer.value.counted
        return True if user is None and id is None else None  # Only our own attempt can have used a new id.

    async def values(self, *keys: Key, skip_missing: bool = False) -> dict[Key, int]:
        """The stored count of each key, plus its pending count."""
        if not keys:
            return {}
        query = {"key": [as_text(key) for key in keys], "missing": "skip" if skip_missing else None}
        return by_given_key(keys, ((it.key, it.value) for it in (await self._get("values", query, _Values)).values))

    async def marks(self, *keys: Key, user: Id) -> dict[Key, bool]:
        """Whether the user has counted for each key."""
        if not keys:
            return {}
        query = {"key": [as_text(key) for key in keys], "user": user}
        return by_given_key(keys, ((it.key, it.marked) for it in (await self._get("marks", query, _Marks)).marks))

    async def flush(self) -> Flushed:
        """Returns once every earlier add is in SQL."""
        return await self._post("flush", {}, Flushed)


class Counter(Blocking[AsyncCounter]):
    """The blocking form of AsyncCounter."""

    add = blocking(AsyncCounter.add)
    values = blocking(AsyncCounter.values)
    marks = blocking(AsyncCounter.marks)
    flush = blocking(AsyncCounter.flush)
