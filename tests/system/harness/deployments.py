"""The ways that people run Redis, each on servers of the test's own. `with` starts and removes them."""

import contextlib
import secrets
from abc import abstractmethod
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Self, TypeVar
from urllib.parse import quote

import redis

from devkit.process import Port
from devkit.servers import Redis, find_program
from harness.certificate import Certificate
from harness.store import Store
from harness.waiting import eventually

FAILURE_MS = 1500  # of silence, after which Sentinel and Cluster give a node up


class Node(Redis):
    """With a certificate, it speaks only TLS, and wants that certificate from its clients too."""

    def __init__(self, *options: str, certificate: Certificate | None = None):
        super().__init__(*options)
        self.certificate = certificate
        self.address = f"127.0.0.1:{self.port}"

    def command(self) -> list[str]:
        return [*super().command(), "--repl-diskless-sync", "no", *self._tls_options()]

    def call(self, *words: str | int, db: int = 0) -> Any:
        """The reply as Redis gives it. Each call has its own connection, so a restart does not matter."""
        tls: dict[str, Any] = {}
        if self.certificate:
            path = str(self.certificate.path)
            tls = {"ssl": True, "ssl_ca_certs": path, "ssl_certfile": path, "ssl_keyfile": str(self.certificate.key)}
        with redis.Redis("127.0.0.1", self.port, db, decode_responses=True, socket_timeout=30, **tls) as client:
            client.response_callbacks.clear()
            reply = client.execute_command(*words)
            client.connection_pool.disconnect()
            return reply

    @property
    def is_primary(self) -> bool:
        return bool(self.call("ROLE")[0] == "master")

    def wait_for_replicas(self, count: int) -> None:
        eventually(lambda: str(self.call("INFO", "replication")).count("state=online") >= count)

    def _tls_options(self) -> list[str]:
        if not self.certificate:
            return []
        path, key = str(self.certificate.path), str(self.certificate.key)
        files = ["--tls-cert-file", path, "--tls-key-file", key, "--tls-ca-cert-file", path]
        return ["--port", "0", "--tls-port", str(self.port), "--tls-replication", "yes", "--tls-cluster", "yes", *files]


class SentinelNode(Node):
    ready_text = "+monitor"

    def __init__(self, primary: Node):
        super().__init__(certificate=primary.certificate)
        (self.folder / "sentinel.conf").write_text(
            f"sentinel monitor shop 127.0.0.1 {primary.port} 2\n"
            f"sentinel down-after-milliseconds shop {FAILURE_MS}\n"
            f"sentinel failover-timeout shop {2 * FAILURE_MS}\n"
            "sentinel parallel-syncs shop 9\n"
        )

    def command(self) -> list[str]:
        place = ["--bind", "127.0.0.1", "--port", str(self.port)]
        return [find_program("redis-server"), "sentinel.conf", "--sentinel", *place, *self._tls_options()]


class ClusterNode(Node):
    def __init__(self, certificate: Certificate | None):
        self.bus = Port()
        timeouts = ["--cluster-node-timeout", str(FAILURE_MS), "--cluster-replica-validity-factor", "0"]
        cluster = ["--cluster-enabled", "yes", "--cluster-port", str(self.bus.number)]
        super().__init__(*cluster, *timeouts, "--cluster-allow-replica-migration", "no", certificate=certificate)

    @property
    def id(self) -> str:
        return str(self.call("CLUSTER", "MYID"))

    @property
    def is_awake(self) -> bool:
        return self.process.running and ") T " not in Path(f"/proc/{self.process.pid}/stat").read_text()

    def port_for(self, key: str) -> int | None:
        """Of the primary that has `key`, as far as this node knows."""
        slot = self.call("CLUSTER", "KEYSLOT", key)
        ranges = self.call("CLUSTER", "SLOTS")
        return next((owner[1] for first, last, owner, *_ in ranges if first <= slot <= last), None)

    def close(self) -> None:
        super().close()
        self.bus.close()


N = TypeVar("N", bound=Node)


class Deployment(Store):
    """`nodes` are the servers that store data. `replicas` is what its config asks to confirm a write."""

    db = 0
    replicas = 0

    def __init__(self, certificate: Certificate | None = None):
        self.certificate = certificate
        self.prefix = f"test-{secrets.token_hex(6)}:"
        self.nodes: list[Node] = []
        self._servers = contextlib.ExitStack()

    @abstractmethod
    def start(self) -> None:
        """Sets `nodes` and `url`."""

    def primary(self, key: str) -> Node:
        """The server that takes writes to `key` now."""
        return self.nodes[0]

    def is_primary_to_all(self, node: Node, key: str) -> bool:
        """False as soon as any sentinel, or any member that is awake, names another."""
        return node is self.primary(key)

    @property
    def rights(self) -> list[str]:
        """The ACL rules that docs/redis.md lists."""
        commands = "+@read +@write +@scripting +@pubsub +@connection -@dangerous +time +wait +info"
        return [f"~{self.prefix}*", f"&{self.prefix}*", *commands.split()]

    def config_for(self, url: str) -> str:
        return f'[redis]\nurl = "{url}"\nprefix = "{self.prefix}"\nreplicas = {self.replicas}\n'

    def __enter__(self) -> Self:
        with contextlib.ExitStack() as on_failure:
            on_failure.push(self._servers)
            self.start()
            on_failure.pop_all()
        return self

    def __exit__(self, *exception: object) -> None:
        self._servers.close()

    def _run(self, node: N) -> N:
        self._servers.enter_context(node)
        return node

    def _add_node(self, *options: str) -> Node:
        self.nodes.append(node := self._run(Node(*options, certificate=self.certificate)))
        return node

    def _url(self, kind: str, place: str) -> str:
        if not self.certificate:
            return f"redis{kind}://{place}"
        path, key = quote(str(self.certificate.path)), quote(str(self.certificate.key))
        return f"rediss{kind}://{place}?ca={path}&certificate={path}&key={key}"


