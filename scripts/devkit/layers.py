"""Usage: layers.py FILE...

Checks that these files include only what their layer may. Run it from the project's root. Tests, benchmarks and
examples are in no layer, and may include anything.
"""

import posixpath
import re
import sys
from collections.abc import Iterator
from pathlib import Path

API = "include/hotrow"
CLIENT_API = "include/hotrow/client.hpp"  # a layer of its own, since it is above the features
UMBRELLA = "include/hotrow/hotrow.hpp"
OTHER_FEATURE = "src/*"  # every folder of src that has no row

BASE = {API, "src/base"}
STORES = BASE | {"src/config", "src/net", "src/redis", "src/sql", "src/commit"}
FEATURE = STORES | {"src/feature"}
APP = BASE | {CLIENT_API}
# Pure functions that write an answer as JSON. Events and the routes share them.
WIRE_FORMATS = {"src/event/event.hpp", "src/job/json.hpp", "src/stock/json.hpp", "src/workflow/step.hpp"}

# Each layer, with the layers and the single files that it may include besides its own.
LAYERS: dict[str, set[str]] = {
    API: set(),
    "src/base": {API},
    "src/net": BASE,
    "src/config": BASE | {"src/net"},
    "src/redis": BASE | {"src/net"},
    "src/sql": BASE,
    "src/commit": BASE | {"src/sql"},
    "src/feature": STORES,
    OTHER_FEATURE: FEATURE,
    "src/stock": FEATURE | {"src/event", "src/room/ticket.hpp"},
    "src/workflow": FEATURE | {"src/event", "src/stock"},
    "src/kafka": FEATURE | {"src/event", "src/stock", "src/workflow/feature.hpp"},
    "src/counter": FEATURE | {"src/search"},
    CLIENT_API: {API},
    UMBRELLA: {API, CLIENT_API},
    "src/client": {API, CLIENT_API, "src"},
    "app/chart": set(),
    "app/http": APP | WIRE_FORMATS,
    "app/monitor": APP | {"app/http"},
    "app/dashboard": APP | WIRE_FORMATS | {"app/chart", "app/http", "app/monitor"},
    # The race's rivals talk to the stores themselves.
    "app/race": APP | STORES | {"app/chart", "src/kafka/handle.hpp"},
    # `init` and `demo` work on a database before there is a config to open a client with.
    "app/cli": APP | {"app", "src/config", "src/sql", "src/counter/binding.hpp", "src/stock/binding.hpp",
                      "src/lock/grant.hpp"},
}

INCLUDE = re.compile(r'\s*#\s*include\s*(?:"([^"]+)"|<(hotrow/[^>]+)>)')


def layer_of(path: str) -> str:
    return path if path in LAYERS else "/".join(path.split("/")[:2])


def path_of(included: str, source: str) -> str:
    """Where the compiler finds a header, from the project's root."""
    if included.startswith(".") or "/" not in included:
        return posixpath.normpath(posixpath.join(posixpath.dirname(source), included))
    top = included.split("/")[0]
    folder = "include" if top == "hotrow" else "" if top in ("app", "bench", "tests") else "src"
    return posixpath.normpath(posixpath.join(folder, included))


def problems_in(source: str, text: str) -> Iterator[str]:
    if source.split("/")[0] not in ("app", "include", "src"):
        return
    layer = layer_of(source)
    allowed = LAYERS.get(layer, LAYERS[OTHER_FEATURE] if layer.startswith("src/") else APP) | {layer}
    for number, line in enumerate(text.splitlines(), start=1):
        if match := INCLUDE.match(line):
            header = path_of(match[1] or match[2], source)
            if allowed.isdisjoint({header, layer_of(header), header.split("/")[0]}):
                yield f"{source}:{number}: {layer} may not include {header}; see LAYERS in scripts/devkit/layers.py"


def main(files: list[str]) -> int:
    problems = [problem for file in files for problem in problems_in(file, Path(file).read_text(encoding="utf-8"))]
    for problem in problems:
        print(problem)
    return 1 if problems else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
