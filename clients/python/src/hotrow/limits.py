"""Rate limits."""

from ._blocking import Blocking, blocking
from ._resource import Resource
from .models import Allowance, Id


class AsyncLimit(Resource):
    _KIND = "limits"

    async def take(self, key: Id, n: int = 1) -> Allowance:
        """A refused take uses nothing up. After a lost reply a take may count twice, but never lets more through."""
        return await self._post("take", {"key": key, "n": n}, Allowance)


class Limit(Blocking[AsyncLimit]):
    """The blocking form of AsyncLimit."""

    take = blocking(AsyncLimit.take)
