"""Builds the Node client, and gives the command of its driver."""

import functools
import subprocess
from pathlib import Path

from harness.program import ROOT

CLIENT = ROOT / "clients/node"


@functools.cache
def programs():
    """The folder of `node` and `npm`. The build script takes its own lock, which the client's other scripts share."""
    return Path(subprocess.check_output([CLIENT / "build"], stdin=subprocess.DEVNULL, text=True).strip())


def command():
    return [programs() / "node", CLIENT / "tests/driver.mjs"]
