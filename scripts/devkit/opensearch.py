"""A private OpenSearch from conda-forge, with one node and a small heap."""

import os
import shutil

from devkit.peers import conda_programs
from devkit.servers import Server, without_root

_SETTINGS = """\
discovery.type: single-node
network.host: 127.0.0.1
http.port: {port}
transport.port: 0
path.data: {folder}/data
path.logs: {folder}/logs
cluster.routing.allocation.disk.threshold_enabled: false
"""
_JVM_OPTIONS = "-Xms256m\n-Xmx256m\n-XX:+UseSerialGC\n-XX:TieredStopAtLevel=1\n-Djava.security.manager=allow\n"


class OpenSearch(Server):
    ready_text = "indices into cluster_state"

    def __init__(self) -> None:
        self._prefix = conda_programs("opensearch=2.19.1", "openjdk=21").parent
        self._home = self._prefix / "libexec/opensearch"
        (self._home / "plugins").mkdir(exist_ok=True)  # the package lacks it
        super().__init__()

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self.port}"

    def create_data(self) -> None:
        super().create_data()
        config = shutil.copytree(self._home / "config", self.folder / "config", dirs_exist_ok=True)
        (config / "opensearch.yml").write_text(_SETTINGS.format(port=self.port, folder=self.folder))
        (config / "jvm.options").write_text(_JVM_OPTIONS)
        if os.geteuid() == 0:
            self._run("chown", "-R", "nobody", str(self.folder))

    def command(self) -> list[str]:
        environment = [
            f"OPENSEARCH_JAVA_HOME={self._prefix}/lib/jvm",
            f"OPENSEARCH_PATH_CONF={self.folder}/config",
            f"OPENSEARCH_TMPDIR={self.folder}",
        ]
        return [*without_root(), "env", *environment, str(self._home / "bin/opensearch")]
