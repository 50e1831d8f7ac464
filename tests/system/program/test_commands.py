import re
import signal
from urllib.parse import quote, urlsplit

import pytest

from devkit.process import Port
from harness import eventually

on_sqlite = pytest.mark.databases("sqlite")


def failure(done, status=1):
    assert done.returncode == status
    return done.stdout + done.stderr


def test_help_and_version(hotrow):
    assert re.fullmatch(r"hotrow \d+\.\d+\.\d+\n", hotrow.run("--version").stdout)
    overview = hotrow.run("--help")
    assert overview.returncode == 0
    for command, flag in [("demo", "--dir"), ("serve", "--listen"), ("check", "--config"), ("migrate", "--print")]:
        assert command in overview.stdout
        assert flag in hotrow.run(command, "--help").stdout
    assert failure(hotrow.run(), status=2).strip() == overview.stdout.strip() == hotrow.run("help").stdout.strip()
    assert 'did you mean "serve"' in failure(hotrow.run("help", "serv"), status=2)
    assert hotrow.run("help", "serve").stdout == hotrow.run("serve", "-h").stdout
    assert hotrow.run("init", "--version").stdout == hotrow.run("-V").stdout


def test_a_slip_gets_the_nearest_name(hotrow):
    for arguments, message in [
        (["srve", "--listen", "x"], 'unknown command "srve"; did you mean "serve"?'),
        (["--verison"], 'did you mean "--version"?'),
        (["serve", "--confg=x"], 'unknown flag "--confg"; did you mean "--config"?'),
        (["check", "shop.toml"], 'unknown argument "shop.toml"; the flags are --config'),
        (["serve", "--port", "80"], 'unknown flag "--port"; the flags are --config, --listen'),
        (["start"], 'unknown command "start"; the commands are demo, init, serve'),
        (["--config", "shop.toml", "serve"], '"--config" belongs after the command'),
        (["lock", "a", "--wiat", "1s", "--", "true"], 'unknown flag "--wiat"; did you mean "--wait"?'),
        (["init", "mysql://app:hunter2@host/shop"], 'unknown argument "mysql:..."; the flags are --database'),
        (["serve", "--config"], "--config"),
    ]:
        assert message in failure(hotrow.run(*arguments), status=2)


@on_sqlite
def test_a_slip_in_a_route_gets_the_nearest_name(shop):
    assert 'did you mean "products"?' in shop.get("/v1/stock/product/levels", key=1).problem(404, "not_found")["detail"]


def test_a_wrong_config_stops_every_command_with_its_line(hotrow):
    for command in ["serve", "check", "migrate"]:
        assert "hotrow.toml: cannot be read" in failure(hotrow.run(command))
        message = failure(hotrow.run(command, config='\n[database]\nulr = "sqlite:x"'))
        assert '.toml:3: database.ulr: unknown setting; did you mean "url"?' in message


def test_no_message_shows_a_password(hotrow):
    nobody = Port()
    place = f"127.0.0.1:{nobody.number}"
    for config in [
        f'database.url = "mysql://app:hunter2@{place}/shop"',
        f'database.url = "postgresql://app:${{PASSWORD}}@{place}/shop"',
        f'database.url = "mysql://app:a@hunter2@{place}/shop"',
        f'database.url = "oracle://app:hunter2@{place}/shop"',
        f'database.url = "mysql://app:hunter2@{place}/shop',
        f'redis.url = "redis://:hunter2@{place}"',
        "server.api_key = trhunter2",
    ]:
        env = {"PASSWORD": "%@/hunter2"}
        message = failure(hotrow.run("check", config=config, env=env))
        assert ".toml:1: " in message and "hunter" not in message
        served = hotrow.start("serve", "--listen", "127.0.0.1:0", config=config, env=env)
        eventually(lambda: "keeps trying" in served.log or not served.running and served.wait() == 1)
        assert (place in served.log or ".toml:1: " in served.log) and "hunter" not in served.log
    nobody.close()


def test_a_password_from_the_environment_may_hold_anything(hotrow, start_redis):
    password = "p@ss:%41/?#& +"
    redis = start_redis()
    redis.client.execute_command("ACL", "SETUSER", "shop", "on", f">{password}", "~*", "&*", "+@all")
    config = f'[redis]\nurl = "redis://shop:${{PASSWORD}}@{urlsplit(redis.url).netloc}"'
    hotrow.serve(config, env={"PASSWORD": password}).get("/readyz").ok()
    failure(hotrow.run("serve", config=config, env={"PASSWORD": quote(password)}))


def test_an_address_that_cannot_be_used_says_what_to_do(hotrow):
    taken = urlsplit(hotrow.serve("").url).netloc
    for address, fix in [(taken, "stop the program that has the port"), ("7411", "write it like 127.0.0.1:7411")]:
        assert re.search(f"--listen: .*; {fix}", failure(hotrow.run("serve", "--listen", address, config="")))
    for command in ["serve", "check"]:
        message = failure(hotrow.run(command, config='[server]\nlisten = "0.0.0.0:0"'))
        assert ".toml:2: server.listen" in message and "set api_key" in message


