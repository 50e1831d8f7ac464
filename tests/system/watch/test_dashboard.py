"""The dashboard, in headless Chromium."""

import json

import pytest
from harness import Connection, eventually, in_background
from harness.browser import headless_chromium
from harness.shop import Pool
from selenium.webdriver.common.by import By
from selenium.webdriver.support.select import Select

only_sqlite = pytest.mark.databases("sqlite")
HTML = """<img src=x onerror="document.title='ran'"><b>&amp;"""


class Page:
    def __init__(self, browser):
        self.browser = browser

    def open(self, instance):
        self.browser.get(instance.url)

    def find(self, selector):
        return self.browser.find_element(By.CSS_SELECTOR, selector)

    def text(self, selector):
        """What can be seen of it, with single spaces."""
        return " ".join(self.find(selector).text.split())

    def shows(self, selector, text):
        def check():
            assert text in self.text(selector)
            return True

        eventually(check, timeout=60)

    def press(self, label):
        selector = f"button[aria-label='{label}']"
        eventually(lambda: self.browser.find_elements(By.CSS_SELECTOR, selector))[0].click()

    def submit(self, selector, text):
        self.find(selector).clear()
        self.find(selector).send_keys(text + "\n")

    def look_up(self, kind, text):
        Select(self.find("#lookup-kind")).select_by_visible_text(kind)
        self.submit("#lookup-text", text)

    def plotted(self, chart):
        """The highest value of each of its series."""
        script = "return Chart.getChart(arguments[0]).data.datasets.map((set) => [set.label, set.data])"
        series = self.browser.execute_script(script, chart)
        return {label: max((point["y"] or 0 for point in points), default=0) for label, points in series}

    def requested(self):
        return self.browser.execute_script("return performance.getEntriesByType('resource').map((e) => e.name)")


@pytest.fixture(scope="module")
def browser():
    with headless_chromium() as driver:
        yield driver


@pytest.fixture
def page(browser):
    """At the end, no script may have failed or been blocked."""
    yield Page(browser)
    browser.get("about:blank")
    assert [entry for entry in browser.get_log("browser") if entry["source"] != "network"] == []


def test_the_demos_button_sells_100_units_to_1000_buyers(hotrow, page, tmp_path):
    demo = hotrow.start("demo", "--listen", "127.0.0.1:0").wait_until_listening()
    page.open(demo)
    page.shows("#pools", "4 Sale boots 100")
    Pool(demo).reserve({4: 30}).ok()  # the sale has to fill the shelf again
    page.find("#start-sale").click()
    page.shows("#sale-figures", "1,000 came 100 bought 900 told sold out")
    assert len(page.browser.find_elements(By.CSS_SELECTOR, "#buyers .b")) == 100
    with Connection(f"sqlite:{tmp_path}/hotrow-demo/shop.db") as shop:
        assert shop.value("SELECT stock_quantity FROM product WHERE id = 4") == 0
        assert shop.value("SELECT COUNT(*) FROM hotrow_reservation WHERE state = 'confirmed'") == 101

    page.shows("#pools", "4 Sale boots sold out")
    page.shows("#hot-keys", "4 stock/products")
    assert "counters" not in page.text("#hot-keys")
    throughput = page.plotted("throughput")
    assert throughput["done"] > 0 and throughput["refused"] > 0 and throughput["failed"] == 0
    assert page.plotted("latency")["median"] > 0
    assert page.plotted("batches")["mean"] > 1
    Select(page.find("#source")).select_by_visible_text("Everything")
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
    page.shows("#found", f"{json.dumps(HTML)}:\"9007199254740993\"")
    page.look_up("History in orders", "1")
    page.shows("#found", f"cancel placed cancelled {HTML}")
    page.look_up("History in orders", HTML)
    page.shows("#found", "integer")
    assert page.browser.title == "hotrow" and not page.browser.find_elements(By.CSS_SELECTOR, "main img")

    page.browser.set_window_size(360, 800)
    assert page.browser.execute_script("return document.documentElement.scrollWidth <= innerWidth")
    page.browser.set_window_size(1400, 1400)
    shop.post("/v1/locks/release", {"handle": handle}).ok()
    shop.post("/v1/locks/release", {"handle": waiter.result().ok()["handle"]}).ok()
    page.shows("#locks", "None is held")


@only_sqlite
def test_it_asks_for_the_key_and_its_buttons_act(hotrow, db, redis, features, page):
    shop = hotrow.serve('[server]\napi_key = "open-sesame"\n' + db.config + redis.config + features)
    shop.headers["Authorization"] = "Bearer open-sesame"
    shop.post("/v1/counters/views/add", {"key": "boots", "by": 5}).ok()
    page.open(shop)
    page.shows("#sign-in", "needs its API key")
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
    page.shows("#locks", "cannot be read")
    network.heal()
    assert first.stop() == 0
    page.shows("#trouble", "hotrow does not answer")
    hotrow.serve(redis.config, port=int(first.url.rpartition(":")[2]))
    page.shows("#stores", "Redis answers")
    assert page.text("#trouble") == ""


def test_one_sale_runs_at_a_time_and_a_shutdown_ends_it(hotrow):
    demo = hotrow.start("demo", "--listen", "127.0.0.1:0").wait_until_listening()
    sale = in_background(lambda: demo.post("/dashboard/sale/run"))
    eventually(lambda: demo.get("/dashboard/sale").ok()["verdicts"])
    demo.post("/dashboard/sale/run").problem(409, "busy")
    assert demo.stop() == 0
    assert set(sale.result().ok()["verdicts"]) <= {"b", "s"}
