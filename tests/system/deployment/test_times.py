"""Times are read and written as the application does. The tests' own sessions are on UTC."""

import tomllib
from datetime import datetime, timedelta, timezone
from urllib.parse import urlsplit
from zoneinfo import ZoneInfo

import pytest

from harness.shop import PRODUCTS, Pool

SEOUL = ZoneInfo("Asia/Seoul")
HOUR = timedelta(hours=1)
SALE = PRODUCTS + 'opens_at = "opens"\ncloses_at = "closes"\ntouch = "updated_at"\ninclude = "closes"\n'


def now():
    return datetime.now(timezone.utc)


def as_text(zone):
    return lambda time: f"{time.astimezone(zone):%Y-%m-%d %H:%M:%S}"


def create_sales(db, column_type, stored):
    """Product 1 is on sale, the sale of 2 has ended, and that of 3 is to come."""
    columns = ", ".join(f"{name} {column_type}" for name in ("opens", "closes", "updated_at"))
    db.execute(f"CREATE TABLE product (id INT PRIMARY KEY, stock INT, {columns})")
    windows = {1: (-1, 1), 2: (-2, -1), 3: (1, 2)}
    for key, hours in windows.items():
        db.insert("product", [(key, 5, *(stored(now() + n * HOUR) for n in (*hours, -3)))])


def assert_near(time, expected):
    assert abs(time - expected) < timedelta(minutes=5)


def assert_sells_on_time(instance, db, read):
    pool = Pool(instance)
    assert [pool.reserve({key: 1}).code for key in (1, 2, 3)] == ["ok", "closed", "not_open"]
    assert_near(datetime.fromisoformat(pool.reserve({1: 1}).ok()["items"][0]["row"]["closes"]), now() + HOUR)
    assert_near(read(db.value("SELECT updated_at FROM product WHERE id = 1")), now())


def in_zone(zone):
    return lambda stored: stored.replace(tzinfo=zone)


def move_server(db, zone):
    """MariaDB needs a private server for this, and without its tables of zones knows only offsets."""
    if db.kind == "mysql":
        db.execute(f"SET GLOBAL time_zone = '{zone}'")
    else:
        db.execute(f"ALTER DATABASE {urlsplit(db.url).path[1:]} SET timezone = '{zone}'")


def refusals(hotrow, config):
    """What `serve` and `check` say."""
    served = hotrow.start("serve", "--listen", "127.0.0.1:0", config=config)
    checked = hotrow.run("check", config=config)
    assert checked.returncode == 1 and served.wait() == 1
    return served.log, checked.stdout


def zone_of_init(hotrow, url):
    file = hotrow.folder / "init.toml"
    file.unlink(missing_ok=True)
    assert hotrow.run("init", "--database", url, "--config", file).returncode == 0
    assert hotrow.run("check", "--config", file).returncode == 0
    return tomllib.loads(file.read_text())["database"].get("zone")


def test_a_server_that_is_not_on_utc_needs_the_zone_and_init_finds_it(hotrow, private_db):
    db = private_db
    move_server(db, name := db.pick(sqlite="", mysql="+09:00", postgres="Asia/Seoul"))
    create_sales(db, db.datetime, as_text(SEOUL))
    for said in refusals(hotrow, db.config + SALE):
        assert "database.zone: it is not set" in said and name in said
    assert db.tables() == ["product"]

    assert zone_of_init(hotrow, db.url) == name
    db.execute("UPDATE product SET updated_at = ?", as_text(timezone.utc)(now() - timedelta(minutes=10)))
    assert zone_of_init(hotrow, db.url) == "UTC"
    assert_sells_on_time(hotrow.serve(f'{db.config}zone = "{name}"\n{SALE}'), db, in_zone(SEOUL))


@pytest.mark.databases("postgres")
def test_only_a_config_that_uses_a_column_without_a_zone_needs_one(hotrow, db, redis):
    move_server(db, "Europe/London")  # which is on UTC in winter
    db.execute("CREATE TABLE product (id INT PRIMARY KEY, stock INT, plain TIMESTAMP, day DATE, zoned TIMESTAMPTZ)")
    db.execute("CREATE TABLE sale (ref TEXT, at TIMESTAMP)")
    table = 'table = "product"\nkey = "id"\ncolumn = "stock"\n'
    for uses in [
        *(f'{PRODUCTS}{setting} = "plain"' for setting in ("opens_at", "closes_at", "touch", "include")),
        PRODUCTS + 'closes_at = "day"',
        PRODUCTS + 'record = { table = "sale", values = { ref = ":id", at = ":now" } }',
        f'[counters.views]\n{table}create = {{ plain = ":now" }}',
        f'[workflows.flow]\n{table}states = {{ a = 0, b = 1 }}\n'
        'actions.go = { from = "a", to = "b", set = { plain = ":now" } }',
    ]:
        assert "database.zone: it is not set" in hotrow.run("check", config=db.config + redis.config + uses).stdout
    db.insert("product (id, stock)", [(1, 1)])
    Pool(hotrow.serve(db.config + PRODUCTS + 'touch = "zoned"\ninclude = ["zoned", "day"]')).reserve({1: 1}).ok()


