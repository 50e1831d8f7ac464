"""The Java client installs outside the checkout as its page says, and examples/java passes its tests on it."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

from harness.examples import EXAMPLES
from harness.program import ROOT

pytestmark = pytest.mark.peers

MODULES = ["hotrow-client", "hotrow-junit"]
INSTALL_FILE = "org.apache.maven.plugins:maven-install-plugin:3.1.4:install-file"


def repository_without_hotrow(folder):
    """A local Maven repository that shares the user's downloads, but no earlier build of the client."""
    shared = Path.home() / ".m2/repository"
    (folder / "io").mkdir(parents=True)
    for path in [*shared.glob("*"), *shared.glob("io/*")]:
        if path.name not in ("io", "hotrow"):
            (folder / path.relative_to(shared)).symlink_to(path)
    return folder


def maven(repository, project, *arguments, **env):
    command = ["mvn", "--batch-mode", "--quiet", f"-Dmaven.repo.local={repository}", *arguments]
    subprocess.run(command, cwd=project, env=os.environ | env, stdin=subprocess.DEVNULL, check=True)


def test_the_example_runs_on_a_client_from_git_and_from_files(tmp_path):
    subprocess.run(["git", "clone", "--quiet", "--depth=1", ROOT.as_uri(), tmp_path / "clone"], check=True)
    source = tmp_path / "clone/clients/java"
    example = shutil.copytree(EXAMPLES / "java", tmp_path / "example", ignore=shutil.ignore_patterns("target"))

    from_git = repository_without_hotrow(tmp_path / "from-git")
    maven(from_git, source, "install", "-DskipTests", "--also-make", f"--projects={','.join(MODULES)}")
    maven(from_git, example, "test-compile")

    from_files = repository_without_hotrow(tmp_path / "from-files")
    maven(from_files, source, "--non-recursive", "install")
    for module in MODULES:
        (jar,) = (source / module / "target").glob("*.jar")
        maven(from_files, tmp_path, INSTALL_FILE, f"-Dfile={jar}")
    shutil.rmtree(tmp_path / "clone")
    program = os.path.abspath(os.environ["HOTROW_PROGRAM"])
    maven(from_files, example, "test", HOTROW_PROGRAM=program, REDIS_URL=os.environ["HOTROW_TEST_REDIS"])
    assert "Tests run: 3, Failures: 0" in (example / "target/surefire-reports/example.ShopTest.txt").read_text()
