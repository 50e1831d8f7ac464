"""Servers that differ from a plain one: clusters, look-alikes, old encodings and unusual settings."""

import contextlib
import re
import uuid

import pytest

from devkit.galera import GaleraNode
from devkit.process import Port
from devkit.servers import MariaDb, MySql, Postgres
from harness import Database, concurrently, eventually, shared_url
from harness.shop import PRODUCTS, Pool, codes, create_products, outbox, stock_levels

VIEWS = '[counters.views]\ntable = "post"\nkey = "id"\ncolumn = "views"\n'


def start(resources, server):
    return resources.enter_context(Database(resources.enter_context(server).url, server))


def add(instance, key, **fields):
    return instance.post("/v1/counters/views/add", {"key": key, **fields})


def until_decided(call):
    """As a caller does, who repeats a request with its id."""
    answers = []
    eventually(lambda: answers.append(call()) or answers[-1].status < 500, timeout=120)
    return answers[-1]


@pytest.mark.peers
class TestGalera:
    @pytest.fixture
    def nodes(self, resources):
        first = resources.enter_context(GaleraNode())
        second = start(resources, GaleraNode(first))
        dbs = [resources.enter_context(Database(first.url, first)), second]
        for db in dbs:
            db.execute("SET wsrep_sync_wait = 15")
        return dbs

    def test_two_nodes_sell_exactly_the_stock(self, hotrow, nodes):
        create_products(nodes[0], dict.fromkeys(range(5), 500))
        nodes[0].execute("CREATE TABLE sale (ref VARCHAR(40) PRIMARY KEY)")
        record = 'record = { table = "sale", values = { ref = ":id" } }\n'
        pools = [Pool(hotrow.serve(db.config + PRODUCTS + record)) for db in nodes]
        sold = set()
        for key in range(5):
            ids = [f"{key}-{n}" for n in range(800)]
            answers = concurrently(
                lambda n: until_decided(lambda: pools[n % 2].reserve({key: 1}, id=ids[n])), range(800), workers=16
            )
            assert codes(answers) == {"ok": 500, "sold_out": 300}
            sold |= {id for id, answer in zip(ids, answers) if answer.code == "ok"}
        for db in nodes:
            assert stock_levels(db) == dict.fromkeys(range(5), 0)
            assert set(db.column("SELECT ref FROM sale")) == sold
            assert len(outbox(db)) == 2500

    def test_a_hold_confirms_on_a_node_that_lags(self, hotrow, nodes):
        create_products(nodes[0], {1: 500})
        nodes[0].execute("CREATE TABLE ballast (id INT PRIMARY KEY)")
        here, there = (Pool(hotrow.serve(db.config + PRODUCTS)) for db in nodes)
        for n in range(5):
            nodes[0].execute(f"INSERT INTO ballast SELECT seq FROM seq_{n * 20_000 + 1}_to_{n * 20_000 + 20_000}")
            here.reserve({1: 1}, id=n, hold_ms=60_000).ok()
            assert there.confirm(n).ok()["state"] == "confirmed"

    def test_counts_and_jobs_on_two_nodes_happen_once(self, hotrow, nodes, redis):
        nodes[0].execute("CREATE TABLE post (id INT PRIMARY KEY, views INT)")
        nodes[0].insert("post", [(1, 0), (2, 0)])
        job = '[jobs.tally]\nevery = "100ms"\nhistory = 10000\nsql = "UPDATE post SET views = views + 1 WHERE id = 2"\n'
        instances = [hotrow.serve(f'{db.config}{redis.config}{VIEWS}flush_every = "10ms"\n{job}') for db in nodes]
        concurrently(lambda n: add(instances[n % 2], 1).ok(), range(4000), workers=4)
        until_decided(lambda: instances[0].post("/v1/counters/views/flush")).ok()
        for instance in instances:
            assert instance.stop() == 0
        runs = nodes[1].value("SELECT COUNT(*) FROM hotrow_job_run WHERE state = 'succeeded'")
        assert runs > 0 and nodes[1].column("SELECT views FROM post ORDER BY id") == [4000, runs]


