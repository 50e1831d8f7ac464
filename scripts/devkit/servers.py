"""Private Redis, MariaDB and PostgreSQL servers, each on a free loopback port and in a temporary folder.

    with Redis("--appendonly", "yes") as redis:
        redis.kill()
        redis.start()  # on the same port, with the same files

The databases commit durably, as they would in production. The programs are Debian's, except for those of CURRENT
that HOTROW_TEST_CURRENT names, as in HOTROW_TEST_CURRENT="mysql valkey".
"""

import glob
import os
import pwd
import secrets
import shutil
import signal
import subprocess
import tempfile
from abc import ABC, abstractmethod
from pathlib import Path
from typing import Self
from urllib.parse import urlsplit

from devkit.peers import conda_programs
from devkit.process import Port, Process

MAX_CONNECTIONS = 400
# From conda-forge. docs/deployment.md lists these versions.
CURRENT = {
    "mysql": "mysql-server=9.6.0",
    "postgres": "postgresql=18.6",
    "redis": "redis-server=8.8.0",
    "valkey": "valkey-server=9.1.0",  # which also answers to the name redis-server
}
_CHOSEN = os.environ.get("HOTROW_TEST_CURRENT", "").split()


def find_program(name: str) -> str:
    """Looks in the chosen packages, on PATH, and then where Debian keeps servers."""
    folders = [str(conda_programs(CURRENT[server])) for server in _CHOSEN]
    folders += [*os.get_exec_path(), "/usr/sbin", *sorted(glob.glob("/usr/lib/postgresql/*/bin"), reverse=True)]
    path = shutil.which(name, path=os.pathsep.join(folders))
    if path is None:
        raise RuntimeError(f"{name} is not installed; scripts/test installs it")
    return path


def without_root() -> list[str]:
    """What starts the command line of a server that refuses to run as root, so that `nobody` runs it."""
    nobody = pwd.getpwnam("nobody")
    as_nobody = ["setpriv", f"--reuid={nobody.pw_uid}", f"--regid={nobody.pw_gid}", "--clear-groups"]
    return [*as_nobody, "--pdeathsig=KILL"] if os.geteuid() == 0 else []


class Server(ABC):
    """Started by `with`, which in the end removes every trace. `options` end its command line."""

    ready_text: str
    stop_signal = signal.SIGTERM
    discard_signal = signal.SIGKILL
    process: Process

    def __init__(self, *options: str):
        self.options = list(options)
        self.folder = Path(tempfile.mkdtemp(prefix=f"hotrow-{type(self).__name__.lower()}-"))
        self.data = self.folder / "data"
        self._port = Port()
        self.port = self._port.number

    @property
    @abstractmethod
    def url(self) -> str:
        """As hotrow's config takes it."""

    @abstractmethod
    def command(self) -> list[str]:
        """Runs the server in the foreground."""

    def create_data(self) -> None:
        self.data.mkdir()

    def start(self) -> None:
        """Returns once the server takes connections."""
        if not self.data.exists():
            self.create_data()
        self.process = Process([*self.command(), *self.options], self.folder / "log")
        self.process.wait_for_log(self.ready_text)

    def stop(self) -> None:
        self.process.stop(self.stop_signal)

    def kill(self) -> None:
        self.process.kill()

    def freeze(self) -> None:
        self.process.freeze()

    def thaw(self) -> None:
        self.process.thaw()

    def restart(self) -> None:
        self.stop()
        self.start()

    def wipe(self) -> None:
        """Kills the server and starts it again with no data."""
        self.kill()
        shutil.rmtree(self.data)
        self.start()

    def close(self) -> None:
        if hasattr(self, "process"):
            self.process.stop(self.discard_signal)
        self._port.close()
        shutil.rmtree(self.folder)

    def __enter__(self) -> Self:
        try:
            self.start()
        except BaseException:
            self.close()
            raise
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _run(self, *command: str) -> None:
        done = subprocess.run(command, cwd=self.folder, capture_output=True, text=True)
        if done.returncode != 0:
            raise RuntimeError(f"{' '.join(command)} failed:\n{done.stdout}{done.stderr}")


class Redis(Server):
    """Saves nothing by itself, unless an option says so."""

    ready_text = "Ready to accept connections"

    @property
    def url(self) -> str:
        return f"redis://127.0.0.1:{self.port}"

    def command(self) -> list[str]:
        place = ["--bind", "127.0.0.1", "--port", str(self.port), "--dir", str(self.data)]
        return [find_program("redis-server"), *place, "--save", ""]


