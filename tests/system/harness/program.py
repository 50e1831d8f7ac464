"""Runs the hotrow program, and requires every run to end cleanly."""

import itertools
import os
import re
import signal
import subprocess
from collections.abc import Mapping
from pathlib import Path
from typing import Self

from devkit.process import Process
from harness.http import Http
from harness.waiting import eventually

ROOT = Path(__file__).parents[3]
PROGRAM = Path(os.environ.get("HOTROW_PROGRAM", ROOT / "build/debug/hotrow")).absolute()

_LISTENING = "hotrow is listening on "
_RELOADED = re.compile(r"the config has been reloaded|the old config stays: (.+)\n")
_SANITIZER_REPORT = re.compile(r"(ERROR|WARNING): \w+Sanitizer|: runtime error: ")

Env = Mapping[str, str]


class Instance(Process, Http):
    """A hotrow in the background. Its `log` has both stdout and stderr."""

    def __init__(self, arguments: list[str | Path], log: Path, env: Env):
        self._arguments = arguments
        Process.__init__(self, [PROGRAM, *arguments], log, env)
        Http.__init__(self, url="")
        self._excused = {-signal.SIGKILL} if "HOTROW_CRASH_AT" in env else set[int]()

    def wait_until_listening(self) -> Self:
        self.wait_for_log(_LISTENING)
        self.url = self.log.partition(_LISTENING)[2].split()[0]
        return self

    def reload(self, config: str) -> str | None:
        """Rewrites its config file and sends SIGHUP. Returns the reason if the reload is refused."""
        Path(self._arguments[self._arguments.index("--config") + 1]).write_text(config)
        before = len(self.log)
        self.send_signal(signal.SIGHUP)
        return eventually(lambda: _RELOADED.findall(self.log[before:]))[0] or None

    def wait(self, timeout: float = 60) -> int:
        """The exit status, which is then the test's to judge."""
        self._excused.add(status := super().wait(timeout))
        return status

    def wait_for_crash(self) -> None:
        """Until it has reached its HOTROW_CRASH_AT."""
        assert self.wait() == -signal.SIGKILL

    def finish(self) -> str | None:
        """Stops it, and says what was wrong with its end, if anything."""
        self.close()
        excused = {0, *self._excused}
        status = self.stop()
        if _SANITIZER_REPORT.search(self.log):
            return "has a sanitizer's report in its log"
        return None if status in excused else f"ended with status {status}"


class Hotrow:
    """Runs commands in `folder`. Given `config` as text, a command gets --config and a file that contains it."""

    def __init__(self, folder: Path):
        self.folder = folder
        self._numbers = itertools.count(1)
        self._instances: dict[str, Instance] = {}

    def serve(
        self, config: str, *flags: str, env: Env | None = None, crash_at: str = "", port: int = 0
    ) -> Instance:
        """Returns once it listens."""
        crash = {"HOTROW_CRASH_AT": crash_at} if crash_at else {}
        listen = ("--listen", f"127.0.0.1:{port}")
        return self.start("serve", *listen, *flags, config=config, env={**(env or {}), **crash}).wait_until_listening()

    def start(self, *arguments: str | Path, config: str | bytes | None = None, env: Env | None = None) -> Instance:
        """Returns at once."""
        log = self.folder / f"instance-{next(self._numbers)}.log"
        self._instances[log.stem] = instance = Instance(self._with_config(arguments, config), log, env or {})
        return instance

    def run(
        self, *arguments: str | Path, config: str | bytes | None = None, env: Env | None = None
    ) -> subprocess.CompletedProcess[str]:
        """Returns once it has ended."""
        if arguments[:1] == ("serve",) and "--listen" not in arguments and "listen" not in str(config):
            arguments += ("--listen", "127.0.0.1:0")  # it listens before it has validated the config
        done = subprocess.run(
            [PROGRAM, *self._with_config(arguments, config)],
            cwd=self.folder,
            env={**os.environ, **(env or {})},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=120,
        )
        print(f"--- hotrow {' '.join(map(str, arguments))}: status {done.returncode}\n{done.stdout}{done.stderr}")
        assert not _SANITIZER_REPORT.search(done.stderr), done.stderr
        return done

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        faults = []
        for name, instance in self._instances.items():
            if fault := instance.finish():
                faults.append(f"{name} {fault}")
            print(f"--- {name}\n{instance.log[-20_000:]}")  # pytest shows it if the test has failed
        assert not faults

    def _with_config(self, arguments: tuple[str | Path, ...], config: str | bytes | None) -> list[str | Path]:
        if config is None:
            return list(arguments)
        file = self.folder / f"hotrow-{next(self._numbers)}.toml"
        file.write_bytes(config.encode() if isinstance(config, str) else config)
        return [arguments[0], "--config", file, *arguments[1:]]
