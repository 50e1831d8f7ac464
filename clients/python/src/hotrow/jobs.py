"""Scheduled jobs."""

from msgspec import Struct

from ._blocking import Blocking, blocking
from ._resource import Resource
from ._wire import id_or_new
from .models import Id, JobStatus, Run


class _Runs(Struct):
    runs: list[Run]


class AsyncJob(Resource):
    _KIND = "jobs"

    async def run(self, *, id: Id | None = None) -> JobStatus:
        """Requests one run, and does not wait for it."""
        return await self._post("run", {"id": id_or_new(id)}, JobStatus)

    async def pause(self, *, id: Id | None = None) -> JobStatus:
        return await self._post("pause", {"id": id_or_new(id)}, JobStatus)

    async def resume(self, *, id: Id | None = None) -> JobStatus:
        return await self._post("resume", {"id": id_or_new(id)}, JobStatus)

    async def runs(self) -> list[Run]:
        """The newest comes first."""
        return (await self._get("runs", {}, _Runs)).runs


class Job(Blocking[AsyncJob]):
    """The blocking form of AsyncJob."""

    run = blocking(AsyncJob.run)
    pause = blocking(AsyncJob.pause)
    resume = blocking(AsyncJob.resume)
    runs = blocking(AsyncJob.runs)
