"""Serves the buyer's page, and the routes that it calls."""

import argparse
import asyncio
import contextlib
import re
import secrets
import signal
import time
from collections.abc import Awaitable, Callable

import msgspec
from aiohttp import web
from box_office import BoxOffice
from servers import HERE, Sale, running

from hotrow import AsyncHotrow, HotrowError, Overloaded, Refusal, Unavailable

Action = Callable[[str, str], Awaitable[object]]
Handler = Callable[[web.Request], Awaitable[web.StreamResponse]]


class Body(msgspec.Struct):
    ticket: str = ""


def user_of(request: web.Request) -> str | None:
    """A cookie stands in for a login. A real shop needs accounts, or one person can take many places."""
    user = request.cookies.get("buyer", "")
    return user if re.fullmatch("[0-9a-f]{32}", user) else None


async def page(request: web.Request) -> web.StreamResponse:
    response = web.FileResponse(HERE / "page/index.html", headers={"Cache-Control": "no-store"})
    response.set_cookie("buyer", user_of(request) or secrets.token_hex(16), httponly=True, samesite="Lax")
    return response


def route(action: Action) -> Handler:
    """The page retries after a 503, which is safe because every action is idempotent."""

    async def handle(request: web.Request) -> web.StreamResponse:
        if not (user := user_of(request)):
            return web.json_response({"code": "no_cookie"}, status=401)
        try:
            body = msgspec.json.decode(await request.read(), type=Body)
            return web.json_response(msgspec.to_builtins(await action(user, body.ticket)))
        except msgspec.DecodeError:
            return web.json_response({"code": "invalid_request"}, status=400)
        except HotrowError as error:
            if isinstance(error, Refusal) and not isinstance(error, Unavailable | Overloaded):
                return web.json_response({"code": error.code}, status=409)
            return web.json_response({"code": "unavailable"}, status=503)

    return handle


def application(office: BoxOffice) -> web.Application:
    app = web.Application()
    app.router.add_get("/", page)
    app.router.add_static("/page", HERE / "page")
    app.router.add_post("/api/seats", route(lambda user, _: office.seats_of(user)))
    app.router.add_post("/api/poll", route(lambda user, _: office.poll(user)))
    app.router.add_post("/api/hold", route(office.hold))
    app.router.add_post("/api/pay", route(office.pay))
    app.router.add_post("/api/give-up", route(office.give_up))
    return app


async def serve(urls: list[str], port: int) -> None:
    stopped = asyncio.Event()
    asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, stopped.set)
    async with AsyncHotrow(urls) as hotrow:
        runner = web.AppRunner(application(BoxOffice(hotrow)))
        await runner.setup()
        try:
            await web.TCPSite(runner, "127.0.0.1", port).start()
            print(f"The dashboard is at {urls[0]}")
            print(f"The sale is at http://127.0.0.1:{runner.addresses[0][1]}", flush=True)
            await stopped.wait()
        finally:
            await runner.cleanup()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    parser.add_argument("--port", type=int, default=8000, help="of the page")
    parser.add_argument("--seats", type=int, default=200, help="for sale")
    parser.add_argument("--capacity", type=int, default=1, help="buyers who may choose seats at once")
    parser.add_argument("--opens-in", type=float, default=15, help="seconds until the sale opens")
    options = parser.parse_args()
    sale = Sale(options.seats, rate=200, capacity=options.capacity, opens_at=time.time() + options.opens_in)
    with running(sale, instances=1) as servers, contextlib.suppress(KeyboardInterrupt):
        asyncio.run(serve(list(servers.instances), options.port))


if __name__ == "__main__":
    main()
