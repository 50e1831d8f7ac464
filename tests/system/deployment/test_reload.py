"""SIGHUP, and a start while a store is down."""

import contextlib
import ssl
import threading
import uuid
from concurrent.futures import ThreadPoolExecutor

import pytest

from devkit.process import Port
from harness import Certificate, Http, NoAnswer, eventually, in_background
from harness.shop import HOUR_MS, PRODUCTS, Pool, create_products, stock_levels

VIEWS = '[counters.views]\ntable = "post"\nkey = "id"\ncolumn = "views"\n'
GIFTS = '[stock.gifts]\ntable = "gift"\nkey = "id"\nremaining = "stock"\n'
PLENTY = 1_000_000


def create_shop(db):
    create_products(db, {1: PLENTY})
    db.execute("CREATE TABLE gift (id BIGINT PRIMARY KEY, stock INT)")
    db.execute("CREATE TABLE post (id BIGINT PRIMARY KEY, views INT)")
    db.insert("gift", [(1, 5)])
    db.insert("post", [(1, 0)])


def view(instance):
    return instance.post("/v1/counters/views/add", {"key": 1})


def lock(instance, name="a", **fields):
    return instance.post("/v1/locks/acquire", {"name": name, **fields})


@contextlib.contextmanager
def load(*calls):
    """Repeats each call on three threads, and gives the list of their answers."""
    answers, stop = [], threading.Event()

    def repeat(call):
        while not stop.is_set():
            answers.append(call())

    with ThreadPoolExecutor(3 * len(calls)) as threads:
        running = [threads.submit(repeat, call) for call in calls * 3]
        try:
            yield answers
        finally:
            stop.set()
    for thread in running:
        thread.result()
    assert [answer.text for answer in answers if answer.status != 200] == []


def wait_for_more(answers):
    count = len(answers)
    eventually(lambda: len(answers) > count + 30)


@pytest.mark.databases("mysql", "postgres")
def test_no_order_fails_through_a_new_pool_a_new_key_a_new_certificate_and_a_loss_of_redis(
    hotrow, db, private_redis, tmp_path
):
    def config(*keys, more=""):
        server = '[server]\ntls = { certificate = "site.pem", key = "site.key" }\n'
        server += "".join(f'[server.keys.{key}]\nkey = "{key}"\nrole = "write"\n' for key in keys)
        return server + db.config + private_redis.config + VIEWS + PRODUCTS + "gate = true\n" + more

    create_shop(db)
    trusted = ssl.create_default_context(cafile=Certificate(tmp_path / "site.pem").path)
    shops = [hotrow.serve(config("old")) for _ in range(2)]
    for shop in shops:
        shop.tls, shop.headers = trusted, {"Authorization": "Bearer old"}

    def reload_all(text):
        for shop in shops:
            assert shop.reload(text) is None
            wait_for_more(answers)

    with load(*(lambda shop=shop: Pool(shop).reserve({1: 1}) for shop in shops)) as answers:
        reload_all(config("old", "new", more=GIFTS))
        for shop in shops:
            shop.headers = {"Authorization": "Bearer new"}
            Pool(shop, "gifts").reserve({1: 1}).ok()
        wait_for_more(answers)
        renewed = Certificate(tmp_path / "site.pem").path
        trusted.load_verify_locations(renewed)
        reload_all(config("new", more="retain = '30d'\n"))
        private_redis.server.stop()
        wait_for_more(answers)
        reload_all(config("new", more=GIFTS))

    assert stock_levels(db) == {1: PLENTY - len(answers)}
    for shop in shops:
        newcomer = Http(shop.url)
        newcomer.tls = ssl.create_default_context(cafile=renewed)
        assert newcomer.get("/readyz").ok() == {"status": "ok", "database": "up", "redis": "down"}
        newcomer.request("GET", "/v1/info", headers={"Authorization": "Bearer old"}).problem(401, "unauthorized")
        newcomer.close()


def test_a_reload_fails_no_wait_and_loses_no_count(hotrow, db):
    create_shop(db)
    config = db.config + '[redis]\nurl = "embedded"\n' + VIEWS + GIFTS
    shop = hotrow.serve(config)
    held = lock(shop, lease_ms=HOUR_MS).ok()
    waiter = in_background(lambda: lock(shop, wait_ms=HOUR_MS))
    reader = in_background(lambda: shop.get("/v1/stock/gifts/events", wait_ms=HOUR_MS))
    eventually(lambda: shop.get("/v1/locks", name="a").ok()["waiters"] == 1)

    with load(lambda: view(shop)) as views, load(lambda: lock(shop, uuid.uuid4().hex), lambda: shop.get("/metrics")):
        job = '[jobs.j]\nevery = "100ms"\nsql = "UPDATE gift SET stock = stock"\n'
        assert shop.reload(config + job) is None
        eventually(lambda: shop.get("/v1/jobs/j/runs").ok()["runs"])
        assert shop.reload(config.replace(VIEWS, VIEWS + 'flush_every = "50ms"\n')) is None
        wait_for_more(views)

    shop.get("/v1/jobs/j/runs").problem(404, "not_found")
    assert reader.result(30).ok() == {"events": []}
    assert not waiter.done()
    shop.post("/v1/locks/release", {"handle": held["handle"]}).ok()
    assert waiter.result(30).ok()["token"] > held["token"]
    eventually(lambda: db.value("SELECT views FROM post") == len(views))


