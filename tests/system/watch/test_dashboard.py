"""The dashboard, in headless Chromium."""

import json
import re
import socket

import pytest
from harness import Connection, eventually, in_background
from harness.metrics import Metrics
from harness.shop import Pool
from selenium.webdriver import ActionChains

only_sqlite = pytest.mark.databases("sqlite")
HTML = """<img src=x onerror="document.title='ran'"><b>&amp;"""
SEOUL_TIME = r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d GMT\+9"


def port_of(instance):
    return int(instance.url.rpartition(":")[2])


def test_the_demos_button_sells_100_units_to_1000_buyers_from_any_stock_despite_a_reload(hotrow, page, tmp_path):
    demo = hotrow.start("demo", "--listen", "127.0.0.1:0").wait_until_listening()
    page.open(demo)
    page.shows("#pools", "4 Sale boots 100")
    Pool(demo).restock({4: 50}).ok()
    page.find("#start-sale").click()
    page.find("#buyers .b")
    page.browser.refresh()
    page.shows("#start-sale", "The sale is on")
    page.choose("#source", "stock/products")
    page.shows("#sale-figures", "1,000 came 100 bought 900 told sold out")
    assert len(page.find_all("#buyers .b")) == 100
    with Connection(f"sqlite:{tmp_path}/hotrow-demo/shop.db") as shop:
        assert shop.value("SELECT stock_quantity FROM product WHERE id = 4") == 0
        assert shop.value("SELECT COUNT(*) FROM hotrow_reservation WHERE state = 'confirmed'") == 100

    page.shows("#pools", "4 Sale boots sold out")
    page.shows("#hot-keys", "4 stock/products")
    assert "counters" not in page.text("#hot-keys")
    throughput = page.plotted("throughput")
    assert throughput["done"] > 0 and throughput["refused"] > 0 and throughput["failed"] == 0
    assert page.plotted("latency")["median"] > 0
    assert page.plotted("batches")["mean"] > 1
    page.choose("#source", "Everything")
    page.shows("#hot-keys", "4 counters/views")
    assert all(url.startswith(demo.url) for url in page.requested())


def test_an_order_over_several_pools_is_shown_whole_with_its_changes(hotrow, page):
    demo = hotrow.start("demo", "--listen", "127.0.0.1:0").wait_until_listening()
    lines = [{"pool": "products", "key": 1, "quantity": 2}, {"pool": "coupons", "key": "WELCOME"}]
    demo.post("/v1/stock/reserve", {"id": "whole", "user": "ann", "items": lines}).ok()
    demo.post("/v1/stock/products/release", {"id": "whole", "change": "return-1", "items": [{"key": 1}]}).ok()
    page.open(demo)
    page.shows("#pools", "WELCOME")
    page.look_up("Reservation in all pools", "whole")
    page.shows("#found", "coupons WELCOME 1")
    page.shows("#found", "return-1")
    page.shows("#found", "products 1 × -1")


@only_sqlite
def test_text_that_holds_html_stays_text_in_every_panel(shop, db, page):
    db.insert("product", [(HTML, HTML, 2**53 + 3, 0)])
    Pool(shop).reserve({HTML: 2}, id=HTML, user=HTML, hold_ms=600_000, data={HTML: 2**53 + 1}).ok()
    shop.post("/v1/workflows/orders/apply", {"key": 1, "action": "cancel", "actor": HTML}).ok()
    handle = shop.post("/v1/locks/acquire", {"name": HTML, "lease_ms": 600_000}).ok()["handle"]
    shop.close()
    shop.timeout = 250
    waiter = in_background(lambda: shop.post("/v1/locks/acquire", {"name": HTML, "wait_ms": 200_000}))
    page.open(shop)
    page.shows("#pools", f"products · 1 hold Available {HTML} {HTML} 9,007,199,254,740,993")
    page.shows("#hot-keys", HTML)
    page.shows("#locks", f"{HTML} 1 1")
    page.look_up("Reservation in products", HTML)
    page.shows("#found", f"id {HTML} state held user {HTML}")
    page.shows("#found", f"{json.dumps(HTML)}: 9007199254740993")
    page.search(user=HTML)
    page.shows("#reservations", f"held {HTML} {HTML} × 2")
    page.look_up("History in orders", "1")
    page.shows("#found", f"cancel placed cancelled {HTML}")
    page.look_up("History in orders", HTML)
    page.shows("#found", "integer")
    assert page.browser.title == "hotrow" and not page.find_all("main img")

    assert page.fits_a_phone()
    shop.post("/v1/locks/release", {"handle": handle}).ok()
    shop.post("/v1/locks/release", {"handle": waiter.result().ok()["handle"]}).ok()
    page.shows("#locks", "None is held")


