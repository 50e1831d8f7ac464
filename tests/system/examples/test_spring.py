"""The Spring examples, each built by its own pom.xml outside the checkout, and the starter's tests on Boot 4."""

import os
import re
import shutil
import subprocess
from collections import Counter
from urllib.parse import urlsplit
from xml.etree import ElementTree

import pytest

from clients.driver import build_lock
from devkit.kafka import SMALL_JVM
from devkit.process import Port, Process
from harness import Database, Http, concurrently, eventually, in_background, shared_url
from harness.examples import EXAMPLES
from harness.program import PROGRAM, ROOT

STARTER = ROOT / "clients/java/hotrow-spring-boot-starter"
BOOT_3, BOOT_4 = re.findall(r"<spring-boot(?:-4)?\.version>(.*?)<", (STARTER / "pom.xml").read_text())


def maven(project, *arguments, env=None):
    variables = os.environ | {"HOTROW_PROGRAM": str(PROGRAM)} | (env or {})
    command = ["mvn", "--batch-mode", "--quiet", *arguments]
    subprocess.run(command, cwd=project, env=variables, stdin=subprocess.DEVNULL, check=True)


@pytest.fixture(scope="module")
def starter():
    with build_lock("java"):
        maven(STARTER.parent, "install", "-Dmaven.test.skip")


def copy_project(source, folder, boot):
    project = shutil.copytree(source, folder / source.name, ignore=shutil.ignore_patterns("target", "hotrow-redis"))
    pom = (project / "pom.xml").read_text()
    assert f">{BOOT_3}<" in pom
    (project / "pom.xml").write_text(pom.replace(f">{BOOT_3}<", f">{boot}<"))
    return project


def passed_tests(project):
    """How many tests passed in the project's last build."""
    suites = [ElementTree.parse(report).getroot() for report in project.glob("target/surefire-reports/TEST-*.xml")]
    return sum(int(suite.get("tests")) - int(suite.get("skipped")) for suite in suites)


def data_source(db):
    database = urlsplit(db.url)
    return {
        "SPRING_DATASOURCE_URL": f"jdbc:mariadb://{database.hostname}:{database.port}{database.path}",
        "SPRING_DATASOURCE_USERNAME": database.username,
        "SPRING_DATASOURCE_PASSWORD": database.password or "",
    }


def test_the_first_example_is_the_whole_project_in_under_40_lines():
    section = (ROOT / "docs/spring.md").read_text().split("\n## ")[1]
    code = "".join(re.findall(r"```\w+\n(.*?)```", section, re.DOTALL))
    shown = [line.strip() for line in code.splitlines() if line]
    project = EXAMPLES / "spring-minimal"
    # Any new project has the main class, and the POM up to the blank line among its dependencies.
    own = (project / "pom.xml").read_text().split("\n\n")[-1].splitlines()[:-2]
    for file in [project / "hotrow.toml", *project.glob("src/**/*.*")]:
        if file.name != "Shop.java":
            own += [line for line in file.read_text().splitlines() if not line.startswith(("package ", "import "))]
    assert Counter(shown) == Counter(line.strip() for line in own if line)
    assert len(shown) < 40


@pytest.mark.peers
@pytest.mark.timeout(600)
@pytest.mark.parametrize("boot", [BOOT_3, BOOT_4])
def test_the_first_example_passes_its_test(starter, tmp_path, boot):
    project = copy_project(EXAMPLES / "spring-minimal", tmp_path, boot)
    maven(project, "test")
    assert passed_tests(project) == 1


@pytest.mark.peers
@pytest.mark.timeout(600)
def test_the_starter_built_for_boot_3_passes_its_tests_on_boot_4(starter, tmp_path):
    project = copy_project(STARTER, tmp_path, BOOT_4)
    shutil.rmtree(project / "src/main")
    shutil.copytree(STARTER / "target/classes", project / "target/classes")
    shutil.copy(STARTER.parent / "pom.xml", tmp_path)
    maven(project, "test", "-Dcompile-only=")
    assert passed_tests(project) > 30
    assert f"spring-boot-{BOOT_4}.jar" in next(project.glob("target/surefire-reports/TEST-*.xml")).read_text()


