"""The package installs outside the checkout, from its file and from a local git URL."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

CLIENT = Path(__file__).parents[1]
USES_IT = """
import importlib.metadata, pathlib, sys
sys.path.insert(0, sys.argv[1])
import hotrow

assert (pathlib.Path(sys.argv[1]) / "hotrow/py.typed").samefile(pathlib.Path(hotrow.__file__).with_name("py.typed"))
assert [point.group for point in importlib.metadata.distribution("hotrow").entry_points] == ["pytest11"]
with hotrow.Hotrow(sys.argv[2]) as shop:
    shop.pool("products").reserve("installed", {6: 1})
"""


def run(*command, cwd):
    subprocess.run(command, cwd=cwd, check=True)


def wheel(folder):
    run(sys.executable, "-m", "build", "--no-isolation", "--outdir", folder, CLIENT, cwd=folder)
    return next(folder.glob("hotrow-*.whl"))


def git_url(folder):
    shutil.copytree(CLIENT, folder / "clients/python", ignore=shutil.ignore_patterns("__pycache__"))
    run("git", "init", "--quiet", cwd=folder)
    run("git", "add", ".", cwd=folder)
    run("git", "-c", "user.name=test", "-c", "user.email=test@localhost", "commit", "-qm", "Copy", cwd=folder)
    return f"git+{folder.as_uri()}#subdirectory=clients/python"


@pytest.mark.parametrize("source", [wheel, git_url])
def test_it_installs_and_places_an_order(source, tmp_path, hotrow, hotrow_server):
    target, offline = tmp_path / "installed", ["--no-index", "--no-deps", "--no-build-isolation"]
    run(sys.executable, "-m", "pip", "install", *offline, "--target", target, source(tmp_path), cwd=tmp_path)
    run(sys.executable, "-c", USES_IT, target, hotrow_server.url, cwd=tmp_path)
    assert hotrow.pool("products").reservation("installed").state == "confirmed"