class Standalone(Deployment):
    def start(self) -> None:
        self.url = self._url("", self._add_node().address)


class UnixSocket(Deployment):
    db = 2

    def start(self) -> None:
        node = self._add_node("--unixsocket", "redis.sock")
        eventually((node.data / "redis.sock").exists)
        self.url = f"unix://{node.data}/redis.sock?db={self.db}"


class AclUser(Deployment):
    """A user with just `rights`, and a password that needs escaping."""

    db = 1
    password = "hunter2 @/:#?%"

    def start(self) -> None:
        node = self._add_node()
        node.call("ACL", "SETUSER", "shop", "on", f">{self.password}", *self.rights)
        self.url = self._url("", f"shop:{quote(self.password, safe='')}@{node.address}/{self.db}")


class Replicated(Deployment):
    """A primary and two replicas, of which one must confirm."""

    replicas = 1

    def start(self) -> None:
        primary = self._add_node()
        for _ in range(2):
            self._add_node("--replicaof", "127.0.0.1", str(primary.port))
        primary.wait_for_replicas(2)
        self.url = self._url("", primary.address)


class Sentinel(Replicated):
    """The same under three sentinels, so that a replica is left after a failover."""

    def start(self) -> None:
        super().start()
        self.sentinels = [self._run(SentinelNode(self.nodes[0])) for _ in range(3)]
        for sentinel in self.sentinels:
            eventually(lambda: len(sentinel.call("SENTINEL", "SENTINELS", "shop")) == 2)
            eventually(lambda: len(sentinel.call("SENTINEL", "REPLICAS", "shop")) == 2)
        self.url = self._url("+sentinel", ",".join(sentinel.address for sentinel in self.sentinels) + "/shop")

    def primary(self, key: str) -> Node:
        """According to the last sentinel, so a test that harms sentinels spares that one."""
        _, port = self.sentinels[-1].call("SENTINEL", "GET-MASTER-ADDR-BY-NAME", "shop")
        return next(node for node in self.nodes if node.port == int(port))

    def is_primary_to_all(self, node: Node, key: str) -> bool:
        named = [sentinel.call("SENTINEL", "GET-MASTER-ADDR-BY-NAME", "shop") for sentinel in self.sentinels]
        return all(int(port) == node.port for _, port in named)


class Cluster(Deployment):
    """Three primaries with a replica each, which must confirm. Its URL names only the primaries."""

    replicas = 1

    def start(self) -> None:
        self.members = [self._run(ClusterNode(self.certificate)) for _ in range(6)]
        self.nodes = list(self.members)
        primaries, replicas = self.members[:3], self.members[3:]
        for number, node in enumerate(self.members):
            node.call("CLUSTER", "SET-CONFIG-EPOCH", number + 1)
        for number, node in enumerate(primaries):
            node.call("CLUSTER", "ADDSLOTSRANGE", 16384 * number // 3, 16384 * (number + 1) // 3 - 1)
        for number, node in enumerate(self.members):
            for other in self.members[:number]:
                node.call("CLUSTER", "MEET", "127.0.0.1", other.port, other.bus.number)
        for primary, replica in zip(primaries, replicas):
            eventually(lambda: primary.id in replica.call("CLUSTER", "NODES"))
            replica.call("CLUSTER", "REPLICATE", primary.id)
        for primary in primaries:
            primary.wait_for_replicas(1)
        for node in self.members:
            eventually(lambda: str(node.call("CLUSTER", "NODES")).count("slave") == 3)
            eventually(lambda: "cluster_state:ok" in node.call("CLUSTER", "INFO"))
        self.url = self._url("+cluster", ",".join(primary.address for primary in primaries))

    def primary(self, key: str) -> ClusterNode:
        """According to a node that is neither frozen nor dead."""
        witness = next(node for node in self.members if node.is_awake)
        port = witness.port_for(key)
        return next(node for node in self.members if node.port == port)

    def is_primary_to_all(self, node: Node, key: str) -> bool:
        return all(member.port_for(key) == node.port for member in self.members if member.is_awake)

    @contextlib.contextmanager
    def moving_slot(self, key: str) -> Iterator[None]:
        """Moves the slot of `key` to the next primary. In the body its keys have gone over, but the slot has not."""
        primaries = [node for node in self.members if node.is_primary]
        source = self.primary(key)
        target = primaries[primaries.index(source) - 1]
        slot = source.call("CLUSTER", "KEYSLOT", key)
        target.call("CLUSTER", "SETSLOT", slot, "IMPORTING", source.id)
        source.call("CLUSTER", "SETSLOT", slot, "MIGRATING", target.id)
        while keys := source.call("CLUSTER", "GETKEYSINSLOT", slot, 1000):
            source.call("MIGRATE", "127.0.0.1", target.port, "", 0, 30_000, "KEYS", *keys)
        yield
        for node in dict.fromkeys([target, source, *primaries]):
            node.call("CLUSTER", "SETSLOT", slot, "NODE", target.id)
        for node in self.members:
            eventually(lambda: node.port_for(key) == target.port)
