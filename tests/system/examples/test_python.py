"""examples/python passes its own tests, which use the client's pytest fixtures."""

import os
import subprocess

from clients.python import interpreter
from harness.examples import EXAMPLES
from harness.program import PROGRAM


def test_the_examples_pass_their_tests(tmp_path):
    options = ["-p", "no:cacheprovider", "--basetemp", tmp_path / "run"]
    env = os.environ | {"HOTROW_PROGRAM": str(PROGRAM)}
    subprocess.run([interpreter(), "-m", "pytest", *options], cwd=EXAMPLES / "python", env=env, check=True)
