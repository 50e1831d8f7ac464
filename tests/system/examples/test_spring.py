"""examples/spring, built by its own pom.xml, on MariaDB."""

import shutil
import subprocess
from collections import Counter
from urllib.parse import urlsplit

import pytest

from devkit.kafka import SMALL_JVM
from devkit.process import Port, Process
from harness import Http, concurrently, eventually, in_background
from harness.examples import API_KEY, EXAMPLES, serve_shop, stock_of
from harness.shop import Pool

pytestmark = [pytest.mark.peers, pytest.mark.databases("mysql")]


def start_spring(folder, db, hotrow_url, resources):
    project = shutil.copytree(EXAMPLES / "spring", folder / "spring")
    subprocess.run(["mvn", "--batch-mode", "--quiet", "package"], cwd=project, stdin=subprocess.DEVNULL, check=True)
    port, database = Port(), urlsplit(db.url)
    env = {
        "SERVER_ADDRESS": "127.0.0.1",
        "SERVER_PORT": str(port.number),
        "SPRING_DATASOURCE_URL": f"jdbc:mariadb://{database.hostname}:{database.port}{database.path}",
        "SPRING_DATASOURCE_USERNAME": database.username,
        "SPRING_DATASOURCE_PASSWORD": database.password,
        "HOTROW_URL": hotrow_url,
        "HOTROW_API_KEY": API_KEY,
    }
    java = ["java", *SMALL_JVM, "-XX:TieredStopAtLevel=1", "-jar", project / "target/shop.jar"]
    process = Process(java, folder / "spring.log", env)
    resources.callback(port.close)
    resources.callback(lambda: print(process.log[-20_000:]))
    resources.callback(process.stop)
    process.wait_for_log("Started Shop", timeout=240)
    return Http(f"http://127.0.0.1:{port.number}")


def order(spring, number, product, path="/orders"):
    return spring.request("PUT", f"{path}/{number}?product={product}")


def orders_of(db, product):
    return db.value("SELECT COUNT(*) FROM orders WHERE product_id = ?", product)


def a_rush_through_both_checkouts_sells_each_unit_once(spring, db):
    answers = concurrently(lambda n: order(spring, 1000 + n, 7, "/orders" if n % 5 else "/locking/orders"), range(400))
    assert Counter(answer.code for answer in answers) == {"ok": 100, "sold_out": 300}
    assert (stock_of(db, 7), orders_of(db, 7)) == (0, 100)
    eventually(lambda: set(db.column("SELECT state FROM hotrow_reservation")) == {"confirmed"})
    order(spring, 1, 9).problem(404, "unknown_key")


def many_clicks_are_one_order(spring, db):
    before = stock_of(db, 8), orders_of(db, 8)
    assert {answer.ok()["id"] for answer in concurrently(lambda _: order(spring, 2, 8), range(8))} == {"order-2"}
    assert (stock_of(db, 8), orders_of(db, 8)) == (before[0] - 1, before[1] + 1)


def a_transaction_that_fails_leaves_the_hold_open(spring, db, pool):
    db.execute("ALTER TABLE orders ADD CONSTRAINT not_yet CHECK (id <> 'order-3')")
    assert order(spring, 3, 8).status == 500
    assert pool.state("order-3") == "held"
    db.execute("ALTER TABLE orders DROP CONSTRAINT not_yet")
    order(spring, 3, 8).ok()
    assert pool.state("order-3") == "confirmed"


def a_lost_answer_is_asked_for_again(spring, db, link):
    before = stock_of(db, 8)
    lost = link.drop_reply(b"order-4")
    order(spring, 4, 8).ok()
    lost.wait()
    assert stock_of(db, 8) == before - 1


def a_rename_writes_no_stale_count_back(spring, db):
    sale = db.transaction()
    sale.execute("UPDATE product SET stock_quantity = 5, view_count = 9 WHERE id = 8")
    rename = in_background(lambda: spring.request("PUT", "/products/8?name=Encore"))
    waiting = f"SELECT 1 FROM {db.processlist} WHERE db = DATABASE() AND info LIKE 'update product%'"
    eventually(lambda: db.query(waiting))
    sale.commit()
    assert rename.result().status == 200
    assert spring.get("/products/8").ok() == {"name": "Encore", "stockQuantity": 5, "viewCount": 9}


class Front:
    """What Proxy needs of a store."""

    config_for = str

    def __init__(self, url):
        self.url = url


@pytest.mark.timeout(900)
def test_the_shop(hotrow, db, proxy, resources, tmp_path):
    """One test, since building and starting the shop takes longer than all of its steps."""
    instance = serve_shop(hotrow, db)
    link = proxy(Front(instance.url))
    spring = start_spring(tmp_path, db, link.url, resources)
    a_rush_through_both_checkouts_sells_each_unit_once(spring, db)
    many_clicks_are_one_order(spring, db)
    a_transaction_that_fails_leaves_the_hold_open(spring, db, Pool(instance))
    a_lost_answer_is_asked_for_again(spring, db, link)
    a_rename_writes_no_stale_count_back(spring, db)
