import re
from urllib.parse import urlsplit

import pytest
from harness import Http, concurrently, eventually
from harness.metrics import Metrics
from harness.program import ROOT
from harness.shop import Pool

only_sqlite = pytest.mark.databases("sqlite")
REQUESTS = "hotrow_http_requests_total"
RESERVE = "/v1/stock/{pool}/reserve"


def reaches(instance, value, metric, **labels):
    """Returns the first scrape in which it has."""
    return eventually(lambda: (now := Metrics(instance)).value(metric, **labels) == value and now, timeout=60)


def test_the_figures_follow_a_sale(shop, db):
    pool = Pool(shop)
    concurrently(lambda _: pool.reserve({"boots": 1}, hold_ms=600_000), range(130), 16)
    shop.post("/v1/counters/views/add", {"key": "boots"}).ok()
    shop.post("/v1/counters/views/add", {"key": "no such row"}).ok()

    metrics = Metrics(shop)
    metrics.check_with_promtool()
    counts = {each.labels["code"]: each.value for each in metrics.all(REQUESTS, route=RESERVE, name="products")}
    assert counts == {"ok": 100, "sold_out": 30, "unavailable": 0, "overloaded": 0, "outcome_unknown": 0}
    assert metrics.value("hotrow_http_request_duration_seconds_bucket", route=RESERVE, le="+Inf") == 130
    assert metrics.value("hotrow_batch_size_sum", source="stock/products") >= 130
    reaches(shop, 100, "hotrow_stock_holds", name="products")
    reaches(shop, 2, "hotrow_flush_pending_keys", name="views")

    shop.post("/v1/counters/views/flush").ok()
    shop.post("/v1/jobs/tidy/run").ok()
    reaches(shop, 0, "hotrow_flush_pending_keys")
    reaches(shop, 0, "hotrow_flush_deferred_rows")
    db.execute("UPDATE hotrow_counter_deferred SET missing_ms = 0")
    shop.post("/v1/counters/views/flush").ok()
    reaches(shop, 1, "hotrow_flush_dropped_total")
    reaches(shop, 1, "hotrow_job_last_run_succeeded", name="tidy")
    (boots,) = shop.get("/dashboard/overview").ok()["pools"][0]["rows"]
    assert boots == {"key": "boots", "available": "0", "row": '{"name":"Boots"}'}


@pytest.mark.databases("mysql", "postgres")
def test_a_locked_row_shows_as_overdue_holds_and_deferred_counts(shop, db):
    pool = Pool(shop)
    pool.reserve({"boots": 1}, id="cart", hold_ms=600_000).ok()
    shop.post("/v1/counters/views/add", {"key": "boots"}).ok()
    with db.transaction() as admin:
        admin.query("SELECT 1 FROM product FOR UPDATE")
        db.execute("UPDATE hotrow_reservation SET time_ms = 0")
        shop.post("/v1/counters/views/flush").ok()
        reaches(shop, 1, "hotrow_stock_overdue_holds")
        reaches(shop, 1, "hotrow_flush_deferred_rows")
    reaches(shop, 0, "hotrow_stock_overdue_holds")


@only_sqlite
def test_nothing_that_a_caller_sends_becomes_a_label(shop):
    def send_as(word):
        shop.get(f"/{word}")
        shop.request(word.upper(), "/healthz")
        shop.get(f"/v1/jobs/{word}/runs")
        Pool(shop, word).reserve({word: 1})
        Pool(shop).reserve({word: 1}, user=word)
        shop.post("/v1/locks/acquire", {"name": word}).ok()
        Metrics(shop)
        return Metrics(shop)

    first, second = send_as("walrus"), send_as("narwhal")
    assert [each[:2] for each in first.all(REQUESTS)] == [each[:2] for each in second.all(REQUESTS)]
    assert not re.search("walrus|narwhal", second.text, re.IGNORECASE)
    assert second.value(REQUESTS, route=RESERVE, code="not_found") == 2


