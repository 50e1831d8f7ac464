"""Single HTTP exchanges with one instance. This is the only module that uses aiohttp."""

import asyncio
import math
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from http import HTTPStatus

import aiohttp
from yarl import URL

from ._settings import Settings
from ._wire import NoReply, Reply, Request

CONNECT_TIMEOUT_S = 5

LineReader = Callable[[AsyncIterator[bytes]], Awaitable[None]]


class Http:
    """It belongs to the event loop on which it was made. Deadlines are by time.monotonic."""

    def __init__(self, url: str, settings: Settings):
        self._base = str(URL(url))
        headers = {"Content-Type": "application/json", "User-Agent": "hotrow-python"}
        if settings.api_key:
            headers["Authorization"] = f"Bearer {settings.api_key}"
        self._session = aiohttp.ClientSession(
            # With a limit, calls that wait for a lock could take every connection, and starve the lock's renewal.
            connector=aiohttp.TCPConnector(limit=0, ssl=settings.ssl or True),
            cookie_jar=aiohttp.DummyCookieJar(),
            headers=headers,
        )

    async def exchange(
        self, request: Request, deadline: float, read_lines: LineReader | None = None
    ) -> Reply | NoReply:
        """With `read_lines`, the body of a success goes to that function as it arrives, and not into the Reply."""
        timeout_s = deadline - time.monotonic()
        if self._session.closed:
            return NoReply("the client is closed", was_sent=False)
        if timeout_s <= 0:
            return NoReply("no time was left", was_sent=False, timed_out=True)
        connect_s = min(timeout_s / 2, CONNECT_TIMEOUT_S)
        try:
            async with self._session.request(
                request.method,
                URL(self._base + request.path, encoded=True),
                data=request.body,
                headers={"traceparent": request.traceparent} if request.traceparent else None,
                allow_redirects=False,
                timeout=aiohttp.ClientTimeout(total=timeout_s, connect=connect_s, ceil_threshold=math.inf),
            ) as response:
                if read_lines and response.status == HTTPStatus.OK:
                    await read_lines(_lines(response.content))
                    return Reply(response.status, b"")
                return Reply(response.status, await response.read(), _retry_after_s(response))
        except aiohttp.ClientConnectorError as error:
            return NoReply(str(error), was_sent=False)
        except aiohttp.ConnectionTimeoutError:
            return NoReply("connecting timed out", was_sent=False)
        except asyncio.TimeoutError:
            return NoReply("no response came in time", was_sent=True, timed_out=True)
        except (aiohttp.ClientError, OSError) as error:
            return NoReply(f"the connection broke ({type(error).__name__})", was_sent=True)

    async def close(self) -> None:
        await self._session.close()


async def _lines(stream: aiohttp.StreamReader) -> AsyncIterator[bytes]:
    """Unlike the stream's own iterator, this allows lines of any length, and drops a last line that is cut short."""
    unfinished = b""
    async for chunk in stream.iter_any():
        *lines, unfinished = (unfinished + chunk).split(b"\n")
        for line in lines:
            yield line


def _retry_after_s(response: aiohttp.ClientResponse) -> float:
    header = response.headers.get("Retry-After", "")
    return float(header) if header.isdecimal() else 0
