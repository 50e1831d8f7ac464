"""The base of everything that has a name in the server's config."""

from collections.abc import Mapping
from typing import ClassVar, TypeVar

from ._call import Call
from ._transport import Transport
from ._wire import as_text, escape

T = TypeVar("T")


class Resource:
    _KIND: ClassVar[str]  # its section of the config, such as "counters"

    def __init__(self, transport: Transport, name: str):
        if not name:
            raise ValueError("the name must not be empty")
        self._transport = transport
        self._name = as_text(name)
        self._source = f"{self._KIND}/{self._name}"
        self._path = f"/v1/{self._KIND}/{escape(self._name)}/"

    async def _get(self, route: str, query: Mapping[str, object], returns: type[T]) -> T:
        return await self._transport.call(Call(self._source, "GET", self._path + route, query, returns))

    async def _post(self, route: str, body: Mapping[str, object], returns: type[T]) -> T:
        return await self._transport.call(Call(self._source, "POST", self._path + route, body, returns))
