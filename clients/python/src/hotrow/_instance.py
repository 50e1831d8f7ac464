"""One instance of hotrow, as one event loop sees it."""

import asyncio
import time

from ._batching import Batcher
from ._handshake import judge_info
from ._http import Http
from ._retry import Failure
from ._settings import Settings
from ._wire import NoReply, Reply, Request
from .models import Info

HANDSHAKE_TIMEOUT_S = 5


class Instance:
    def __init__(self, url: str, settings: Settings):
        self._url = url
        self._http = Http(url, settings)
        self._batcher = Batcher(self._http) if settings.batching else None
        self._handshake: asyncio.Task[Info | Failure] | None = None
        self.info: Info | None = None

    async def shake_hands(self, deadline: float) -> Info | Failure:
        """Sets `info` if it succeeds. Concurrent callers share one request."""
        if self._handshake is None or self._handshake.done():
            self._handshake = asyncio.create_task(self._ask_for_info())
        handshake = self._handshake
        await asyncio.wait([handshake], timeout=deadline - time.monotonic())
        if handshake.done():
            return handshake.result()
        return judge_info(self._url, NoReply("no response came in time", was_sent=False, timed_out=True))

    async def exchange(self, request: Request, deadline: float, *, joinable: bool) -> Reply | NoReply:
        return await (self._batcher if self._batcher and joinable else self._http).exchange(request, deadline)

    async def close(self) -> None:
        await self._http.close()
        if self._batcher:
            await self._batcher.drain()
        if self._handshake:
            await self._handshake

    async def _ask_for_info(self) -> Info | Failure:
        outcome = await self._http.exchange(Request("GET", "/v1/info"), time.monotonic() + HANDSHAKE_TIMEOUT_S)
        verdict = judge_info(self._url, outcome)
        if isinstance(verdict, Info):
            self.info = verdict
        return verdict
