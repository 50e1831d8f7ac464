"""Builds the Node client, and gives the command of its driver."""

import functools
import subprocess

from harness.program import ROOT

CLIENT = ROOT / "clients/node"


@functools.cache
def build():
    """The build script takes its own lock, which the client's other scripts share."""
    subprocess.run([CLIENT / "build"], stdin=subprocess.DEVNULL, check=True)


def command():
    build()
    return ["node", CLIENT / "tests/driver.mjs"]
