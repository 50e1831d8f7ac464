"""examples/node, in a project of its own that has the client and the SQL drivers."""

import json
import os
import shutil
import subprocess

import pytest

from clients import node
from clients.driver import address_of
from clients.front import Front
from harness.examples import API_KEY, EXAMPLES, create_shop, serve_shop, stock_of
from harness.program import PROGRAM
from harness.shop import Pool

on_sqlite = pytest.mark.databases("sqlite")

USE_SHOP = """
import { Hotrow } from "hotrow";
import * as example from "./shop.mjs";
const shop = new Hotrow({ urls: process.env.HOTROW_URL, apiKey: process.env.HOTROW_API_KEY });
const { kind, name, ...login } = JSON.parse(process.env.LOGIN);
if (kind === "mysql") {
  const db = await (await import("mysql2/promise")).createConnection({ ...login, database: name });
  await example.rename(shop, db, "7", "Renamed");
  await db.end();
} else {
  const pool = new (await import("pg")).Pool({ ...login, database: name, allowExitOnIdle: true });
  const db = await pool.connect();
  await example.checkout(shop, db, "kept", 7n);
  await example.checkout(shop, db, "returned", 7n);
  await shop.pool("products").refund("returned");
  const stop = new AbortController();
  const marking = example.markRefunds(shop, db, stop.signal);
  while ((await pool.query("SELECT 1 FROM orders WHERE status = 'refunded'")).rowCount === 0);
  stop.abort();
  await marking;
  db.release();
}
"""


@pytest.fixture
def run_node(tmp_path):
    """run_node(*arguments, **variables) runs Node in a copy of examples/node."""
    node.build()
    shutil.copytree(EXAMPLES / "shop", tmp_path / "shop")
    project = shutil.copytree(EXAMPLES / "node", tmp_path / "node", ignore=shutil.ignore_patterns("node_modules"))
    (project / "node_modules").mkdir()
    (project / "node_modules/hotrow").symlink_to(node.CLIENT)
    for driver in ("pg", "mysql2"):
        (project / "node_modules" / driver).symlink_to(node.CLIENT / "tests/node_modules" / driver)

    def run(*arguments, **variables):
        env = os.environ | {"HOTROW_API_KEY": API_KEY} | variables
        command = ["node", *arguments]
        return subprocess.run(command, cwd=project, env=env, stdout=subprocess.PIPE, text=True, timeout=60)

    return run


@on_sqlite
def test_a_buyer_takes_stock_once_and_an_order_that_it_gives_up_takes_nothing(run_node, hotrow, db, resources):
    shop = serve_shop(hotrow, db)
    front = resources.enter_context(Front(shop))

    def buy(id, quantity, *faults):
        """What the program prints, and the routes that it called."""
        front.fail_with(*faults)
        done = run_node("buy.mjs", id, "7", str(quantity), HOTROW_URL=front.url)
        assert (done.returncode == 0) == (done.stdout == "confirmed\n")
        return done.stdout.strip(), [post.path.rpartition("/")[2] for post in front.posts]

    assert buy("a", 1, "overloaded") == ("confirmed", ["reserve"] * 2)
    assert buy("b", 2, "done_but_unknown", "done_but_cut", "done_but_bad_gateway")[0] == "confirmed"
    assert buy("c", 98) == ("sold_out", ["reserve"])
    assert buy("a", 5, "done_but_cut") == ("id_reused", ["reserve"] * 2)
    assert stock_of(db, 7) == 97

    faults = "done_but_unknown", "redirected", "done_but_cut"
    assert buy("d", 1, *faults) == ("given_up", ["reserve"] * 2 + ["release"] * 2)
    assert stock_of(db, 7) == 97

    assert buy("e", 98, "held_up") == ("given_up", ["reserve", "reserve", "release"])
    Pool(shop).restock({7: 1}).ok()
    front.late.pop()().problem(409, "wrong_state")
    assert stock_of(db, 7) == 98

    assert buy("f", 99, "held_up", "passed_on", "redirected")[0] == "outcome_unknown"

    assert run_node("first.mjs", HOTROW_URL=shop.url).stdout == "held\nconfirmed\n"
    assert stock_of(db, 7) == 96


@pytest.mark.databases("mysql", "postgres")
def test_the_shop_works_on_its_own_connection(run_node, hotrow, db):
    shop = serve_shop(hotrow, db)
    login = json.dumps(address_of(db))
    run_node("--input-type=module", "--eval", USE_SHOP, HOTROW_URL=shop.url, LOGIN=login).check_returncode()
    if db.kind == "mysql":
        assert db.value("SELECT name FROM product WHERE id = 7") == "Renamed"
        assert db.value("SELECT COUNT(*) FROM hotrow_fence") == 1
    else:
        orders = db.query("SELECT id, status FROM orders WHERE product_id = 7 ORDER BY id")
        assert (orders, stock_of(db, 7)) == ([("kept", "placed"), ("returned", "refunded")], 99)


@on_sqlite
def test_the_example_of_a_test_passes(run_node, db):
    create_shop(db)
    done = run_node("--test", "--test-reporter=tap", DATABASE_URL=db.url, HOTROW_PROGRAM=str(PROGRAM))
    assert done.returncode == 0 and "# pass 1\n" in done.stdout, done.stdout
    assert stock_of(db, 7) == 100
