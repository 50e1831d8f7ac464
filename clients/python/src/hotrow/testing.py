"""A hotrow for your tests, which can forget what it has stored and move its time on."""

import contextlib
import os
import subprocess
import tempfile
import threading
from collections.abc import Iterator, Mapping
from datetime import timedelta
from typing import Any

from ._call import Call
from ._wire import milliseconds
from .client import Hotrow
from .errors import ConfigurationError

START_TIMEOUT_S = 60
STOP_TIMEOUT_S = 30

_LISTENING = "hotrow is listening on "

StrPath = str | os.PathLike[str]


class Server:
    """An instance that runs with --testing. `client` is a client of it."""

    def __init__(self, url: str, client: Hotrow):
        if not client.info().testing:
            raise ConfigurationError(f"the hotrow at {url} was started without --testing")
        self.url = url
        self.client = client

    def reset(self) -> None:
        """Forgets all that hotrow has stored. Your own tables stay as they are."""
        self._send(Call("", "POST", "/v1/testing/reset", {}, dict[str, Any], joinable=False))

    def advance(self, time: timedelta) -> None:
        """Moves hotrow's time on, and returns when the holds and jobs that fell due are done."""
        body = {"ms": milliseconds("time", time)}
        self._send(Call("", "POST", "/v1/testing/advance", body, dict[str, Any], joinable=False, idempotent=False))

    def _send(self, call: Call[Any]) -> None:
        self.client._thread.run(self.client._inner._transport.call(call))


@contextlib.contextmanager
def serve(
    config: StrPath | None = None,
    *,
    program: StrPath | None = None,
    url: str | None = None,
    api_key: str | None = None,
    env: Mapping[str, str] | None = None,
) -> Iterator[Server]:
    """Uses the instance at `url` or HOTROW_TEST_URL, or else runs one with `config` until the block ends.

    The program is `program`, HOTROW_PROGRAM, or hotrow on the PATH. `env` adds variables for the config. The config's
    tables must exist already.
    """
    with contextlib.ExitStack() as stack:
        url = url or os.environ.get("HOTROW_TEST_URL")
        if not url:
            if config is None:
                raise ConfigurationError("give a config, or the URL of an instance that runs with --testing")
            program = program or os.environ.get("HOTROW_PROGRAM") or "hotrow"
            url = stack.enter_context(_running(program, config, env or {}))
        yield Server(url, stack.enter_context(Hotrow(url, api_key=api_key)))


@contextlib.contextmanager
def _running(program: StrPath, config: StrPath, env: Mapping[str, str]) -> Iterator[str]:
    command = [program, "serve", "--testing", "--listen", "127.0.0.1:0", "--config", config]
    with tempfile.TemporaryFile("a+", errors="replace") as log:
        try:
            process = subprocess.Popen(
                command,
                env={**os.environ, **env},
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=log,
                text=True,
            )
        except OSError as error:
            raise ConfigurationError(
                f"cannot run {program}: {error.strerror}. Set HOTROW_PROGRAM to its path"
            ) from None
        with process:
            try:
                if not (url := _await_url(process)):
                    log.seek(0)
                    raise ConfigurationError(f"hotrow did not start:\n{log.read()}")
                yield url
            finally:
                process.terminate()
                with _killed_after(process, STOP_TIMEOUT_S):
                    process.wait()


def _await_url(process: subprocess.Popen[str]) -> str | None:
    with _killed_after(process, START_TIMEOUT_S):
        announcements = (line for line in process.stdout or () if line.startswith(_LISTENING))
        return next((line.removeprefix(_LISTENING).split()[0] for line in announcements), None)


@contextlib.contextmanager
def _killed_after(process: subprocess.Popen[str], timeout_s: float) -> Iterator[None]:
    timer = threading.Timer(timeout_s, process.kill)
    timer.start()
    try:
        yield
    finally:
        timer.cancel()