@pytest.mark.databases("mysql")
def test_a_transaction_that_group_replication_rolls_back_is_retried(hotrow, db):
    create_products(db, {1: 10})
    db.execute("CREATE TABLE attempt (n INT AUTO_INCREMENT PRIMARY KEY)")  # no rollback gives a number back
    db.execute(
        "CREATE TRIGGER conflict BEFORE UPDATE ON product FOR EACH ROW BEGIN INSERT INTO attempt VALUES (NULL);"
        " IF (SELECT MAX(n) FROM attempt) <= 3 THEN SIGNAL SQLSTATE '40000' SET MYSQL_ERRNO = 3101; END IF; END"
    )
    Pool(hotrow.serve(db.config + PRODUCTS)).reserve({1: 1}).ok()
    assert (stock_levels(db), db.column("SELECT n FROM attempt")) == ({1: 9}, [4])


@pytest.mark.peers
def test_a_group_with_several_primaries_is_read_consistently(hotrow, resources):
    db = start(resources, MySql("--gtid-mode=ON", "--enforce-gtid-consistency=ON", "--report-host=127.0.0.1"))
    db.execute("INSTALL PLUGIN group_replication SONAME 'group_replication.so'")
    settings = {
        "group_name": str(uuid.uuid4()),
        "local_address": f"127.0.0.1:{resources.enter_context(contextlib.closing(Port())).number}",
        "ip_allowlist": "127.0.0.1",
        "single_primary_mode": "OFF",
        "bootstrap_group": "ON",
    }
    for name, value in settings.items():
        db.execute(f"SET GLOBAL group_replication_{name} = ?", value)
    db.execute("START GROUP_REPLICATION")
    eventually(lambda: db.value("SELECT member_state FROM performance_schema.replication_group_members") == "ONLINE")
    create_products(db, {1: 10})
    db.execute("CREATE TABLE seen (level VARCHAR(40) PRIMARY KEY)")
    db.execute(
        "CREATE TRIGGER spy BEFORE UPDATE ON product FOR EACH ROW"
        " REPLACE INTO seen VALUES (@@group_replication_consistency)"
    )
    Pool(hotrow.serve(db.config + PRODUCTS)).reserve({1: 1}).ok()
    assert (stock_levels(db), db.column("SELECT level FROM seen")) == ({1: 9}, ["BEFORE"])


def test_tidb_and_vitess_are_refused_by_name(hotrow, resources):
    """A MariaDB stands in for them, and greets with their versions."""
    db = start(resources, MariaDb("--version=8.0.11-TiDB-v8.5.0"))
    for name in "TiDB", "Vitess":
        checked = hotrow.run("check", config=db.config)
        assert checked.returncode == 1 and f"it is {name}" in checked.stdout
        assert f"it is {name}" in hotrow.run("serve", "--listen", "127.0.0.1:0", config=db.config).stderr
        if name == "TiDB":
            db.server.options = ["--version=8.0.40-Vitess"]
            db.server.restart()
    db.reconnect()
    assert db.tables() == []


