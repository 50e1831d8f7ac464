"""Usage: alone.py BUILD FILE...

Checks that each source among the files compiles alone, with the flags that its folder has in the CMake folder BUILD.
The build joins a folder's sources, and so hides a missing include. A source that has passed is remembered by its
content and that of the project's headers that it includes, in any checkout, and is not compiled again.
"""

import functools
import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PASSED = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "hotrow/alone")

# A source gets a precompiled header of system headers only if it includes all of them anyway, so that the header
# hides nothing. Each set is what a line's files include, and the largest set that fits is used.
PRECOMPILED_LIKE = [
    ["include/hotrow/result.hpp"],
    ["include/hotrow/config.hpp"],
    ["include/hotrow/config.hpp", "include/hotrow/call.hpp"],
    ["include/hotrow/config.hpp", "src/base/loop.hpp"],
    ["src/base/loop.hpp"],
]
SOURCES_WORTH_PRECOMPILING = 4
# Warnings are left to the build. The last flag spares the compiler's garbage collection.
QUICK_FLAGS = ["-w", "-g0", "--param=ggc-min-heapsize=500000"]


@dataclass(frozen=True)
class Source:
    path: Path
    command: tuple[str, ...]  # the compiler and its flags
    system_headers: frozenset[str]
    mark: Path  # exists once it has passed


@functools.cache
def includes_of(path: Path) -> list[tuple[str, str]]:
    """The opening quote or bracket of each include, and its name."""
    return re.findall(r'^#include ([<"])([^>"]+)', path.read_text(), re.MULTILINE)


def follow_includes(start: Path, command: tuple[str, ...]) -> tuple[set[Path], frozenset[str]]:
    """The project's files that `start` reads, and the system headers that those name."""
    folders = [Path(word[2:]) for word in command if word.startswith("-I")]
    files, system, unread = {start}, set(), [start]
    while unread:
        file = unread.pop()
        for opening, name in includes_of(file):
            candidates = (folder / name for folder in [file.parent, *folders] if opening == '"')
            header = next(filter(Path.is_file, candidates), None)
            if header is None:
                system.add(name)
            elif header not in files:
                files.add(header)
                unread.append(header)
    return files, frozenset(system)


@functools.cache
def version_of(compiler: str) -> bytes:
    return subprocess.check_output([compiler, "--version"])


def describe(path: Path, command: tuple[str, ...]) -> Source:
    files, system = follow_includes(path, command)
    parts = [version_of(command[0]), shlex.join(command).encode()]
    parts += (bytes(file) + file.read_bytes() for file in [Path(__file__).resolve(), path, *sorted(files)])
    digest = hashlib.sha256(b"\0".join(parts).replace(bytes(ROOT), b""))
    return Source(path, command, system, PASSED / digest.hexdigest())


def joined_sources(build: Path) -> dict[Path, tuple[str, ...]]:
    """The command of each source that the build compiles together with others."""
    commands: dict[Path, tuple[str, ...]] = {}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        unit, words = Path(entry["file"]), shlex.split(entry["command"])
        if unit.name.startswith("unity_") and len(includes_of(unit)) > 1:
            command = (*words[:words.index("-o")], *QUICK_FLAGS)
            commands |= {Path(name): command for _, name in includes_of(unit)}
    return commands


def precompile(headers: frozenset[str], command: tuple[str, ...], file: Path) -> None:
    file.write_text("".join(f"#include <{name}>\n" for name in sorted(headers)))
    subprocess.run([*command, "-x", "c++-header", file, "-o", f"{file}.gch"], check=True)


def precompiled_headers(sources: list[Source], folder: Path) -> dict[Source, Path]:
    chosen: dict[Source, Path] = {}
    sets = [
        frozenset(header for name in names for header in follow_includes(ROOT / name, sources[0].command)[1])
        for names in PRECOMPILED_LIKE
    ]
    for number, headers in enumerate(sorted(sets, key=len, reverse=True)):
        users = [source for source in sources if source not in chosen and headers <= source.system_headers]
        if len(users) >= SOURCES_WORTH_PRECOMPILING:
            file = folder / f"system{number}.hpp"
            precompile(headers, users[0].command, file)
            chosen |= dict.fromkeys(users, file)
    return chosen


def check(source: Source, precompiled: Path | None) -> bool:
    preamble = ["-include", str(precompiled)] if precompiled else []
    command = [*source.command, *preamble, "-fsyntax-only", "-fmax-errors=3", str(source.path)]
    done = subprocess.run(command, stderr=subprocess.PIPE, text=True)
    if done.returncode == 0:
        source.mark.touch()
    else:
        sys.stderr.write(f"{source.path.relative_to(ROOT)} does not compile alone:\n{done.stderr}")
    return done.returncode == 0


def main(build: Path, files: list[Path]) -> int:
    commands = joined_sources(build)
    described = (describe(file, commands[file]) for file in files if file in commands)
    sources = [source for source in described if not source.mark.exists()]
    if not sources:
        return 0
    PASSED.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(len(os.sched_getaffinity(0))) as threads:
        precompiled = precompiled_headers(sources, Path(folder))
        passed = list(threads.map(lambda source: check(source, precompiled.get(source)), sources))
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]).resolve(), [Path(name).resolve() for name in sys.argv[2:]]))