class SqlServer(Server):
    """Its URL names the database `hotrow`, and a user who may do anything."""

    scheme: str

    def __init__(self, *options: str):
        super().__init__(*options)
        self.password = secrets.token_hex(8)

    @property
    def url(self) -> str:
        return f"{self.scheme}://hotrow:{self.password}@127.0.0.1:{self.port}/hotrow"


class MariaDb(SqlServer):
    scheme = "mysql"
    ready_text = "ready for connections"

    def create_data(self) -> None:
        self._install()
        (self.folder / "init.sql").write_text(
            "CREATE DATABASE IF NOT EXISTS hotrow;\n"
            f"CREATE USER IF NOT EXISTS hotrow@'%' IDENTIFIED BY '{self.password}';\n"
            "GRANT ALL ON *.* TO hotrow@'%' WITH GRANT OPTION;\n"
        )

    def command(self) -> list[str]:
        return [
            self._server(),
            *self._storage(),
            f"--user={pwd.getpwuid(os.geteuid()).pw_name}",
            "--bind-address=127.0.0.1",
            f"--port={self.port}",
            f"--socket={self.folder}/socket",
            f"--init-file={self.folder}/init.sql",
            f"--max-connections={MAX_CONNECTIONS}",
            "--character-set-server=utf8mb4",
            "--skip-name-resolve",
        ]

    def _server(self) -> str:
        return find_program("mariadbd")

    def _install(self) -> None:
        self._run(find_program("mariadb-install-db"), *self._storage(), "--skip-test-db", "--skip-name-resolve")

    def _storage(self) -> list[str]:
        # Servers that share a tmpdir delete each other's temporary tables as they start.
        return ["--no-defaults", f"--datadir={self.data}", f"--tmpdir={self.folder}"]


class MySql(MariaDb):
    """Always conda-forge's."""

    def command(self) -> list[str]:
        return [*super().command(), "--mysqlx=OFF"]

    def _server(self) -> str:
        return str(conda_programs(CURRENT["mysql"]) / "mysqld")

    def _install(self) -> None:
        self._run(self._server(), *self._storage(), "--initialize-insecure")


class Postgres(SqlServer):
    scheme = "postgresql"
    ready_text = "ready to accept connections"
    stop_signal = signal.SIGINT  # SIGTERM would wait for every client to leave
    discard_signal = signal.SIGQUIT  # SIGKILL would leave its shared memory behind

    def create_data(self) -> None:
        (self.folder / "password").write_text(self.password)
        (self.folder / "password").chmod(0o644)
        if os.geteuid() == 0:
            shutil.chown(self.folder, "nobody")
        login = ["--username=hotrow", "--pwfile=password", "--auth=scram-sha-256"]
        self._run(*self._program("initdb"), *login, "--encoding=UTF8", "--locale=C.UTF-8", "--no-sync")
        single_user = [*self._program("postgres"), "--single", "postgres"]
        subprocess.run(single_user, cwd=self.folder, input=b"CREATE DATABASE hotrow", capture_output=True, check=True)

    def command(self) -> list[str]:
        return [
            *self._program("postgres"),
            "--listen_addresses=127.0.0.1",
            f"--port={self.port}",
            "--unix_socket_directories=",
            f"--max_connections={MAX_CONNECTIONS}",
            "--dynamic_shared_memory_type=mmap",  # in the data folder, so a kill leaves nothing in /dev/shm
        ]

    def _program(self, name: str) -> list[str]:
        return [*without_root(), "env", f"PGDATA={self.data}", find_program(name)]


class PgBouncer(Server):
    """In transaction mode, before the PostgreSQL database at `target`. Its clients share `pool_size` sessions."""

    ready_text = "process up"

    def __init__(self, target: str, pool_size: int):
        super().__init__()
        self._target = url = urlsplit(target)
        self.folder.chmod(0o755)
        (self.folder / "users").write_text(f'"{url.username}" "{url.password}"\n')
        (self.folder / "pgbouncer.ini").write_text(
            f"[databases]\n* = host={url.hostname} port={url.port}\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {self.port}\nunix_socket_dir =\n"
            "auth_type = scram-sha-256\nauth_file = users\n"
            f"pool_mode = transaction\ndefault_pool_size = {pool_size}\nserver_round_robin = 1\n"
        )

    @property
    def url(self) -> str:
        return self._target.geturl().replace(f":{self._target.port}/", f":{self.port}/")

    def command(self) -> list[str]:
        return [*without_root(), find_program("pgbouncer"), "pgbouncer.ini"]


def sql_server(kind: str, *options: str) -> SqlServer:
    """Of the kind "mysql" or "postgres"."""
    if kind == "postgres":
        return Postgres(*options)
    return MySql(*options) if "mysql" in _CHOSEN else MariaDb(*options)
