"""The Python client's drivers, which run in the client's own virtual environment."""

import subprocess

from harness.program import ROOT

CLIENT = ROOT / "clients/python"


def interpreter():
    subprocess.run([CLIENT / "environment"], check=True)  # It takes a lock of its own.
    return ROOT / "build/python/bin/python"


def command(variant="blocking"):
    return [interpreter(), CLIENT / "tests/driver.py", variant]
