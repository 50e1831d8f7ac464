"""Databases as people run them: behind TLS or PgBouncer, with few rights, restarting, and read-only."""

import contextlib
import os
import re
import shutil
import subprocess
from collections import Counter
from urllib.parse import urlsplit

import psycopg2
import pytest

from devkit.peers import conda_programs
from devkit.servers import MySql, PgBouncer, sql_server, without_root
from harness import Certificate, Database, concurrently, eventually, in_background
from harness.shop import PRODUCTS, Pool, create_products, outbox, stock_levels

pytestmark = pytest.mark.databases("mysql", "postgres")

VIEWS = '[counters.views]\ntable = "post"\nkey = "id"\ncolumn = "views"\ncreate = {}\n'
JOB = '[jobs.tally]\nevery = "100ms"\nsql = "INSERT INTO tally VALUES (1)"\n'
WRONG_NAME = "does not match host|[Vv]alidation of|[Hh]ostname"
SEEMS_REMOTE = "2130706433"  # 127.0.0.1 as one number, which `check` takes for the name of another machine


def refusal(hotrow, db, url, env=None):
    """What `serve` says as it refuses to start."""
    done = hotrow.run("serve", "--listen", "127.0.0.1:0", config=db.config_for(url), env=env)
    assert done.returncode == 1
    assert urlsplit(url).password not in done.stdout + done.stderr
    return done.stderr


def warnings(hotrow, config):
    done = hotrow.run("check", config=config)
    assert done.returncode == 0
    return "\n".join(line for line in done.stdout.splitlines() if line.startswith("warning"))


def set_global(db, name, value):
    if db.kind == "mysql":
        db.execute(f"SET GLOBAL {name} = {value}")
        return
    db.execute(f"ALTER SYSTEM SET {name} = {value}")
    db.execute("SELECT pg_reload_conf()")
    eventually(lambda: db.value(f"SHOW {name}") == value)


def require_client_certificate(db):
    if db.kind == "mysql":
        db.execute("ALTER USER hotrow@'%' REQUIRE X509")
        return
    (db.server.data / "pg_hba.conf").write_text("hostssl all all 127.0.0.1/32 cert\n")
    db.server.restart()


VERIFY_BY_DEFAULT = """
#include <dlfcn.h>
#include <mariadb/mysql.h>
MYSQL* mysql_init(MYSQL* given) {
  MYSQL* mysql = ((MYSQL* (*)(MYSQL*))dlsym(RTLD_NEXT, "mysql_init"))(given);
  mysql_options(mysql, MYSQL_OPT_SSL_VERIFY_SERVER_CERT, "\\1");
  return mysql;
}
"""


def libmariadb_3_4(folder):
    """The environment that loads it. conda-forge builds it without its default to verify, so that is put back."""
    default = folder / "verify_by_default.so"
    subprocess.run(["gcc", "-shared", "-fPIC", "-xc", "-", "-o", default], input=VERIFY_BY_DEFAULT.encode(), check=True)
    library = conda_programs("mariadb-connector-c=3.4.8").parent / "lib/mariadb/libmariadb.so.3"
    sanitizer = os.environ.get("ASAN_OPTIONS", "") + ":verify_asan_link_order=0"
    return {"LD_PRELOAD": f"{default} {library}", "ASAN_OPTIONS": sanitizer}


