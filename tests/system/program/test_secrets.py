"""No password, key or header shows in anything that hotrow says. Every secret here has the word hunter in it."""

import base64
import contextlib
import secrets
from urllib.parse import urlsplit

import pytest

from devkit.kafka import MockKafka
from devkit.process import Port
from harness import eventually
from harness.search_index import SearchIndex
from harness.shop import PRODUCTS, Pool
from harness.topics import kafka_config

SERVE = ["serve", "--listen", "127.0.0.1:0"]
TABLE = "CREATE TABLE product (id BIGINT PRIMARY KEY, stock INT, views INT)"
LOGIN = "app:hunter2"
HEADERS = 'headers = { X-Key = "hunter3" }'
SASL = {
    "security_protocol": "SASL_PLAINTEXT",
    "sasl_mechanism": "PLAIN",
    "sasl_username": "app",
    "sasl_password": "hunter4",
}
PAGES = ["/", "/readyz", "/metrics", "/openapi.json", "/dashboard/overview", "/v1/jobs", "/v1/jobs/call/runs"]


def assert_discreet(*texts):
    for text in texts:
        assert "hunter" not in text and base64.b64encode(LOGIN.encode()).decode().rstrip("=") not in text


def complaint(hotrow, *arguments, config=None):
    """Of a command that must fail."""
    done = hotrow.run(*arguments, config=config)
    assert done.returncode != 0
    assert_discreet(done.stdout, done.stderr)
    return done.stdout + done.stderr


def with_login(url, login):
    parts = urlsplit(url)
    return parts._replace(netloc=f"{login}@{parts.hostname}:{parts.port}").geturl()


def features(search_url, job_url):
    return PRODUCTS + f"""
        [counters.views]
        table = "product"
        key = "id"
        column = "views"
        search = {{ url = "{search_url}", index = "posts", field = "views", {HEADERS} }}
        [jobs.call]
        every = "36500d"
        post = "{job_url}"
        {HEADERS}
    """


@pytest.fixture
def nowhere():
    """An address of ours at which nothing listens."""
    with contextlib.closing(Port()) as port:
        yield f"127.0.0.1:{port.number}"


@pytest.mark.databases("mysql", "postgres")
def test_a_database_that_refuses_the_login(hotrow, db):
    server = urlsplit(db.url)
    in_the_query = f"jdbc:{server.scheme}://{server.hostname}:{server.port}{server.path}?user=app&password=hunter2"
    for url in with_login(db.url, LOGIN), in_the_query:
        said = [complaint(hotrow, *command, config=db.config_for(url)) for command in (SERVE, ["check"], ["migrate"])]
        said += [complaint(hotrow, *command, "--database", url) for command in (["init"], ["race", "stock"])]
        assert all("Access denied" in text or "authentication failed" in text for text in said)


def test_a_redis_that_refuses_the_login_or_is_not_there(hotrow, private_redis, nowhere):
    refusing = with_login(private_redis.url, LOGIN)
    for url in [
        refusing,
        with_login(private_redis.url, "hunter2"),
        f"rediss://{LOGIN}@{nowhere}",
        f"redis+cluster://{LOGIN}@{nowhere}",
        f"redis+sentinel://{LOGIN}@{nowhere}/shop?sentinel_password=hunter3",
        f"unix://{LOGIN}@{hotrow.folder}/missing.sock",
        f"redis://{nowhere}?password=hunter2",
        f"redis+cluster://{nowhere},password=hunter2",
        "redis://127.0.0.1;password=hunter2",
    ]:
        assert "redis.url" in complaint(hotrow, "check", config=f'redis.url = "{url}"')
    for command in ["lock", "a", "--redis", refusing, "--", "true"], ["race", "stock", "--redis", refusing]:
        assert "refused the user or the password" in complaint(hotrow, *command)


def test_a_redis_that_repeats_the_login_in_its_error(hotrow, start_redis):
    redis = start_redis("--rename-command", "AUTH", "")  # "unknown command 'AUTH', with args beginning with: ..."
    for command in SERVE, ["check"]:
        assert "cannot use Redis" in complaint(hotrow, *command, config=redis.config_for(with_login(redis.url, LOGIN)))


@pytest.mark.databases("sqlite")
def test_a_search_or_job_url_that_cannot_work(hotrow, db, redis, nowhere):
    db.execute(TABLE)
    good = f"http://{nowhere}"
    for bad in f"ftp://{LOGIN}@{nowhere}", f"http://{LOGIN} x@{nowhere}", f"{good}/hunter5?key=hunter6#":
        for setting, urls in ("search.url", (bad, good)), ("jobs.call.post", (good, bad)):
            assert setting in complaint(hotrow, *SERVE, config=db.config + redis.config + features(*urls))