@pytest.mark.databases("postgres")
def test_a_refused_reload_leaves_the_old_config(hotrow, db, redis):
    create_shop(db)
    stores = db.config + redis.config
    shop = hotrow.serve(stores + PRODUCTS + GIFTS)
    gifts = Pool(shop, "gifts")
    gifts.reserve({1: 1}, id="open", hold_ms=HOUR_MS).ok()
    for config, cause in [
        ("[stock", ".toml:1: this is not TOML"),
        (stores + PRODUCTS + GIFTS + 'where = "nothing = 1"\n', "stock.gifts.where"),
        (stores + PRODUCTS, "stock.gifts: it has open holds"),
        (db.config + PRODUCTS + GIFTS, "redis: a reload cannot change it"),
        ('[server]\ntls = { certificate = "a", key = "b" }\n' + stores + PRODUCTS + GIFTS, "server.tls"),
        (redis.config, "database: a reload cannot change it"),
        (db.config_for(db.url + "_other") + redis.config + PRODUCTS + GIFTS, "database.url: a reload cannot change it"),
    ]:
        assert cause in shop.reload(config)
        gifts.extend("open", HOUR_MS).ok()

    gifts.release("open").ok()
    assert shop.reload(stores + PRODUCTS) is None
    gifts.reserve({1: 1}).problem(404, "not_found")
    assert "gifts" not in shop.get("/metrics").text


@pytest.mark.databases("postgres")
def test_a_reload_that_fails_after_it_has_redefined_a_pool_leaves_the_pool_working(hotrow, db):
    create_shop(db)
    db.execute("ALTER TABLE product ADD COLUMN sold INT NOT NULL DEFAULT 0")
    shop = hotrow.serve(db.config + PRODUCTS)
    db.execute("ALTER TABLE hotrow_job ADD CHECK (job <> 'j')")
    assert "hotrow_job" in shop.reload(db.config + PRODUCTS + 'sold = "sold"\n[jobs.j]\nevery = "1h"\nsql = "SELECT 1"')
    Pool(shop).reserve({1: 1}).ok()


@pytest.mark.databases("postgres")
def test_a_reload_that_waits_for_an_order_holds_no_lock_back(hotrow, db, redis):
    create_shop(db)
    config = '[server]\ndeadline = "60s"\n' + db.config + redis.config + GIFTS + PRODUCTS
    shop = hotrow.serve(config)
    with db.transaction() as other:
        other.execute("UPDATE product SET stock = stock")
        order = in_background(lambda: Pool(shop).reserve({1: 1}))
        eventually(lambda: db.sessions_that_wait() == 1)
        reload = in_background(lambda: shop.reload(config + 'retain = "30d"'))
        with pytest.raises(NoAnswer), contextlib.closing(Http(shop.url, timeout=1)) as impatient:
            eventually(lambda: not Pool(impatient, "gifts").levels(1).ok())
        shop.post("/v1/locks/renew", {"handle": lock(shop).ok()["handle"]}).ok()
        assert not order.done()
    assert order.result().ok() and reload.result() is None


@pytest.mark.databases("sqlite")
def test_it_starts_while_redis_is_down(hotrow, db, private_redis):
    create_shop(db)
    private_redis.server.stop()
    shop = hotrow.serve(db.config + private_redis.config + VIEWS + PRODUCTS + "gate = true\n")
    assert shop.get("/readyz").ok()["redis"] == "down"
    for refused in (view(shop), lock(shop)):
        assert "Redis was down" in refused.problem(503, "unavailable")["detail"]
    assert "counters.views.column" in shop.reload(db.config + private_redis.config + VIEWS.replace('"views"', '"view"'))

    with load(lambda: Pool(shop).reserve({1: 1})):
        private_redis.server.start()
        eventually(lambda: view(shop).ok())
    lock(shop).ok()
    assert shop.get("/readyz").ok()["redis"] == "up"


def test_it_starts_while_the_database_is_down(hotrow, private_db, redis):
    create_shop(private_db)
    private_db.server.stop()
    shop = hotrow.serve(private_db.config + redis.config + VIEWS + PRODUCTS)
    problem = shop.get("/readyz").problem(503, "unavailable")
    assert (problem["database"], problem["redis"]) == ("down", "up")
    for refused in (Pool(shop).reserve({1: 1}), view(shop), shop.get("/v1/jobs")):
        assert "the database was down" in refused.problem(503, "unavailable")["detail"]
    assert 'hotrow_store_up{store="database"} 0' in shop.get("/metrics").text
    held = lock(shop, lease_ms=HOUR_MS).ok()

    private_db.server.start()
    eventually(lambda: shop.get("/readyz").ok())
    Pool(shop).reserve({1: 1}).ok()
    shop.post("/v1/locks/release", {"handle": held["handle"]}).ok()


@pytest.mark.databases("postgres")
def test_it_is_alive_but_not_ready_while_it_migrates(hotrow, db):
    create_shop(db)
    with db.transaction() as other_migration, contextlib.closing(Port()) as port:
        other_migration.query("SELECT pg_advisory_xact_lock(7411)")
        shop = hotrow.start("serve", "--listen", f"127.0.0.1:{port.number}", config=db.config + PRODUCTS)
        eventually(lambda: db.sessions_that_wait() == 1)
        shop.url = f"http://127.0.0.1:{port.number}"
        shop.get("/healthz").ok()
        shop.get("/readyz").problem(503, "unavailable")
        Pool(shop).reserve({1: 1}).problem(503, "unavailable")
    shop.wait_until_listening().get("/readyz").ok()
