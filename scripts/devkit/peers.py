"""Other people's clients and servers, for the tests marked `peers`. Each is fetched once, into build/peers."""

import fcntl
import hashlib
import shutil
import subprocess
from collections.abc import Callable, Sequence
from pathlib import Path

STDERR = 2  # for what a fetch prints, since stdout belongs to the program that needs the files
CACHE = Path(__file__).parents[2] / "build/peers"

_POM = """<project><modelVersion>4.0.0</modelVersion>
<groupId>hotrow</groupId><artifactId>peers</artifactId><version>1</version>
<dependencies>{}</dependencies></project>"""
_DEPENDENCY = "<dependency><groupId>{}</groupId><artifactId>{}</artifactId><version>{}</version></dependency>"
_COPY_DEPENDENCIES = "org.apache.maven.plugins:maven-dependency-plugin:3.6.1:copy-dependencies"


def maven_classpath(*artifacts: str) -> str:
    """A class path with each "group:artifact:version" of Maven Central, and what it depends on."""

    def fetch(folder: Path) -> None:
        folder.mkdir()
        pom = folder / "pom.xml"
        pom.write_text(_POM.format("".join(_DEPENDENCY.format(*name.split(":")) for name in artifacts)))
        _run("mvn", "--batch-mode", "--quiet", f"--file={pom}", _COPY_DEPENDENCIES, f"-DoutputDirectory={folder}")

    return f"{_cached('maven', artifacts, fetch)}/*"


def conda_programs(*packages: str) -> Path:
    """The folder with the programs of conda-forge's `packages`, each a "name=version"."""

    def fetch(folder: Path) -> None:
        channel = ["--override-channels", "--channel=conda-forge"]
        _run("micromamba", "create", "--yes", "--quiet", f"--prefix={folder}", *channel, *packages)

    return _cached("conda", packages, fetch) / "bin"


def _cached(kind: str, names: Sequence[str], fetch: Callable[[Path], None]) -> Path:
    folder = CACHE / f"{kind}-{hashlib.sha256(' '.join(names).encode()).hexdigest()[:12]}"
    complete = folder / ".complete"
    CACHE.mkdir(parents=True, exist_ok=True)
    with (CACHE / f"{kind}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # tests run in several processes
        if not complete.exists():
            shutil.rmtree(folder, ignore_errors=True)
            fetch(folder)
            complete.touch()
    return folder


def _run(program: str, *arguments: str) -> None:
    if shutil.which(program) is None:
        raise RuntimeError(f"the tests marked peers need {program} on PATH")
    subprocess.run([program, *arguments], stdin=subprocess.DEVNULL, stdout=STDERR, check=True)