class TestTls:
    @pytest.fixture
    def secure_db(self, db_kind, resources, tmp_path):
        """Its certificate is db.pem, beside the config, and it trusts that of the client, hotrow.pem."""
        server = sql_server(db_kind)
        certificate = Certificate(server.folder / "db.pem", f"IP:127.0.0.1,DNS:{SEEMS_REMOTE}")
        shutil.copy(certificate.path, tmp_path)
        client = shutil.copy(Certificate(tmp_path / "hotrow.pem").path, server.folder)
        if db_kind == "mysql":
            server.options = [f"--ssl-ca={client}", f"--ssl-cert={certificate.path}", f"--ssl-key={certificate.key}"]
        else:
            server.options = ["--ssl=on", f"--ssl_cert_file={certificate.path}", f"--ssl_key_file={certificate.key}"]
            server.options += [f"--ssl_ca_file={client}"]
            if without_root():
                shutil.chown(certificate.key, "nobody")
        return resources.enter_context(Database(resources.enter_context(server).url, server))

    def test_verifies_the_authority_and_the_name(self, hotrow, secure_db, proxy, tmp_path):
        db, network = secure_db, proxy(secure_db)
        create_products(db, {1: 10})
        mode, ca = ("ssl-mode=REQUIRED", "ssl-ca") if db.kind == "mysql" else ("sslmode=require", "sslrootcert")
        strict = "ssl-mode=VERIFY_IDENTITY" if db.kind == "mysql" else "sslmode=verify-full"
        queries = [f"{start}{ca}=db.pem" for start in ("", f"{mode}&", f"{strict}&", "sslMode=VERIFY_CA&")]
        for query in [*queries, "useSSL=true&serverSslCert=db.pem"]:
            Pool(hotrow.serve(db.config_for(f"{network.url}?{query}") + PRODUCTS)).reserve({1: 1}).ok()
        system = {"SSL_CERT_FILE": str(tmp_path / "db.pem")}
        Pool(hotrow.serve(db.config_for(f"{network.url}?{mode}") + PRODUCTS, env=system)).reserve({1: 1}).ok()
        assert stock_levels(db) == {1: 4}
        assert b"\x16\x03" in network.sent and b"product" not in network.sent

        Certificate(tmp_path / "other.pem")
        for query in (mode, "ssl=true", f"{mode}&{ca}=other.pem"):
            assert re.search("self.signed certificate|verify failed", refusal(hotrow, db, f"{db.url}?{query}"))
        misnamed = f"{db.url.replace('127.0.0.1', 'localhost')}?{ca}=db.pem&"
        assert re.search(WRONG_NAME, refusal(hotrow, db, misnamed + mode))
        Pool(hotrow.serve(db.config_for(misnamed + "sslmode=verify-ca") + PRODUCTS)).reserve({1: 1}).ok()
        stranger = misnamed.replace("db.pem", "other.pem") + "sslmode=verify-ca"
        assert re.search("self.signed certificate|verify failed", refusal(hotrow, db, stranger))
        prisma = f"{db.url}?sslcert=db.pem&sslaccept=strict"
        Pool(hotrow.serve(db.config_for(prisma) + PRODUCTS)).reserve({1: 1}).ok()

    @pytest.mark.peers
    @pytest.mark.databases("mysql")
    @pytest.mark.parametrize("libmariadb", ["installed", "3.4"])
    def test_mysqls_own_certificate_and_plain_text(self, hotrow, db, resources, proxy, tmp_path, libmariadb):
        env = libmariadb_3_4(tmp_path) if libmariadb == "3.4" else {}
        network = proxy(db)
        for query in "?ssl-mode=DISABLED", "":
            assert hotrow.run("check", config=db.config_for(network.url + query), env=env).returncode == 0
        assert b"\x16\x03\x01" not in network.sent

        mysql = resources.enter_context(MySql("--require-secure-transport=ON"))
        url = mysql.url.replace("127.0.0.1", "localhost") + "?ssl-mode={}&ssl-ca={}"
        authority = mysql.data / "ca.pem"
        hotrow.serve(db.config_for(url.format("VERIFY_CA", authority)), env=env).get("/readyz").ok()
        assert re.search(WRONG_NAME, refusal(hotrow, db, url.format("VERIFY_IDENTITY", authority), env))
        other = Certificate(tmp_path / "other.pem").path
        assert re.search("self.signed|verify failed", refusal(hotrow, db, url.format("VERIFY_CA", other), env))
        if db.is_mariadb:  # which has no TLS
            network.sent.clear()
            assert "SSL" in refusal(hotrow, db, f"{network.url}?ssl-mode=VERIFY_CA&ssl-ca={authority}", env)
            assert not network.sent

    def test_presents_a_client_certificate(self, hotrow, secure_db, tmp_path):
        db = secure_db
        create_products(db, {1: 10})
        require_client_certificate(db)
        Certificate(tmp_path / "other.pem")
        ca, cert, key = ("ssl-ca ssl-cert ssl-key" if db.kind == "mysql" else "sslrootcert sslcert sslkey").split()
        url = f"{db.url}?{ca}=db.pem"
        assert re.search("Access denied|requires a valid client certificate", refusal(hotrow, db, url))
        assert "cannot use" in refusal(hotrow, db, f"{url}&{cert}=other.pem&{key}=other.key")
        assert "missing.pem" in refusal(hotrow, db, f"{url}&{cert}=missing.pem&{key}=hotrow.key")
        Pool(hotrow.serve(db.config_for(f"{url}&{cert}=hotrow.pem&{key}=hotrow.key") + PRODUCTS)).reserve({1: 1}).ok()

    def test_check_warns_of_a_remote_database_unless_it_is_verified(self, hotrow, secure_db):
        db, remote = secure_db, secure_db.url.replace("127.0.0.1", SEEMS_REMOTE)
        unverified = ["", "?sslmode=disable"] + ["?sslmode=prefer"] * (db.kind == "postgres")
        for query in unverified:
            assert "does not insist on TLS" in warnings(hotrow, db.config_for(remote + query))
        assert warnings(hotrow, db.config_for(f"{remote}?sslmode=verify-full&sslrootcert=db.pem")) == ""
        assert warnings(hotrow, db.config) == ""

    @pytest.mark.parametrize("query", ["sslmode=require", "sslmode=verify-ca&sslrootcert=ca.pem"])
    def test_never_falls_back(self, hotrow, db, proxy, tmp_path, query):
        network = proxy(db)
        Certificate(tmp_path / "ca.pem")
        assert re.search("SSL|TLS", refusal(hotrow, db, f"{network.url}?{query}"))
        assert urlsplit(db.url).username.encode() not in network.sent

    @pytest.mark.parametrize(
        "query, problem",
        [
            ("sslmode=maybe", "TLS mode is unknown"),
            ("useSSL=false&sslmode=require", "contradict"),
            ("sslmode=disable&sslrootcert=ca.pem", "allows plain text"),
        ],
    )
    def test_a_url_that_is_unclear_is_refused(self, hotrow, db, query, problem):
        assert problem in refusal(hotrow, db, f"{db.url}?{query}")