@pytest.mark.databases("postgres")
@pytest.mark.parametrize("silent", ["database", "redis"])
def test_a_silent_store_is_reported_and_the_other_still_read(hotrow, db, redis, features, proxy, silent):
    networks = {"database": proxy(db), "redis": proxy(redis)}
    figures = {"database": "hotrow_stock_holds", "redis": "hotrow_flush_pending_keys"}
    (other,) = figures.keys() - {silent}
    shop = hotrow.serve(networks["database"].config + networks["redis"].config + features)
    reaches(shop, 1, "hotrow_store_up", store=silent)

    networks[silent].black_hole()
    eventually(lambda: (now := Metrics(shop)).all(figures[other]) and not now.all(figures[silent]))
    reaches(shop, 0, "hotrow_store_up", store=silent)
    reaches(shop, 1, "hotrow_store_up", store=other)
    networks[silent].heal()
    reaches(shop, 1, "hotrow_store_up", store=silent)


@pytest.mark.databases("postgres")
def test_a_table_that_cannot_be_read_costs_only_its_own_figures(shop, db):
    reaches(shop, 0, "hotrow_stock_holds")
    db.execute("ALTER TABLE product RENAME TO gone")
    eventually(lambda: Metrics(shop).value("hotrow_trouble_seconds", source="stock/products"))
    metrics = Metrics(shop)
    assert metrics.all("hotrow_job_paused") and metrics.all("hotrow_stock_holds")


@only_sqlite
def test_kafka_backlogs_and_every_documented_or_alerted_metric(kafka_shop, db):
    shop, _, orders, events = kafka_shop
    with db.transaction() as admin:
        admin.execute("UPDATE product SET views = 0")
        orders.send([{"sku": "boots"}] * 3)
        reaches(shop, 3, "hotrow_intake_lag_messages", topic=orders.name)
    reaches(shop, 0, "hotrow_intake_lag_messages")
    reaches(shop, 3, "hotrow_relay_backlog_events", source="stock/products", topic=events.name)
    topics = shop.get("/dashboard/overview").ok()["topics"]
    assert [(each["way"], each["waiting"]) for each in topics] == [("out", 3), ("in", 0)]

    shop.post("/v1/jobs/tidy/run").ok()
    metrics = reaches(shop, 1, "hotrow_job_last_run_succeeded")
    metrics.check_with_promtool()
    assert metrics.value("hotrow_intake_messages_total") == 3
    served = set(re.findall(r"^# TYPE (\w+)", metrics.text, re.MULTILINE))
    assert served == set(re.findall(r"^\| `((?:hotrow|process)_\w+)`", (ROOT / "docs/operations.md").read_text(), re.M))
    rules = re.sub("summary:.*", "", (ROOT / "examples/prometheus/alerts.yml").read_text())
    assert set(re.findall(r"hotrow_\w+", rules)) <= {each.name for each in metrics.samples}


@pytest.mark.databases("postgres")
def test_figures_need_the_key_and_no_secret_reaches_them_or_the_log(hotrow, db, redis, features, proxy):
    network = proxy(db)
    closed = proxy(redis)
    closed.go_down()
    url = f"http://user:s3cret-1@127.0.0.1:{closed.port}"
    search = f'search = {{ url = "{url}", index = "i", field = "f", headers = {{ X-Key = "s3cret-2" }} }}\n'
    job = f'[jobs.call]\nevery = "36500d"\npost = "{url}/s3cret-3?key=s3cret-4"\nheaders = {{ X-Key = "s3cret-5" }}\n'
    config = features.replace("[counters.views]\n", f"[counters.views]\n{search}") + job
    shop = hotrow.serve('[server]\napi_key = "s3cret-6"\n' + network.config + redis.config + config)
    pages = ["/metrics", "/dashboard/overview", "/openapi.json"]
    stranger = Http(shop.url)
    assert [stranger.get(path).status for path in [*pages, "/", "/assets/main.js"]] == [401, 401, 401, 200, 200]
    stranger.close()

    shop.headers["Authorization"] = "Bearer s3cret-6"
    shop.post("/v1/counters/views/add", {"key": "boots"}).ok()
    shop.post("/v1/counters/views/flush").ok()
    shop.post("/v1/jobs/call/run").ok()
    shop.wait_for_log("search copy fails")
    reaches(shop, 0, "hotrow_job_last_run_succeeded", name="call")
    seen = [shop.get(path).text for path in pages]
    network.go_down()
    reaches(shop, 0, "hotrow_store_up", store="database")
    seen += [shop.get(path).text for path in [*pages, "/readyz", "/"]]
    network.heal()
    for secret in ("s3cret", urlsplit(db.url).password):
        assert secret not in "".join([*seen, shop.log])
