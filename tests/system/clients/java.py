"""The Java client's driver."""

import subprocess

from clients.driver import build_lock
from harness.program import ROOT

QUICK_START = ["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"]


def command():
    with build_lock("java"):
        classpath = subprocess.check_output([ROOT / "clients/java/classpath"], text=True).strip()
    return ["java", *QUICK_START, "-enableassertions", "-classpath", classpath, "io.hotrow.ScenarioDriver"]