def test_a_unix_socket(hotrow, private_db):
    db, server = private_db, private_db.server
    create_products(db, {1: 10})
    if db.kind == "mysql":
        place = f"localhost/hotrow?socket={server.folder}/socket"
    else:
        server.options = [f"--unix_socket_directories={server.folder}"]
        place = f"localhost:{server.port}/hotrow?host={server.folder}"
        (server.data / "pg_hba.conf").write_text("local all all scram-sha-256\n")
        server.restart()
    url = f"{server.scheme}://hotrow:{server.password}@{place}"
    Pool(hotrow.serve(db.config_for(url) + PRODUCTS)).reserve({1: 1}).ok()


@pytest.mark.databases("postgres")
def test_everything_works_through_pgbouncer_and_leaves_its_sessions_as_they_were(hotrow, db, redis, resources):
    create_products(db, {1: 100, 2: 1})
    db.execute("CREATE TABLE post (id BIGINT PRIMARY KEY, views BIGINT)")
    db.execute("CREATE TABLE tally (one INT)")
    bouncer = resources.enter_context(PgBouncer(db.url, pool_size=4))
    config = db.config_for(bouncer.url) + redis.config + PRODUCTS + VIEWS
    assert hotrow.run("check", config=config).returncode == 0
    instances = concurrently(hotrow.serve, [config, config])

    admin = db.transaction()
    admin.execute("UPDATE product SET stock = stock WHERE id = 2")
    parked = in_background(lambda: Pool(instances[0]).reserve({2: 1}))
    concurrently(lambda n: instances[n % 2].post("/v1/counters/views/add", {"key": 1}).ok(), range(20))
    admin.commit()
    parked.result().ok()
    codes = concurrently(lambda n: Pool(instances[n % 2]).reserve({1: 1}).code, range(120))
    assert Counter(codes) == {"ok": 100, "sold_out": 20}
    assert len(outbox(db)) == 101
    assert instances[0].get("/v1/counters/views/values", key=1).ok()["values"][0]["value"] == 20
    eventually(lambda: db.query("SELECT views FROM post") == [(20,)])

    with contextlib.closing(psycopg2.connect(bouncer.url)) as neighbour, neighbour.cursor() as cursor:
        neighbour.autocommit = True
        for _ in range(8):  # the sessions take turns
            cursor.execute("SELECT name FROM pg_settings WHERE source = 'session' AND name LIKE '%timeout'")
            assert cursor.fetchall() == []

    hotrow.serve(config + JOB)  # last, since a job's DISCARD ALL would hide what the others had left
    eventually(lambda: db.value("SELECT COUNT(*) FROM tally") > 3)


