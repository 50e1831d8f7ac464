"""The dashboard's forms: looking up, searching and taking stock."""

import os
import re
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest
from devkit.peers import conda_programs
from harness import eventually
from harness.page import Page
from harness.shop import HOUR_MS, PRODUCTS, Pool, create_products
from selenium import webdriver
from selenium.webdriver.firefox.service import Service

only_sqlite = pytest.mark.databases("sqlite")
KEYS = "".join(f'[server.keys.{role}]\nkey = "secret-{role}"\nrole = "{role}"\n' for role in ("read", "admin"))


@pytest.fixture(params=["chromium", pytest.param("firefox", marks=pytest.mark.peers)])
def each_page(request, resources):
    if request.param == "chromium":
        return request.getfixturevalue("page")
    options = webdriver.FirefoxOptions()
    options.binary_location = "/usr/lib/firefox-esr/firefox-esr"
    options.add_argument("-headless")
    options.ignore_local_proxy_environment_variables()
    service = Service(str(conda_programs("geckodriver=0.37.1") / "geckodriver"), log_path=os.devnull)
    return Page(resources.enter_context(webdriver.Firefox(service=service, options=options)))


@only_sqlite
def test_64_bit_keys_and_long_numbers_keep_every_digit(hotrow, db, each_page):
    page, key = each_page, 2**63 - 1
    create_products(db, {key: 2**53 + 3, key - 1: 7})
    shop = hotrow.serve(db.config + PRODUCTS)
    data = '{"card": 12345678901234567890123, "fee": 0.10, "note": "a \\"1\\" \\\\", "tiny": [-1e-400]}'
    order = f'{{"id": "big", "user": "ann", "items": [{{"key": {key}, "quantity": 2}}], "data": {data}}}'
    shop.post("/v1/stock/products/reserve", order.encode()).ok()
    page.open(shop)
    page.shows("#pools", f"{key} 9,007,199,254,740,993")
    page.shows("#hot-keys", str(key))
    page.look_up("Level in products", str(key))
    page.shows("#found", f"{key} 9,007,199,254,740,993")
    page.look_up("Reservation in products", "big")
    page.shows("#found", f"data {data}")
    page.shows("#found", f"{key} 2")
    page.search(user="ann", key=str(key))
    page.shows("#reservations", f"confirmed ann {key} × 2")
    page.search(user="ann", key=str(key - 1))
    page.shows("#reservations", "No reservation matches")
    page.take_stock(str(key), 2**53 + 5)
    page.shows("#counted", f"{key} had {2**53 + 1}, and now has {2**53 + 5}")
    assert db.column("SELECT stock FROM product ORDER BY id") == [7, 2**53 + 5]


@pytest.mark.databases("postgres")
def test_values_are_readable_and_times_are_in_one_named_zone(hotrow, db, page):
    db.execute("CREATE TABLE product (id BIGINT PRIMARY KEY, sold INT, cap INT, name TEXT, options JSON)")
    db.insert("product", [(1, 0, None, "한정판 부츠", '{"색상": ["검정"], "code": 9007199254740993}')])
    pool = PRODUCTS.replace('remaining = "stock"', 'used = "sold"\ncapacity = "cap"\ninclude = ["name", "options"]')
    shop = hotrow.serve(db.config + pool)
    hold = Pool(shop).reserve({1: 1}, id="주문-1", hold_ms=HOUR_MS).ok()
    page.open(shop)
    page.shows("#pools", '1 한정판 부츠 · {"색상": ["검정"], "code": 9007199254740993} unlimited')
    page.look_up("Level in products", "1")
    page.shows("#found", "1 unlimited")

    page.look_up("Reservation in products", "주문-1 ")
    page.shows("#found", "“주문-1 ” starts or ends with a blank")
    page.search(user=" ann")
    page.shows("#reservations", "starts or ends with a blank")
    page.look_up("Reservation in products", "주문-1")
    expiry = datetime.fromisoformat(hold["expires_at"]).astimezone(ZoneInfo("Asia/Seoul"))
    page.shows("#found", f"expires_at {expiry:%Y-%m-%d %H:%M:%S} GMT+9")
    assert "Times are in Asia/Seoul" in page.text("header")
    assert not re.search(r"\dZ|null|blank", page.text("#found")) and page.fits_a_phone()


@only_sqlite
def test_support_searches_reservations_and_only_an_admin_gets_the_buttons(hotrow, db, redis, features, page):
    db.insert("product", [("hat", "Hat", 100, 0)])
    shop = hotrow.serve(KEYS + db.config + redis.config + features)
    shop.headers["Authorization"] = "Bearer secret-admin"
    Pool(shop).reserve({"hat": 1}, id="ann-hat", user="ann").ok()
    Pool(shop).reserve({"hat": 2}, id="bob-hat", user="bob", hold_ms=HOUR_MS).ok()
    for number in range(50):
        Pool(shop).reserve({"boots": 1}, id=f"ann-{number}", user="ann", hold_ms=HOUR_MS).ok()

    def listed():
        return [link.text for link in page.find_all("#reservations .link")]

    page.open(shop)
    page.shows("#sign-in", "needs an API key")
    page.submit("#api-key", "secret-read")
    page.shows("#jobs", "tidy")
    shown = [button.text for button in page.find_all("button") if button.is_displayed()]
    assert shown == ["Sign out", "History", "Find", "Search"]
    assert "secret" not in page.browser.page_source and page.find("#api-key").get_property("value") == ""

    page.search(key="hat")
    page.shows("#reservations", "Enter a user, or choose the state held")
    page.search(key="hat", state="held")
    page.shows("#reservations", "held bob hat × 2")
    assert listed() == ["bob-hat"]
    page.search(user="ann", state="confirmed")
    page.shows("#reservations", "confirmed ann")
    assert listed() == ["ann-hat"]
    page.search(user="ann", key="hat")
    page.shows("#reservations", "None of the latest reservations matches")
    page.find("#reservations .older").click()
    page.find("#reservations .link").click()
    page.shows("#found", "id ann-hat state confirmed")
    assert listed() == ["ann-hat"] and not page.find_all("#reservations .older")

    page.find("#sign-out").click()
    page.submit("#api-key", "secret-admin")
    page.shows("#role", "admin")
    assert page.text("#found") == "" and page.button("Run tidy") and page.button("Flush views")
    page.take_stock("hat", 12)
    page.shows("#counted", "hat had 99, and now has 12, with 2 on hold.")
    page.shows("#pools", "hat Hat 10")


@pytest.mark.databases("postgres")
def test_a_stocktake_that_is_sent_again_does_not_undo_a_later_sale(hotrow, db, proxy, page):
    db.execute("CREATE TABLE shelf (store INT, sku TEXT, stock INT, PRIMARY KEY (store, sku))")
    db.insert("shelf", [(3, "B", 5)])
    network = proxy(db)
    pool = '[stock.products]\ntable = "shelf"\nkey = ["store", "sku"]\nremaining = "stock"'
    shop = hotrow.serve(network.config + pool)
    page.open(shop)
    page.shows("#pools", "products")
    page.take_stock("3 B", 20)
    page.shows("#counted", "Write this key as a JSON array")

    network.drop_reply(b"stock.adjusted")
    page.take_stock('[3, "B"]', 20)
    page.shows("#counted", "It is safe to send it again")
    eventually(lambda: db.value("SELECT stock FROM shelf") == 20)
    Pool(shop).reserve({(3, "B"): 1}).ok()
    page.find("#set-count").click()
    page.shows("#counted", "had 5, and now has 20")
    assert db.value("SELECT stock FROM shelf") == 19
