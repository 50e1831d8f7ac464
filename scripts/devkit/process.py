"""A child process that can be frozen or killed whole, and that never outlives this program."""

import contextlib
import os
import signal
import socket
import subprocess
import time
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

# Linux sends the parent-death signal when the thread that forked ends, so one lasting thread forks them all.
_forker = ThreadPoolExecutor(max_workers=1)


class Port:
    """A free loopback port, kept for its owner even while no server is on it.

    A socket that is bound but does not listen keeps the kernel from handing the port out, refuses
    connections, and lets in a server that sets SO_REUSEADDR.
    """

    def __init__(self) -> None:
        self._socket = socket.socket()
        self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        self._socket.bind(("127.0.0.1", 0))
        self.number: int = self._socket.getsockname()[1]

    def close(self) -> None:
        self._socket.close()


class Process:
    """Runs `command` in the folder of `log`, to which its output goes."""

    def __init__(self, command: Sequence[str | Path], log: Path, env: Mapping[str, str] | None = None):
        self._log = log
        with log.open("wb") as output:
            self._child = _forker.submit(
                lambda: subprocess.Popen(
                    ["setpriv", "--pdeathsig", "KILL", *command],
                    cwd=log.parent,
                    env={**os.environ, **(env or {})},
                    stdin=subprocess.DEVNULL,
                    stdout=output,
                    stderr=output,
                    start_new_session=True,
                )
            ).result()
        self.pid = self._child.pid

    @property
    def log(self) -> str:
        return self._log.read_text(errors="replace")

    @property
    def running(self) -> bool:
        return self._child.poll() is None

    def wait_for_log(self, text: str, timeout: float = 120) -> None:
        deadline = time.monotonic() + timeout
        while True:
            running = self.running
            if text in self.log:
                return
            if not running or time.monotonic() > deadline:
                raise RuntimeError(f"{self._log} never said {text!r}:\n{self.log}")
            time.sleep(0.02)

    def wait(self, timeout: float = 60) -> int:
        """The exit status, which is minus the signal's number if one ended the process."""
        return self._child.wait(timeout)

    def send_signal(self, number: int) -> None:
        self._child.send_signal(number)

    def freeze(self) -> None:
        self._signal_family(signal.SIGSTOP)

    def thaw(self) -> None:
        self._signal_family(signal.SIGCONT)

    def kill(self) -> None:
        self.freeze()  # so that it forks no child that the kill would miss
        self._signal_family(signal.SIGKILL)
        self.wait()

    def stop(self, number: int = signal.SIGTERM, timeout: float = 60) -> int:
        """Asks the process to end, kills it if it does not, and returns its exit status."""
        self.thaw()
        self.send_signal(number)
        try:
            self.wait(timeout)
        except subprocess.TimeoutExpired:
            self.kill()
        return self.wait()

    def _signal_family(self, number: int) -> None:
        for pid in _family(self.pid) if self.running else []:
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, number)


def _family(root: int) -> list[int]:
    """A process and its descendants. A process group would miss PostgreSQL's, which each start their own."""
    children: dict[int, list[int]] = {}
    for name in filter(str.isdigit, os.listdir("/proc")):
        with contextlib.suppress(OSError):
            parent = int(Path("/proc", name, "stat").read_bytes().rpartition(b")")[2].split()[1])
            children.setdefault(parent, []).append(int(name))
    family = [root]
    for pid in family:
        family += children.get(pid, [])
    return family