def test_service_follows_a_database_that_restarts_and_comes_back_read_only(hotrow, private_db, redis):
    db, server = private_db, private_db.server
    create_products(db, {1: 10})
    db.execute("CREATE TABLE post (id BIGINT PRIMARY KEY, views BIGINT)")
    user, url = db.new_user()  # MariaDB lets its administrators write regardless
    db.execute(f"GRANT ALL ON hotrow.* TO {user}" if db.kind == "mysql" else f"GRANT hotrow TO {user}")
    config = db.config_for(url) + redis.config + PRODUCTS + VIEWS
    pool = Pool(instance := hotrow.serve(config))
    pool.reserve({1: 1}, id="a").ok()

    server.restart()
    assert pool.reserve({1: 1}, id="a").ok()["replayed"]

    server.kill()
    pool.reserve({1: 1}).problem(503, "unavailable")
    if db.kind == "mysql":
        server.options = ["--read-only"]
    else:
        (server.data / "standby.signal").touch()
        server.ready_text = "ready to accept read-only connections"
    server.start()
    assert re.search("read.only", pool.reserve({1: 1}, id="b").problem(503, "unavailable")["detail"])
    instance.post("/v1/counters/views/add", {"key": 1}).ok()
    instance.post("/v1/counters/views/flush").problem(503, "unavailable")
    assert pool.available(1) == 9
    instance.get("/readyz").ok()
    assert "the database is read-only" in warnings(hotrow, config)

    db.reconnect()
    db.execute("SET GLOBAL read_only = OFF" if db.kind == "mysql" else "SELECT pg_promote()")
    assert not pool.reserve({1: 1}, id="b").ok()["replayed"]
    instance.post("/v1/counters/views/flush").ok()
    assert (stock_levels(db), db.value("SELECT views FROM post")) == ({1: 8}, 1)


@pytest.mark.databases("mysql")
def test_a_read_only_innodb_is_left_like_any_read_only_server(hotrow, private_db, proxy):
    db, server = private_db, private_db.server
    create_products(db, {1: 10})
    network = proxy(db)
    pool = Pool(hotrow.serve(network.config + PRODUCTS))
    server.options = ["--innodb-read-only", "--init-file=/dev/null"]
    server.restart()
    connections = len(network.connected_at)
    for _ in range(10):
        assert re.search("read.only", pool.reserve({1: 1}).problem(503, "unavailable")["detail"])
    assert len(network.connected_at) >= connections + 10
    assert "the database is read-only" in warnings(hotrow, db.config + PRODUCTS)


@pytest.mark.databases("mysql")
def test_the_servers_limits_on_statements_neither_shorten_reads_nor_reject_orders(hotrow, private_db):
    db = private_db
    create_products(db, {1: 10, 2: 10})
    set_global(db, "sql_select_limit", 1)
    Pool(hotrow.serve(db.config + PRODUCTS)).reserve({1: 1, 2: 1}).ok()
    if db.is_mariadb:  # MySQL can limit only the time of a SELECT
        db.execute("CREATE TRIGGER slow BEFORE UPDATE ON product FOR EACH ROW SET @slept = SLEEP(60)")
        set_global(db, "max_statement_time", 0.3)
        pool = Pool(hotrow.serve('[server]\ndeadline = "3s"\n' + db.config + PRODUCTS))
        pool.reserve({1: 1}).problem(503, "unavailable")


