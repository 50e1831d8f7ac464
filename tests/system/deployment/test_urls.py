"""The URL that the application already has."""

import contextlib
from urllib.parse import urlsplit

import psycopg2
import pytest

from devkit.process import Port
from devkit.servers import PgBouncer
from harness import eventually
from harness.shop import PRODUCTS, Pool, create_products, stock_levels

FORMS = {
    "postgres": [
        "postgresql://{login}@{place}/{name}?schema=public&connection_limit=5&pool_timeout=2&pgbouncer=true",
        "postgresql+psycopg2://{login}@{place}/{name}",
        "postgresql+asyncpg://{login}@/{name}?host={nowhere}&host={place}&prepared_statement_cache_size=0",
        "postgresql://{login}@{nowhere},{place}/{name}?target_session_attrs=read-write",
        "postgresql://{login}@/{name}?host=127.0.0.1,127.0.0.1&port={ports}",
        "jdbc:postgresql://{nowhere},{place}/{name}?{credentials}&targetServerType=primary&currentSchema=PUBLIC"
        "&reWriteBatchedInserts=true&ApplicationName=My Shop&defaultRowFetchSize=50",
        "r2dbc:pool:postgresql://{login}@{place}/{name}",
        "postgis://{login}@{place}/{name}?conn_max_age=600",
        "postgres://{login}@{place}/{name}?pool=5&encoding=unicode&sslmode=disable&TimeZone=Asia/Seoul",
    ],
    "mysql": [
        "jdbc:mysql://{place}/{name}?{credentials}&useSSL=false&allowPublicKeyRetrieval=true&useUnicode=true"
        "&characterEncoding=UTF-8&serverTimezone=Asia/Seoul&verifyServerCertificate=false&maintainTimeStats=false",
        "jdbc:log4jdbc:mysql://{place}/{name}?{credentials}&sslMode=PREFERRED",
        "jdbc:mariadb:sequential://{nowhere},{place}/{name}?{credentials}",
        "jdbc:mysql://{nowhere},{place}/{name}?{credentials}&failOverReadOnly=false",
        "mysql+pymysql://{login}@{place}/{name}?charset=utf8mb4",
        "mysql2://{login}@{place}/{name}?pool=5&reconnect=true&encoding=utf8mb4",
        "mysql://{login}@{place}/{name}?connection_limit=5&socket_timeout=3&schema=public",
        "mysql://{login}@{place}/{name}?timezone=+09:00&dateStrings=true&connectionLimit=10",
    ],
    "sqlite": [
        "file:./shop.db?connection_limit=1",
        "sqlite+aiosqlite:///shop.db",
        "sqlite+pysqlite:///{file}",
        "sqlite://{file}",
        "sqlite:///{file}?timeout=20",
        "sqlite3:shop.db",
        "jdbc:sqlite:shop.db?journal_mode=WAL",
    ],
}


@pytest.fixture
def checked(hotrow, db, resources):
    """checked(form) is what `check` says of the URL of that form."""
    url = urlsplit(db.url)
    nobody = resources.enter_context(contextlib.closing(Port())).number
    parts = {
        "login": f"{url.username}:{url.password}",
        "credentials": f"user={url.username}&password={url.password}",
        "place": f"{url.hostname}:{url.port}",
        "nowhere": f"127.0.0.1:{nobody}",
        "ports": f"{nobody},{url.port}",
        "name": url.path[1:],
        "file": url.path,
    }
    create_products(db, {1: 1})
    return lambda form: hotrow.run("check", config=f"database.url = '{form.format(**parts)}'\n{PRODUCTS}").stdout


def test_each_frameworks_form_reaches_the_database(checked, db):
    assert [form for form in FORMS[db.kind] if not checked(form).endswith("\n0 errors\n")] == []


@pytest.mark.databases("mysql")
def test_what_could_lead_elsewhere_or_weaken_tls_is_not_ignored(checked):
    url = "jdbc:mysql://{place}/{name}?{credentials}"
    assert "as PEM files" in checked(url + "&trustCertificateKeyStoreUrl=file:ca.jks")
    assert '"sslmod" is not supported' in checked("mysql://{login}@{place}/{name}?sslmod=require")
    assert '"KST" is not a time zone' in checked(url + "&serverTimezone=KST")
    for asks in 'ssl={{"rejectUnauthorized":true}}', "sslaccept=strict", "useSSL=true&requireSSL=false":
        assert "needs a certificate for this host" in checked(f"{url}&{asks}")
    for mode in "", "replication:":  # the second host is a replica
        assert "cannot use" in checked("jdbc:mysql:" + mode + "//{nowhere},{place}/{name}?{credentials}")


@pytest.mark.databases("sqlite")
def test_a_missing_file_after_three_slashes_names_both_readings(checked):
    said = checked("sqlite:///shop.db")
    assert "the absolute path /shop.db" in said and "write sqlite:shop.db" in said


@pytest.mark.databases("postgres")
@pytest.mark.parametrize("query", ["schema=Shop", "currentSchema=%22Shop%22,public"])
def test_a_schema_holds_through_pgbouncer_and_stays_off_its_sessions(hotrow, db, resources, query):
    create_products(db, {1: 100})
    db.execute('CREATE SCHEMA "Shop" CREATE TABLE product (id INT PRIMARY KEY, stock INT) CREATE TABLE tally (n INT)')
    db.insert('"Shop".product', [(1, 5)])
    bouncer = resources.enter_context(PgBouncer(db.url, pool_size=3))
    config = db.config_for(f"{bouncer.url}?{query}") + PRODUCTS
    db.connect().execute(hotrow.run("migrate", "--print", config=config).stdout)
    pool = Pool(hotrow.serve(config))
    pool.reserve({1: 2}, id="a", hold_ms=60_000).ok()
    pool.confirm("a").ok()
    assert (pool.available(1), stock_levels(db), db.tables()) == (3, {1: 100}, ["product"])

    with contextlib.closing(psycopg2.connect(bouncer.url)) as neighbour, neighbour.cursor() as cursor:
        neighbour.autocommit = True
        for _ in range(6):  # the sessions take turns
            cursor.execute("SELECT stock FROM product")
            assert cursor.fetchall() == [(100,)]

    hotrow.serve(config + '[jobs.tally]\nevery = "100ms"\nsql = "INSERT INTO tally VALUES (1)"\n')
    eventually(lambda: db.value('SELECT COUNT(*) FROM "Shop".tally') > 1)
