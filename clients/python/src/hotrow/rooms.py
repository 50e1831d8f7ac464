"""Waiting rooms."""

from msgspec import Struct

from ._blocking import Blocking, blocking
from ._call import Call
from ._resource import Resource
from .models import Id, Place, RoomStatus


class _Left(Struct):
    pass


class AsyncRoom(Resource):
    _KIND = "rooms"

    async def join(self, user: Id) -> Place:
        """Gives a new user the last place, and tells any other user where they stand. Call it again after `poll`."""
        return await self._post("join", {"user": user}, Place)

    async def leave(self, user: Id) -> None:
        """Gives up the user's place, if there is one. A ticket stays good until it expires."""
        await self._post("leave", {"user": user}, _Left)

    async def status(self) -> RoomStatus:
        return await self._transport.call(Call(self._source, "GET", self._path.removesuffix("/"), {}, RoomStatus))


class Room(Blocking[AsyncRoom]):
    """The blocking form of AsyncRoom."""

    join = blocking(AsyncRoom.join)
    leave = blocking(AsyncRoom.leave)
    status = blocking(AsyncRoom.status)
