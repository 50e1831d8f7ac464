"""Workflows."""

from typing import Any

from ._blocking import blocking
from ._wire import NULL, as_text, id_or_new
from .events import AsyncEventSource, EventSource
from .models import Applied, History, Id, Key


class AsyncWorkflow(AsyncEventSource):
    _KIND = "workflows"

    async def apply(
        self,
        key: Key,
        action: str,
        *,
        id: Id | None = None,
        actor: Id | None = None,
        expect: str | None = None,
        reservation: Id | None = None,
        skip_stock: bool = False,
        data: Any = None,
    ) -> Applied:
        """The action's stock step changes `reservation`, by default the one whose id is the key."""
        if skip_stock and reservation is not None:
            raise ValueError("give either reservation or skip_stock")
        body = {
            "key": key,
            "action": action,
            "id": id_or_new(id),
            "actor": actor,
            "expect": expect,
            "reservation": NULL if skip_stock else reservation,
            "data": data,
        }
        return await self._post("apply", body, Applied)

    async def history(self, key: Key) -> History:
        return await self._get("history", {"key": as_text(key)}, History)


class Workflow(EventSource[AsyncWorkflow]):
    """The blocking form of AsyncWorkflow."""

    apply = blocking(AsyncWorkflow.apply)
    history = blocking(AsyncWorkflow.history)
