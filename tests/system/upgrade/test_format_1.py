"""The upgrade of what a hotrow of format 1 left for pools, workflows and jobs. format1/make says what that is."""

import itertools
import signal
from pathlib import Path

import pytest
from devkit.kafka import MockKafka
from harness import Connection, concurrently, eventually
from harness.dump import run_script
from harness.shop import PRODUCTS, Pool, create_products
from harness.topics import Topic, kafka_config

FORMAT_1 = Path(__file__).with_name("format1")
CENTURY = 36_500 * 86_400_000


@pytest.fixture
def topic(resources):
    broker = resources.enter_context(MockKafka())
    topic = Topic(broker, partitions=1)
    resources.callback(topic.close)
    topic.config = kafka_config(broker.url)
    return topic


@pytest.fixture
def config(db, topic):
    """The config of format 1, whose data the database now has."""
    run_script(db, (FORMAT_1 / f"{db.kind}.sql").read_text())
    db.execute("UPDATE hotrow_relay SET topic = ?", topic.name)
    return db.config + topic.config + (FORMAT_1 / "hotrow.toml").read_text().replace("stock-events", topic.name)


def assert_products_are_whole(instance, db, topic):
    products = Pool(instance)
    eventually(lambda: db.query("SELECT stock, held FROM product") == [(14, 3)])  # the claim and the expiry
    again = products.reserve({1: 3}, id="82", user="buyer of 82", hold_ms=CENTURY, data={"note": "토지"}).ok()
    assert (again["state"], again["replayed"]) == ("held", True)
    products.reserve({1: 2}, user="buyer of 81").problem(409, "limit_reached")
    payment = {"key": 81, "action": "pay", "id": "click", "actor": "kim"}
    assert instance.post("/v1/workflows/orders/apply", payment).ok()["replayed"]
    instance.post("/v1/workflows/orders/apply", {"key": 82, "action": "pay"}).ok()
    products.release("81").ok()
    assert db.query("SELECT stock, held FROM product") == [(15, 0)]
    assert [record.place[0] for record in topic.first_deliveries(9)] == list(range(1, 10))


def assert_coupons_are_whole(instance, db):
    coupons = Pool(instance, "coupons")
    for user in 7, 8:  # each has a row from before hotrow, and a reservation of format 1
        coupons.reserve({1: 1}, user=user).problem(409, "limit_reached")
    coupons.confirm("held").ok()
    for id in "issued", "held":
        coupons.release(id).ok()
    assert (db.column("SELECT id FROM coupon_issue ORDER BY id"), coupons.available(1)) == ([1, 2], 8)
    coupons.reserve({1: 1}, user=8).ok()


def assert_whole(instance, db, topic):
    assert db.column("SELECT version FROM hotrow_schema ORDER BY version") == [1, 2]
    assert_products_are_whole(instance, db, topic)
    assert_coupons_are_whole(instance, db)
    (job,) = instance.get("/v1/jobs").ok()["jobs"]
    assert (job["paused"], job["last_run"]["state"]) == (True, "succeeded")
    instance.post("/v1/jobs/report/run").ok()
    eventually(lambda: db.value("SELECT runs FROM report") == 2)


def test_instances_that_start_together_upgrade_it_once(hotrow, db, config, topic):
    checked = hotrow.run("check", config=config)
    assert checked.returncode == 0 and "will be upgraded" in checked.stdout
    instances = concurrently(lambda _: hotrow.serve(config), range(2))
    assert "".join(instance.log for instance in instances).count("to format 2, statement 1 of") == 1
    assert_whole(instances[0], db, topic)


def test_an_upgrade_that_is_killed_after_each_statement_goes_on(hotrow, db, config, topic):
    for statements in itertools.count(1):
        crash = {"HOTROW_CRASH_AT": f"migration.after_statement:{statements}"}
        killed = hotrow.run("migrate", config=config, env=crash)
        if killed.returncode != -signal.SIGKILL:
            break
    assert killed.returncode == 0 and statements > 5
    assert_whole(hotrow.serve(config), db, topic)