@on_sqlite
def test_paths_start_at_the_config_file(hotrow, db, tmp_path):
    (tmp_path / "etc").mkdir()
    (tmp_path / "etc/my.toml").write_bytes(b'\xef\xbb\xbf[database]\r\nurl = "sqlite:../shop.db"\r\n')
    assert hotrow.run("migrate", "--config", "etc/my.toml").returncode == 0
    assert "hotrow_reservation" in db.tables()


def test_only_migrate_creates_tables(hotrow, shop_config, db):
    assert "stock.products" in hotrow.run("check", config=shop_config).stdout
    assert "CREATE TABLE" in hotrow.run("migrate", "--print", config=shop_config).stdout
    assert db.tables() == ["product"]
    assert hotrow.run("migrate", config=shop_config).returncode == 0
    assert "hotrow_reservation" in db.tables()
    assert hotrow.run("check", config=shop_config).returncode == 0


@on_sqlite
def test_check_reports_each_error_with_its_mend(hotrow, shop_config):
    report = failure(hotrow.run("check", config=shop_config.replace('"stock"', '"stok"').replace('"views"', '"vews"')))
    assert re.search(r'error .*\.toml:\d+: stock.products.remaining: .*\n.*"stock"', report)
    assert re.search(r'error .*\.toml:\d+: counters.views.column: .*\n.*"views"', report)


def test_check_does_not_pass_an_empty_file(hotrow):
    assert "nothing to serve" in failure(hotrow.run("check", config=""))


def test_readyz_follows_redis_where_there_is_no_database_and_healthz_does_not(hotrow, redis, proxy):
    link = proxy(redis)
    instance = hotrow.serve(link.config)
    instance.get("/readyz").ok()
    link.go_down()
    for _ in range(2):
        instance.get("/readyz").problem(503, "unavailable")
    assert instance.log.count("readiness: Redis fails") == 1
    instance.get("/healthz").ok()
    link.heal()
    eventually(lambda: instance.get("/readyz").ok())


def test_sigterm_finishes_what_is_in_flight(shop, db, wire):
    admin = db.transaction()
    admin.execute("UPDATE product SET views = 1")
    order = '{{"id": "{}", "items": [{{"key": 1}}]}}'.format
    buyers = [wire(shop).post("/v1/stock/products/reserve", order(i)) for i in range(20)]
    idle, half_sent = wire(shop), wire(shop).send("GET /hea")
    # Its answer shows that all before it have been accepted.
    wire(shop).send("GET /healthz HTTP/1.1\r\nHost: localhost\r\n\r\n").answer().ok()

    shop.send_signal(signal.SIGTERM)
    assert idle.is_closed_by_server()
    with pytest.raises(ConnectionRefusedError):
        wire(shop)
    admin.commit()
    for buyer in buyers:
        answer = buyer.answer()
        assert (answer.ok()["state"], answer.headers["Connection"]) == ("confirmed", "close")
        buyer.close()
    assert shop.wait() == 0
    assert half_sent.is_closed_by_server()
    assert db.value("SELECT stock FROM product") == 80


@on_sqlite
def test_callers_that_hang_up_early_do_no_harm(shop, wire):
    for _ in range(20):
        wire(shop).send("GET /v1/stock/products/levels?key=1 HTTP/1.1\r\nHost: localhost\r\n\r\n" * 3).close()
    shop.get("/healthz").ok()
    assert shop.stop(signal.SIGINT) == 0


@pytest.mark.parametrize(
    "url, complaint",
    [
        ("mysql://127.0.0.1/shop?user=app&password=ab&hunter2", "%26 for &"),
        ("mysql://127.0.0.1/shop&password=hunter2", "do not start with ?"),
        ("postgresql://127.0.0.1/shop;Password=hunter2", "do not start with ?"),
        ("jdbc:mysql://(host=127.0.0.1,user=app,password=hunter2)/shop", "has a password in it"),
        ("mysql://app;password=hunter2@127.0.0.1/shop", "has a password in it"),
        ("mysql://127.0.0.1/shop?user=app;password=hunter2", "not joined by &"),
        ("mysql://127.0.0.1/shop?user=app?password=hunter2", "not joined by &"),
        ("postgresql://127.0.0.1/shop?sslmode=verify-full&sslmode=disable", "given twice"),
        ("mysql://127.0.0.1/shop?pasword=hunter2&sslmod=require", '"pasword", "sslmod" are not'),
        ("postgresql://app:ab,hunter2/x@127.0.0.1/shop", "not a valid URL"),
    ],
)
def test_a_url_with_a_slip_is_refused_without_its_password(hotrow, url, complaint):
    said = failure(hotrow.run("migrate", "--print", config=f'[database]\nurl = "{url}"'))
    assert complaint in said and "hunter2" not in said
