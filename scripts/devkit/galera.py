"""A private Galera cluster of two nodes, both of which take writes.

    with GaleraNode() as first, GaleraNode(first) as second:
        ...
"""

import os
import shutil
from pathlib import Path

from devkit.process import Port
from devkit.servers import MariaDb

_PROVIDER = "/usr/lib/galera/libgalera_smm.so"


class GaleraNode(MariaDb):
    """It joins the cluster of `first`, or else founds one."""

    def __init__(self, first: "GaleraNode | None" = None):
        super().__init__()
        self._group_port: Port = Port()
        self._transfer_port = Port()
        self._first = first

    def create_data(self) -> None:
        """A joiner starts from a copy, since Debian has the scripts for state transfer only with the service."""
        if self._first is None:
            super().create_data()
            return
        self.password = self._first.password
        (self.folder / "init.sql").write_text("")
        self._first.stop()
        shutil.copytree(self._first.data, self.data)
        self._first.start()

    def start(self) -> None:
        super().start()
        self.process.wait_for_log("Synchronized with group")

    def command(self) -> list[str]:
        cluster = f"127.0.0.1:{self._first._group_port.number}" if self._first else ""
        provider_options = [
            f"gmcast.listen_addr=tcp://127.0.0.1:{self._group_port.number}",
            f"ist.recv_addr=127.0.0.1:{self._transfer_port.number}",
            "gcache.size=16M",
        ]
        return [
            "env",
            f"PATH={Path(__file__).parent}{os.pathsep}{os.defpath}",  # for wsrep_sst_copied
            *super().command(),
            "--binlog-format=ROW",
            "--innodb-autoinc-lock-mode=2",
            "--wsrep-on=ON",
            f"--wsrep-provider={_PROVIDER}",
            f"--wsrep-provider-options={';'.join(provider_options)}",
            f"--wsrep-cluster-address=gcomm://{cluster}",
            f"--wsrep-node-address=127.0.0.1:{self._group_port.number}",
            f"--wsrep-node-name=node{self.port}",
            "--wsrep-sst-method=copied",
        ]

    def close(self) -> None:
        super().close()
        self._group_port.close()
        self._transfer_port.close()