def start_shop(project, db, hotrow_url, resources):
    port = Port()
    env = {"SERVER_ADDRESS": "127.0.0.1", "SERVER_PORT": str(port.number), "HOTROW_URLS": hotrow_url, **data_source(db)}
    java = ["java", *SMALL_JVM, "-XX:TieredStopAtLevel=1", "-jar", project / "target/shop.jar"]
    process = Process(java, project / "shop.log", env)
    resources.callback(port.close)
    resources.callback(lambda: print(process.log[-20_000:]))
    resources.callback(process.stop)
    process.wait_for_log("Started Shop", timeout=240)
    return Http(f"http://127.0.0.1:{port.number}")


def put_cart(shop, path, product):
    cart = {"user": "u5", "products": {str(product): 1}}
    return shop.request("PUT", path, cart, {"Content-Type": "application/json"})


def stock_of(db, product):
    return db.value("SELECT stock FROM product WHERE id = ?", product)


def a_rush_through_both_checkouts_sells_each_unit_once(shop, db):
    paths = [f"{'' if number % 5 else '/locking'}/purchases/rush-{number}" for number in range(200)]
    answers = concurrently(lambda path: put_cart(shop, path, 8), paths)
    assert Counter(answer.status for answer in answers) == {200: 50, 409: 150}
    assert (stock_of(db, 8), db.value("SELECT SUM(quantity) FROM order_line WHERE product_id = 8")) == (0, 50)
    eventually(lambda: set(db.column("SELECT state FROM hotrow_reservation")) == {"confirmed"})
    assert put_cart(shop, "/purchases/nothing", 9).json["code"] == "unknown_key"


def many_clicks_are_one_order(shop, db):
    for path in ("/orders/placed", "/purchases/bought"):
        before = stock_of(db, 7)
        answers = concurrently(lambda same: put_cart(shop, same, 7), [path] * 8)
        assert {answer.status for answer in answers} == {200}
        assert stock_of(db, 7) == before - 1


def an_order_goes_through_every_route(shop, db):
    before = stock_of(db, 7)
    steps = {"edits/1?product=7&quantity=3": -2, "payments/1": -2, "returns/r1?product=7&quantity=1": -1, "refund": 1}
    for step, gained in steps.items():
        assert (shop.request("PUT", f"/orders/placed/{step}").status, stock_of(db, 7)) == (200, before + gained)
    assert shop.get("/users/u5/orders").ok()[0] == {"id": "placed", "state": "released"}
    assert shop.request("PUT", "/products/7/stocktakes/count-1?count=4").status == 200
    assert stock_of(db, 7) == 4


def a_lost_answer_is_asked_for_again(shop, db, link):
    before = stock_of(db, 7)
    lost = link.drop_reply(b"/v1/stock/reserve")
    assert put_cart(shop, "/purchases/lost", 7).status == 200
    lost.wait()
    assert stock_of(db, 7) == before - 1


def a_rename_writes_no_stale_count_back(shop, db):
    sale = db.transaction()
    sale.execute("UPDATE product SET stock = 5 WHERE id = 8")
    rename = in_background(lambda: shop.request("PUT", "/products/8?name=Encore"))
    waiting = f"SELECT 1 FROM {db.processlist} WHERE db = DATABASE() AND info LIKE 'update product%'"
    eventually(lambda: db.query(waiting))
    sale.commit()
    assert rename.result().status == 200
    assert shop.get("/products/8").ok() == {"name": "Encore", "stock": 5}


class Front:
    """What Proxy needs of a store."""

    config_for = str

    def __init__(self, url):
        self.url = url


@pytest.mark.peers
@pytest.mark.databases("mysql")
@pytest.mark.timeout(900)
def test_the_shop(starter, hotrow, db, proxy, resources, tmp_path):
    """One test, since building and starting the shop takes longer than all of its steps."""
    project = copy_project(EXAMPLES / "spring", tmp_path, BOOT_3)
    with Database.fresh(shared_url("mysql")) as test_db:
        maven(project, "package", env=data_source(test_db))
    assert passed_tests(project) == 6

    for script in ("src/main/resources/schema.sql", "src/test/resources/sample.sql"):
        for statement in (project / script).read_text().split(";\n")[:-1]:
            db.execute(statement)
    instance = hotrow.serve((project / "hotrow.toml").read_text(), env={"DATABASE_URL": db.url})
    link = proxy(Front(instance.url))
    shop = start_shop(project, db, link.url, resources)
    a_rush_through_both_checkouts_sells_each_unit_once(shop, db)
    many_clicks_are_one_order(shop, db)
    an_order_goes_through_every_route(shop, db)
    a_lost_answer_is_asked_for_again(shop, db, link)
    a_rename_writes_no_stale_count_back(shop, db)