@only_sqlite
def test_it_asks_for_the_key_and_its_buttons_act(hotrow, db, redis, features, page):
    shop = hotrow.serve('[server]\napi_key = "open-sesame"\n' + db.config + redis.config + features)
    shop.headers["Authorization"] = "Bearer open-sesame"
    shop.post("/v1/counters/views/add", {"key": "boots", "by": 5}).ok()
    page.open(shop)
    page.shows("#sign-in", "needs an API key")
    page.submit("#api-key", "틀린 key")
    page.shows("#sign-in", "That key is wrong")
    assert page.text("main") == ""
    page.submit("#api-key", "open-sesame")
    page.shows("#counters", "views 1 0 0")
    page.browser.refresh()

    page.press("Flush views")
    page.shows("#counters", "views 0 0 0")
    assert db.value("SELECT views FROM product") == 5
    page.press("Pause tidy")
    page.shows("#jobs", "paused")
    page.press("Run tidy")
    page.shows("#jobs", "succeeded")
    page.press("Resume tidy")
    page.shows("#jobs", "next in")
    page.press("History tidy")
    page.shows("#runs", "by hand succeeded")
    assert page.text("#sale") == "" and shop.post("/dashboard/sale/run").status == 404
    assert not any("sesame" in url for url in page.requested())


def test_it_tells_of_a_store_or_a_hotrow_that_has_gone_and_recovers(hotrow, redis, proxy, page):
    network = proxy(redis)
    first = hotrow.serve(network.config)
    page.open(first)
    page.shows("#stores", "Redis answers")
    page.shows("#pools", "no pools")
    network.go_down()
    page.shows("#stores", "Redis does not answer")
    assert re.match(f"Redis has not answered since {SEOUL_TIME}", page.text("#trouble"))
    page.shows("#locks", "cannot be read")
    network.heal()
    assert first.stop() == 0
    page.shows("#trouble", "hotrow does not answer")
    hotrow.serve(redis.config, port=port_of(first))
    page.shows("#stores", "Redis answers")
    assert page.text("#trouble") == ""


def test_one_sale_runs_at_a_time_and_a_shutdown_ends_it(hotrow, tmp_path):
    demo = hotrow.start("demo", "--listen", "127.0.0.1:0").wait_until_listening()
    Pool(demo).reserve({4: 30}).ok()
    assert demo.post("/dashboard/sale/run").ok()["running"]
    demo.post("/dashboard/sale/run").problem(409, "busy")
    assert demo.stop() == 0
    with Connection(f"sqlite:{tmp_path}/hotrow-demo/shop.db") as shop:
        sold = shop.value("SELECT COUNT(*) FROM hotrow_reservation WHERE id LIKE 'sale-%' AND state = 'confirmed'")
        assert shop.value("SELECT stock_quantity FROM product WHERE id = 4") == 100 - sold > 0


@only_sqlite
def test_a_key_that_is_entered_during_a_restart_opens_it_and_a_freeze_makes_it_stale(hotrow, db, features, redis, page):
    config = '[server]\napi_key = "open-sesame"\n' + db.config + redis.config + features
    first = hotrow.serve(config)
    page.open(first)
    page.shows("#sign-in", "needs an API key")
    assert first.stop() == 0
    page.submit("#api-key", "open-sesame")
    page.shows("#trouble", "hotrow does not answer")
    second = hotrow.serve(config, port=port_of(first))
    page.shows("#stores", "Database answers")

    note_abandoned = "const ask = fetch; fetch = (...all) => ask(...all).catch((e) => { throw (abandoned = e); })"
    page.browser.execute_script(note_abandoned)
    second.freeze()
    try:
        page.shows("#stores", "Not up to date")
        # It says so while it still waits, and not only once it has given up a request.
        assert page.browser.execute_script("return window.abandoned") is None
        assert re.search(f"are from {SEOUL_TIME}", page.text("#trouble")) and page.find_all("#overview.stale")
        assert not page.find_all("#stores .done")
    finally:
        second.thaw()
    page.shows("#stores", "Database answers")


@only_sqlite
def test_a_double_click_acts_once_and_the_button_shows_that_it_is_under_way(shop, db, page):
    page.open(shop)
    for label, busy in [("Run tidy", "Starting…"), ("Pause tidy", "Pausing…"), ("Flush views", "Flushing…")]:
        shop.post("/v1/counters/views/add", {"key": "boots"}).ok()
        button = page.button(label)
        with db.transaction() as writer:
            writer.execute("UPDATE product SET name = name")
            ActionChains(page.browser).double_click(button).perform()
            assert (button.text, button.is_enabled()) == (busy, False)
        eventually(button.is_enabled)
    assert page.button("Resume tidy").text == "Resume"

    # A second click that comes once the button has changed is still part of the double click.
    second_click = "arguments[0].dispatchEvent(new MouseEvent('click', {bubbles: true, detail: 2}))"
    page.browser.execute_script(second_click, page.button("Resume tidy"))
    assert page.button("Resume tidy").is_enabled()
    posts = Metrics(shop).all("hotrow_http_requests_total", method="POST")
    counts = {each.labels["route"].rpartition("/")[2]: each.value for each in posts if each.value}
    assert counts == {"add": 3, "run": 1, "pause": 1, "flush": 1}


