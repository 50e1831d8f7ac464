"""The npm package installs outside the checkout in the two ways that docs/node.md gives."""

import re
import shutil
import subprocess

import pytest

from clients import node
from harness.program import ROOT

pytestmark = pytest.mark.peers

# It is compiled as both ESM and CommonJS.
TYPED_USE = """
import { Hotrow, SoldOut, type Reservation } from "hotrow";
import { TestServer } from "hotrow/testing";

export async function order(shop: Hotrow): Promise<Reservation> {
  await using lease = await shop.lock("report");
  // @ts-expect-error A line of an order over several pools needs its pool.
  await shop.stock.reserve({ id: lease.token, items: [{ key: 7n }] });
  return shop.pool("products").reserve({ id: "a", items: [{ key: 7n }] });
}
export const classes = [Hotrow, SoldOut, TestServer];
"""

SAME_CLASSES = """
import assert from "node:assert/strict";
import { classes as imported } from "./use.mjs";
import { classes as required } from "./use.cjs";
assert.deepEqual(imported.map((type) => type.name), ["Hotrow", "SoldOut", "TestServer"]);
imported.forEach((type, index) => assert.equal(type, required[index]));
"""


def run(folder, *command):
    node.build()
    subprocess.run(command, cwd=folder, stdin=subprocess.DEVNULL, check=True)


def install_from_file(checkout, project):
    client = checkout / "clients/node"
    run(client, "npm", "ci")
    run(client, "npm", "pack")
    (file,) = re.findall(r"hotrow-[\d.]+tgz", (ROOT / "docs/node.md").read_text())
    run(project, "npm", "install", client / file)


def install_from_git(checkout, project):
    git = "git", "-c", "user.name=test", "-c", "user.email=test@example.invalid"
    run(checkout, *git, "init", "--quiet")
    run(checkout, *git, "add", ".")
    run(checkout, *git, "commit", "--quiet", "--message=Test")
    run(checkout, *git, "subtree", "split", "--prefix", "clients/node", "--branch", "node-client")
    run(project, "npm", "install", f"git+file://{checkout}#node-client")


@pytest.mark.parametrize("install", [install_from_file, install_from_git])
def test_it_installs_and_has_the_same_typed_classes_in_esm_and_commonjs(install, tmp_path):
    checkout, project = tmp_path / "checkout", tmp_path / "project"
    shutil.copytree(node.CLIENT, checkout / "clients/node", ignore=shutil.ignore_patterns("node_modules", "dist"))
    project.mkdir()
    (project / "package.json").write_text("{}")
    install(checkout, project)

    for name in ("use.mts", "use.cts"):
        (project / name).write_text(TYPED_USE)
    modules = node.CLIENT / "node_modules"
    options = "--strict", "--module", "node16", "--target", "es2022", "--types", "node", "--typeRoots"
    run(project, modules / ".bin/tsc", *options, modules / "@types", "use.mts", "use.cts")
    run(project, "node", "--input-type=module", "--eval", SAME_CLASSES)