def test_init_writes_the_zone_of_the_newest_rows_on_a_server_on_utc(hotrow, db):
    create_sales(db, db.datetime, as_text(timezone.utc))
    assert zone_of_init(hotrow, db.url) == "UTC"
    db.execute("UPDATE product SET updated_at = ? WHERE id = 2", as_text(SEOUL)(now() - timedelta(minutes=10)))
    assert zone_of_init(hotrow, db.url) == "+09:00"


@pytest.mark.databases("mysql")
@pytest.mark.parametrize(
    "column_type, query, shown_in",
    [
        ("TIMESTAMP NULL", "serverTimezone=Asia/Seoul", SEOUL),
        ("DATETIME", "connectionTimeZone=GMT%2B9", SEOUL),
        ("TIMESTAMP NULL", "connectionTimeZone=Asia/Seoul&forceConnectionTimeZoneToSession=true", timezone.utc),
        ("TIMESTAMP NULL", "connectionTimeZone=Asia/Seoul&preserveInstants=false", timezone.utc),
        ("TIMESTAMP NULL", "serverTimezone=UTC&sessionVariables=time_zone='-09:00'", SEOUL),
    ],
)
def test_the_zones_in_a_jdbc_url(hotrow, db, column_type, query, shown_in):
    create_sales(db, column_type, as_text(shown_in))
    assert_sells_on_time(hotrow.serve(db.config_for(f"jdbc:{db.url}?{query}") + SALE), db, in_zone(shown_in))


@pytest.mark.databases("mysql")
def test_init_takes_the_zone_from_the_url(hotrow, db):
    assert zone_of_init(hotrow, f"jdbc:{db.url}?serverTimezone=Asia/Seoul") == "Asia/Seoul"


def test_a_date_is_open_through_its_day(hotrow, db):
    hours = 12 - now().hour  # so that it is about noon there
    today = (now() + hours * HOUR).date()
    day = [str(today + timedelta(days=n)) for n in (0, 1, -1)]
    db.execute("CREATE TABLE product (id INT PRIMARY KEY, stock INT, opens DATE, closes DATE, updated_at DATE)")
    windows = [(1, day[0], day[0]), (2, day[-1], day[-1]), (3, day[1], day[1])]
    db.insert("product (id, opens, closes)", windows)
    db.execute("UPDATE product SET stock = 1")
    pool = Pool(hotrow.serve(f'{db.config}zone = "Etc/GMT{-hours:+}"\n{SALE}'))
    assert pool.reserve({1: 1}).ok()["items"][0]["row"] == {"closes": day[0]}
    assert [pool.reserve({key: 1}).code for key in (2, 3)] == ["closed", "not_open"]
    assert str(db.value("SELECT updated_at FROM product WHERE id = 1")) == day[0]


def as_number(per_second, kind=int, epoch=0):
    def read(stored):
        assert type(stored) is kind
        return datetime.fromtimestamp((stored - epoch) / per_second, timezone.utc)

    return lambda time: kind(time.timestamp() * per_second + epoch), read


def as_pattern(pattern):
    def read(stored):
        return datetime.strptime(stored, pattern).replace(tzinfo=timezone.utc)

    return lambda time: f"{time:{pattern}}", read


SQLITE_FORMS = {
    "milliseconds": as_number(1000),
    "seconds": as_number(1),
    "julian": as_number(1 / 86400, float, 2440587.5),
    "iso": as_pattern("%Y-%m-%dT%H:%M:%S.%fZ"),
    "sequelize": as_pattern("%Y-%m-%d %H:%M:%S.%f +00:00"),
}


@pytest.mark.databases("sqlite")
@pytest.mark.parametrize("form", SQLITE_FORMS)
def test_sqlite_keeps_the_form_of_a_column(hotrow, db, form):
    """The table of records is empty, so it follows the others."""
    stored, read = SQLITE_FORMS[form]
    create_sales(db, "DATETIME", stored)
    db.execute("CREATE TABLE sale (ref TEXT, at DATETIME)")
    record = 'record = { table = "sale", values = { ref = ":id", at = ":now" } }'
    assert_sells_on_time(hotrow.serve(f'{db.config}zone = "Asia/Seoul"\n{SALE}{record}'), db, read)
    assert_near(read(db.value("SELECT MAX(at) FROM sale")), now())