@only_sqlite
def test_an_open_history_follows_a_run_to_its_end_and_its_retry(hotrow, db, page):
    with socket.create_server(("127.0.0.1", 0)) as service:
        url = f"http://127.0.0.1:{service.getsockname()[1]}/"
        shop = hotrow.serve(f'{db.config}[jobs.call]\nevery = "36500d"\npost = "{url}"\nretries = 1\nbackoff = "1h"')
        page.open(shop)
        page.press("Run call")
        page.press("History call")
        page.shows("#runs", "running 1")
    page.shows("#runs", "failed")
    assert re.search(f" 1 {SEOUL_TIME} ", page.text("#runs"))
    page.shows("#next-retry", "in 60 min")
    assert re.match(f"The next retry is at {SEOUL_TIME}", page.text("#next-retry"))
    page.find("#close-history").click()
    page.shows("#jobs", "retry in 60 min")


@pytest.mark.databases("postgres")
def test_a_locked_table_is_told_in_words_and_a_late_answer_is_dropped(hotrow, db, redis, features, page):
    shop = hotrow.serve('[server]\ndeadline = "60s"\n' + db.config + redis.config + features)
    shop.post("/v1/workflows/orders/apply", {"key": 1, "action": "cancel"}).ok()
    page.open(shop)
    page.shows("#stores", "Database answers")
    page.look_up("Level in products", "boots")
    page.shows("#found", "boots 100")

    with db.transaction() as admin:
        admin.execute("LOCK TABLE product")
        reason = f"backend process {admin.value('SELECT pg_backend_pid()')} has locked the table product."
        page.shows("#trouble", reason)
        assert re.match(f"The pool products has been in trouble since {SEOUL_TIME}", page.text("#trouble"))
        assert "Database has trouble" in page.text("#stores")
        page.shows("#pools", "products · 0 holds · in trouble Available Its rows cannot be read.")
        page.press("Run tidy")
        page.shows("#jobs", "succeeded")

        page.submit("#lookup-text", "late")
        assert page.text("#found") == "Waiting for the answer…"
        page.look_up("History in orders", "1")
        page.shows("#found", "cancel placed cancelled")
    eventually(lambda: any(url.endswith("key=late") for url in page.requested()))
    page.shows("#pools", "boots Boots 100")
    page.shows("#stores", "Database answers")
    assert "cancel placed cancelled" in page.text("#found") and page.text("#trouble") == ""


@only_sqlite
def test_the_kafka_panel_shows_what_waits_in_each_direction(kafka_shop, db, page):
    shop, kafka, orders, events = kafka_shop
    page.open(shop)
    intake = f"{orders.name} into stock/products, this instance's partitions"
    with db.transaction() as writer:
        writer.execute("UPDATE product SET views = 0")
        orders.send([{"sku": "boots"}] * 3)
        page.shows("#topics", f"{intake} 3")
    page.shows("#topics", f"{intake} 0")
    page.shows("#topics", f"{events.name} from stock/products 3")
    page.shows("#topics", "s ago")
    eventually(lambda: page.plotted("throughput").get("from Kafka"))
    kafka.provide_topic(events.name)
    page.shows("#topics", f"{events.name} from stock/products 0 –")


@pytest.mark.databases("sqlite")
def test_it_shows_rooms_limits_semaphores_and_tasks(hotrow, db, redis, page):
    features = "[rooms.sale]\nrate = 100\ncapacity = 2\n"
    features += "[limits.login]\nrate = 1\nper = '1h'\n[jobs.mail]\nworker = true\n"
    shop = hotrow.serve(db.config + redis.config + features)
    for number in range(3):
        shop.post("/v1/rooms/sale/join", {"user": number}).ok()
        shop.post("/v1/limits/login/take", {"key": "kim"}).ok()
        shop.post("/v1/jobs/mail/enqueue", {"id": number}).ok()
        shop.post("/v1/locks/acquire", {"name": "exports", "permits": 5, "lease_ms": 600_000}).ok()
    page.open(shop)
    page.shows("#rooms", "sale 1 2 of 2")
    page.shows("#limits", "login 1 2")
    page.shows("#jobs", "Tasks: 3 due")
    page.shows("#locks", "exports 5 permits 3")


def test_the_race_report_marks_the_fastest_correct_strategy_and_explains_each_verdict(hotrow, page, tmp_path):
    arguments = "race stock --strategies none,hotrow,kafka,atomic-update --requests 60 --workers 8 --json"
    results = json.loads(hotrow.run(*arguments.split(), "--html", "report.html").stdout)["results"]
    fastest = max((each for each in results if each["correct"]), key=lambda each: each["per_second"])["strategy"]
    page.browser.get((tmp_path / "report.html").as_uri())
    assert page.text("h1 + p").startswith(f"The fastest correct strategy was {fastest}, ")
    assert [row.get_attribute("data-strategy") for row in page.find_all("tr:has(mark)")] == [fastest]
    for result in (each for each in results if each["verdict"] != "skipped"):
        lost = result["lost_updates"]
        explanation = f"wrong {lost} update" if lost else "correct It ended as expected"
        assert page.text(f"[data-strategy={result['strategy']}] .verdict").startswith(explanation)
    assert "--kafka" in page.text(".reason") and page.fits_a_phone()