def test_its_reservations_can_be_listed_changed_and_claimed(hotrow, db, config):
    """The index is filled in slices, and the first start is killed after one of them."""
    body = '{"items":[{"key":1,"quantity":1}],"user":"regular"}'
    db.insert("hotrow_reservation", [(f"old-{n}", "products", "released", n, body) for n in range(2500)])
    killed = hotrow.run("serve", config=config, env={"HOTROW_CRASH_AT": "migration.after_listing:1"})
    assert killed.returncode == -signal.SIGKILL
    assert 0 < db.value("SELECT COUNT(*) FROM hotrow_listing") < 2500
    shop = hotrow.serve(config)
    products = Pool(shop)

    def listed(**query):
        return shop.get("/v1/stock/products/reservations", **query).ok()["reservations"]

    assert db.value("SELECT COUNT(*) FROM hotrow_listing WHERE list = 'regular'") == 2500
    assert [old["id"] for old in listed(user="regular", limit=2)] == ["old-2499", "old-2498"]
    (sale,) = listed(user="buyer of 81")
    assert (sale["created_at"], sale["released_at"], sale["changes"]) == (None, None, [])
    eventually(lambda: db.query("SELECT stock, held FROM product") == [(14, 3)])
    assert [hold["id"] for hold in listed(state="held", key=1)] == ["82"]

    refund = products.release("81", change="refund", items=[{"key": 1}]).ok()
    assert (refund["items"][0]["quantity"], refund["confirmed_at"]) == (3, sale["confirmed_at"])
    assert listed(user="buyer of 81") == [refund]
    products.release("82").ok()
    assert listed(state="held") == []
    db.execute("UPDATE hotrow_reservation SET state = 'claimed' WHERE pool = 'coupons' AND state = 'held'")
    eventually(lambda: db.value("SELECT state FROM hotrow_reservation WHERE id = 'held'") == "confirmed")


def test_the_printed_script_upgrades_it(hotrow, db, config, topic):
    config = config.replace("[kafka]", "migrate = false\n[kafka]")
    assert "hotrow migrate" in hotrow.run("serve", config=config).stderr
    script = hotrow.run("migrate", "--print", config=config).stdout
    for _ in range(1 if db.kind == "sqlite" else 2):  # SQLite's SQL cannot ask whether a column exists
        run_script(db, script)
    assert_whole(hotrow.serve(config), db, topic)


def test_the_printed_script_creates_the_tables(hotrow, db):
    create_products(db, {1: 10})
    config = db.config + "migrate = false\n" + PRODUCTS
    run_script(db, hotrow.run("migrate", "--print", config=config).stdout)
    Pool(hotrow.serve(config)).reserve({1: 1}).ok()
    assert db.column("SELECT version FROM hotrow_schema") == [2]


def test_what_format_1_asks_before_each_write_fails(hotrow, db, config):
    """It answers such a failure with 503. The statements that the manual gives users go on working."""
    assert hotrow.run("migrate", config=config).returncode == 0
    for statement in "SELECT last_id FROM hotrow_source WHERE source = ''", "SELECT requested FROM hotrow_job":
        with pytest.raises(Connection.Error, match="column"):
            db.query(statement)
    claim = "UPDATE hotrow_reservation SET state = 'claimed' WHERE pool = ? AND id = ? AND state = 'held'"
    assert db.execute(claim, "products", "82") == 1


@pytest.mark.databases("sqlite")
def test_a_pool_that_is_renamed_in_the_same_deploy_is_refused(hotrow, db, config):
    renamed = config.replace("stock.coupons", "stock.vouchers")
    for command in "check", "serve":
        refused = hotrow.run(command, config=renamed)
        assert "hotrow rename stock.coupons stock.vouchers" in refused.stdout + refused.stderr
    assert db.column("SELECT version FROM hotrow_schema") == [1]
    assert hotrow.run("rename", "stock.coupons", "stock.vouchers", config=renamed).returncode == 0
    assert Pool(hotrow.serve(renamed), "vouchers").state("held") == "held"
