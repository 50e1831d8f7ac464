"""Usage: tidy.py BUILD FILE...

Runs clang-tidy on the translation units of the CMake folder BUILD that have these files. A unit that has passed
is remembered by the content of all that it reads, in any checkout, and is not linted again.
"""

import functools
import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PASSED = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "hotrow/clang-tidy")
PROGRAM = "clang-tidy-22"

Command = dict[str, str]  # an entry of compile_commands.json


def tidy_arguments(build: Path) -> list[str]:
    root = re.sub(r"[^\w/ -]", lambda special: f"[{special[0]}]", str(ROOT))
    filters = [f"--header-filter=^{root}/", f"--exclude-header-filter=^{root}/build/"]
    compiler = ["--extra-arg=-Wno-error", "--extra-arg=-fno-caret-diagnostics"]
    return [PROGRAM, "--quiet", "-p", str(build), f"--config-file={ROOT}/.clang-tidy", *filters, *compiler]


def without_root(text: bytes) -> bytes:
    return text.replace(bytes(ROOT), b"")


@functools.cache
def digest_of_file(path: Path) -> bytes:
    return hashlib.sha256(without_root(bytes(path) + path.read_bytes())).digest()


def files_read(command: Command) -> list[Path]:
    """The unit and every header, as its compiler lists them."""
    words = shlex.split(command["command"])
    del words[words.index("-o"):words.index("-o") + 2]
    rule = subprocess.check_output([*words, "-M"], cwd=command["directory"], text=True)
    return [Path(command["directory"], name) for name in shlex.split(rule.replace("\\\n", ""))[1:]]


def lint(build: Path, version: bytes, command: Command) -> bool:
    digest = hashlib.sha256(version + without_root(command["command"].encode()))
    for path in [Path(__file__).resolve(), ROOT / ".clang-tidy", *files_read(command)]:
        digest.update(digest_of_file(path))
    mark = PASSED / digest.hexdigest()
    if not mark.exists() and subprocess.run([*tidy_arguments(build), command["file"]]).returncode != 0:
        return False
    mark.touch()
    return True


def folders_of(unit: Path) -> set[Path]:
    """Where its sources are. A unity file includes those of one folder."""
    if not unit.name.startswith("unity_"):
        return {unit.parent}
    return {Path(source).parent for source in re.findall(r'^#include "(.*)"', unit.read_text(), re.MULTILINE)}


def main(build: Path, files: list[Path]) -> int:
    commands: list[Command] = json.loads((build / "compile_commands.json").read_text())
    wanted = {file.parent for file in files}
    units = [command for command in commands if folders_of(Path(command["file"])) & wanted]
    covered = {folder for command in units for folder in folders_of(Path(command["file"]))}
    PASSED.mkdir(parents=True, exist_ok=True)
    version = subprocess.check_output([PROGRAM, "--version"])
    # A file that is in no unit gets the flags of its nearest neighbour.
    others = [[*tidy_arguments(build), str(file)] for file in files if file.parent not in covered]
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as threads:
        passed = list(threads.map(functools.partial(lint, build, version), units))
        passed += threads.map(lambda arguments: subprocess.run(arguments).returncode == 0, others)
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]).resolve(), [Path(name).resolve() for name in sys.argv[2:]]))