def test_check_warns_of_missing_rights(hotrow, private_db):
    db = private_db
    create_products(db, {1: 10})
    user, url = db.new_user()
    db.execute(f"GRANT SELECT ON {'hotrow.*' if db.kind == 'mysql' else 'product'} TO {user}")
    config = db.config_for(url) + PRODUCTS
    found = warnings(hotrow, config)
    assert 'cannot UPDATE in table "product"' in found and "cannot create hotrow's own tables" in found
    assert "cannot" not in warnings(hotrow, db.config + PRODUCTS)
    assert db.tables() == ["product"]

    assert hotrow.run("migrate", config=db.config).returncode == 0
    db.execute(f"GRANT UPDATE (stock) ON product TO {user}")
    every_table = "hotrow.*" if db.kind == "mysql" else "ALL TABLES IN SCHEMA public"
    db.execute(f"GRANT SELECT ON {every_table} TO {user}")
    found = warnings(hotrow, config)
    assert 'in table "hotrow_' in found and '"product"' not in found
    for table in set(db.tables()) - {"product"}:
        db.execute(f"GRANT INSERT, UPDATE, DELETE ON {table} TO {user}")
    assert warnings(hotrow, config) == ""
    Pool(hotrow.serve(config)).reserve({1: 1}).ok()


def test_check_warns_of_missing_rights_to_records_and_new_rows(hotrow, private_db, redis):
    db = private_db
    create_products(db, {1: 10})
    db.execute("CREATE TABLE post (id BIGINT PRIMARY KEY, views BIGINT)")
    db.execute("CREATE TABLE sale (ref VARCHAR(40))")
    user, url = db.new_user()
    for table in "product", "post", "sale":
        db.execute(f"GRANT SELECT, UPDATE ON {table} TO {user}")
    record = 'record = { table = "sale", values = { ref = ":id" } }\n'
    found = warnings(hotrow, db.config_for(url) + redis.config + PRODUCTS + record + VIEWS)
    missing = set(re.findall(r'cannot (\w+) in table "(\w+)"', found))
    assert missing == {("INSERT", "sale"), ("DELETE", "sale"), ("INSERT", "post")}


RELAXED = {
    "mysql": [("innodb_flush_log_at_trx_commit", "1", ["0", "2"]), ("sync_binlog", "1", ["0", "100"])],
    "postgres": [("fsync", "on", ["off"])],
}


@pytest.fixture
def durable_db(db_kind, resources):
    """Unlike `private_db`, on MariaDB it has a binary log."""
    options = ["--log-bin=binlog", "--sync-binlog=1"] if db_kind == "mysql" else []
    server = resources.enter_context(sql_server(db_kind, *options))
    return resources.enter_context(Database(server.url, server))


def test_check_warns_of_each_setting_that_can_lose_a_commit(hotrow, durable_db):
    db = durable_db
    assert warnings(hotrow, db.config) == ""
    for name, safe, values in RELAXED[db.kind]:
        for value in values:
            set_global(db, name, value)
            (warning,) = warnings(hotrow, db.config).splitlines()
            assert f"{name} is {value}, so a crash" in warning
        set_global(db, name, safe)


@pytest.mark.databases("mysql")
def test_check_warns_of_a_binary_log_of_statements_under_which_orders_fail(hotrow, durable_db):
    db = durable_db
    create_products(db, {1: 10})
    Pool(hotrow.serve(db.config + PRODUCTS)).reserve({1: 1}).ok()
    set_global(db, "binlog_format", "STATEMENT")
    (warning,) = warnings(hotrow, db.config + PRODUCTS).splitlines()
    assert "binlog_format is STATEMENT" in warning
    refused = Pool(hotrow.serve(db.config + PRODUCTS)).reserve({1: 1}).problem(503, "unavailable")
    assert "BINLOG_FORMAT = STATEMENT" in refused["detail"]


@pytest.mark.databases("postgres")
def test_check_warns_of_an_unlogged_table(hotrow, db):
    create_products(db, {1: 10})
    assert "unlogged" not in warnings(hotrow, db.config + PRODUCTS)
    db.execute("ALTER TABLE product SET UNLOGGED")
    assert 'table "product" is unlogged' in warnings(hotrow, db.config + PRODUCTS)
    assert hotrow.run("migrate", config=db.config).returncode == 0
    db.execute("ALTER TABLE hotrow_event SET UNLOGGED")
    assert 'table "hotrow_event" is unlogged' in warnings(hotrow, db.config)