@pytest.mark.databases("sqlite")
@pytest.mark.parametrize(
    "properties",
    [
        {"sasl_pasword": "hunter2"},
        {"sasl_jaas_config": "PlainLoginModule required password='hunter2';"},
        SASL | {"sasl_mechanism": "NONE"},
        {"security_protocol": "SSL", "ssl_key_pem": "hunter2", "ssl_key_password": "hunter3"},
        {"security_protocol": "SSL", "ssl_keystore_location": "missing.p12", "ssl_keystore_password": "hunter2"},
    ],
)
def test_kafka_properties_that_cannot_work(hotrow, db, nowhere, properties):
    for command in SERVE, ["check"]:
        assert "kafka.properties" in complaint(hotrow, *command, config=db.config + kafka_config(nowhere, **properties))


@pytest.mark.databases("sqlite")
def test_a_login_before_the_brokers(hotrow, db, nowhere):
    assert "sasl.password" in complaint(hotrow, *SERVE, config=db.config + kafka_config(f"{LOGIN}@{nowhere}"))


def test_an_api_key_that_cannot_work(hotrow):
    for key in '"hunter 2"', '"hunter한"', '["hunter2"]':
        assert "server.api_key" in complaint(hotrow, *SERVE, config=f"server.api_key = {key}")


@pytest.fixture
def user(db, resources):
    """One who may do anything in `db`, with the password hunter1."""
    name = f"user_{secrets.token_hex(4)}"
    if db.kind == "mysql":
        db.execute(f"CREATE USER {name} IDENTIFIED BY 'hunter1'")
        db.execute(f"GRANT ALL ON {urlsplit(db.url).path[1:]}.* TO {name}")
    else:
        db.execute(f"CREATE USER {name} SUPERUSER PASSWORD 'hunter1'")
    resources.callback(db.execute, f"DROP USER {name}")
    return name


@pytest.mark.databases("mysql", "postgres")
def test_an_instance_that_every_peer_turns_away(hotrow, db, user, private_redis, proxy, resources):
    db.execute(TABLE)
    db.insert("product", [(1, 5, 0)])
    assert hotrow.run("migrate", config=db.config).returncode == 0  # a user who owned tables could not be dropped
    private_redis.client.execute_command("ACL", "SETUSER", "app", "on", ">hunter2", "~*", "&*", "+@all")
    index = resources.enter_context(SearchIndex())
    index.refusal = 401, b'{"error": {"type": "security_exception", "reason": "not app:hunter2, nor hunter3"}}'
    network, echoing = proxy(db), with_login(index.url, LOGIN)

    config = '[server]\napi_key = "hunter7"\n'
    config += db.config_for(with_login(network.url, f"{user}:hunter1"))
    config += private_redis.config_for(with_login(private_redis.url, LOGIN))
    config += kafka_config(resources.enter_context(MockKafka()).url, **SASL)  # which speaks no SASL
    config += features(echoing, f"{echoing}/hunter5?key=hunter6") + '[stock.products.publish]\ntopic = "events"\n'
    checking = hotrow.start("check", config=config)
    shop = hotrow.serve(config)
    answers = [shop.request("GET", "/v1/jobs", headers={"Authorization": "Bearer hunter8"})]
    shop.headers["Authorization"] = "Bearer hunter7"

    Pool(shop).reserve({1: 1}).ok()
    shop.post("/v1/counters/views/add", {"key": 1}).ok()
    shop.post("/v1/jobs/call/run").ok()
    for failure in "the index answered 401", "answered HTTP 401", "SASL":
        shop.wait_for_log(failure)
    eventually(lambda: "401" in shop.get("/v1/jobs/call/runs").text)
    answers += map(shop.get, PAGES)
    assert [answer.status for answer in answers] == [401] + [200] * len(PAGES)
    assert checking.wait() == 1 and "cannot reach Kafka" in checking.log

    db.execute(f"ALTER USER {user} {'IDENTIFIED BY' if db.kind == 'mysql' else 'PASSWORD'} 'changed'")
    network.cut()
    private_redis.client.execute_command("ACL", "SETUSER", "app", "resetpass", ">changed")
    private_redis.client.execute_command("CLIENT", "KILL", "USER", "app")
    eventually(lambda: user in Pool(shop).reserve({1: 1}).text)
    eventually(lambda: "refused the user or the password" in shop.get("/v1/locks", name="a").text)
    answers += [Pool(shop).reserve({1: 1}), shop.get("/v1/locks", name="a"), *map(shop.get, PAGES)]
    shop.stop()
    assert_discreet(checking.log, shop.log, *(f"{answer.headers}{answer.text}" for answer in answers))