@pytest.mark.databases("mysql")
def test_column_grants_and_safe_updates(hotrow, private_db, redis):
    db = private_db
    create_products(db, {1: 100, 2: 100})
    db.execute("ALTER TABLE product ADD edited TIMESTAMP DEFAULT '2020-01-01' ON UPDATE CURRENT_TIMESTAMP")
    db.execute("CREATE TABLE post (id INT PRIMARY KEY, views INT, edited TIMESTAMP NULL ON UPDATE CURRENT_TIMESTAMP)")
    db.execute("CREATE TABLE sale (ref VARCHAR(40))")
    db.insert("post (id, views)", [(1, 0), (2, 0)])
    assert hotrow.run("migrate", config=db.config).returncode == 0
    user, url = db.new_user()
    grants = {"product": "UPDATE (stock)", "post": "UPDATE (views)", "sale": "INSERT, DELETE"}
    for table in db.tables():
        db.execute(f"GRANT SELECT, {grants.get(table, 'INSERT, UPDATE, DELETE')} ON {table} TO {user}")
    db.execute("SET GLOBAL sql_safe_updates = 1")
    record = 'record = { table = "sale", values = { ref = ":id" } }\n'
    config = db.config_for(url) + redis.config + PRODUCTS + record

    pool = Pool(hotrow.serve(config))
    pool.reserve({1: 1, 2: 1}, id="a").ok()
    pool.reserve({1: 1, 2: 1}, id="b").ok()
    pool.release("a").ok()
    assert stock_levels(db) == {1: 99, 2: 99}

    checked = hotrow.run("check", config=config + VIEWS)
    assert checked.returncode == 1 and "GRANT UPDATE (`edited`) ON `post`" in checked.stdout
    assert "ON UPDATE column" in hotrow.run("serve", "--listen", "127.0.0.1:0", config=config + VIEWS).stderr
    db.execute(f"GRANT UPDATE (edited) ON post TO {user}")
    instance = hotrow.serve(config + VIEWS)
    for key in 1, 2:
        add(instance, key).ok()
    instance.post("/v1/counters/views/flush").ok()
    assert db.query("SELECT views, edited FROM post") == [(1, None), (1, None)]


def test_check_names_each_role_with_rights_on_hotrows_tables(hotrow, private_db):
    db = private_db
    anon, app, stranger = (db.new_user()[0] for _ in range(3))

    def findings():
        said = hotrow.run("check", config=db.config).stdout
        assert stranger not in said
        return {role: level for level, role in re.findall(r"^(\w+) .* the role '?(\w+)", said, re.MULTILINE)}

    if db.kind == "mysql":
        db.execute(f"GRANT SELECT ON hotrow.* TO {anon}")
    else:
        db.execute(f"ALTER DEFAULT PRIVILEGES IN SCHEMA public GRANT ALL ON TABLES TO {anon}")
    assert findings() == {anon: "warning"}
    assert hotrow.run("migrate", config=db.config).returncode == 0
    db.execute(f"GRANT UPDATE (state) ON hotrow_reservation TO {app}")
    assert findings() == {anon: "warning", app: "ok"}


def test_a_character_that_the_encoding_lacks_fails_only_its_order(hotrow, resources):
    korean = "ENCODING 'EUC_KR' LOCALE 'C' TEMPLATE template0"
    db = resources.enter_context(Database.fresh(shared_url("postgres"), korean))
    db.execute("CREATE TABLE product (id TEXT PRIMARY KEY, stock INT)")
    db.insert("product", [("사과", 1000)])
    pool = Pool(hotrow.serve(db.config + PRODUCTS + "per_user = 1000"))
    odd = {0: {"id": "😀"}, 1: {"user": "😀"}, 2: {"data": {"note": "😀"}}, 3: {"items": {"😀": 1}}}
    order = {"items": {"사과": 1}, "user": "김"}
    answers = concurrently(lambda n: pool.reserve(**order | odd.get(n % 20, {})), range(100))
    assert [answer.code for answer in answers] == (["rejected"] * 4 + ["ok"] * 16) * 5


def test_an_order_outlives_a_crash_of_a_server_that_commits_asynchronously(hotrow, resources):
    db = start(resources, Postgres("--synchronous_commit=off", "--wal_writer_delay=10s"))
    create_products(db, {1: 10})
    pool = Pool(hotrow.serve(db.config + PRODUCTS))
    db.execute("CHECKPOINT")
    for _ in range(5):
        pool.reserve({1: 1}).ok()
    db.server.kill()
    db.server.start()
    db.reconnect()
    assert stock_levels(db) == {1: 5}
