"""The dashboard in a browser, as a person uses it."""

from typing import Any

from selenium import webdriver
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.by import By
from selenium.webdriver.common.keys import Keys
from selenium.webdriver.support.select import Select

from .http import Http
from .waiting import eventually


def start_chromium() -> Any:
    """It is in Seoul's time zone, and reaches only this machine."""
    options = webdriver.ChromeOptions()
    for flag in ("headless=new", "no-sandbox", "disable-dev-shm-usage", "disable-gpu", "window-size=1400,1400"):
        options.add_argument(f"--{flag}")
    options.add_argument("--no-proxy-server")
    options.add_argument("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1")
    options.ignore_local_proxy_environment_variables()
    driver = webdriver.Chrome(service=Service("/usr/bin/chromedriver"), options=options)
    driver.execute_cdp_cmd("Emulation.setTimezoneOverride", {"timezoneId": "Asia/Seoul"})
    return driver


class Page:
    def __init__(self, browser: Any):
        self.browser = browser

    def open(self, instance: Http) -> None:
        self.browser.get(instance.url)

    def find(self, selector: str) -> Any:
        return eventually(lambda: self.find_all(selector))[0]

    def find_all(self, selector: str) -> list[Any]:
        return list(self.browser.find_elements(By.CSS_SELECTOR, selector))

    def text(self, selector: str) -> str:
        """What can be seen of it, with single spaces."""
        return " ".join(self.find(selector).text.split())

    def shows(self, selector: str, text: str) -> None:
        def check() -> bool:
            assert text in self.text(selector)
            return True

        eventually(check, timeout=60)

    def button(self, label: str) -> Any:
        return self.find(f"button[aria-label='{label}']")

    def press(self, label: str) -> None:
        self.button(label).click()

    def fill(self, selector: str, text: str) -> None:
        self.find(selector).clear()
        self.find(selector).send_keys(text)

    def submit(self, selector: str, text: str) -> None:
        self.fill(selector, text + Keys.ENTER)

    def choose(self, selector: str, option: str) -> None:
        Select(self.find(selector)).select_by_visible_text(option)

    def look_up(self, kind: str, text: str) -> None:
        self.choose("#lookup-kind", kind)
        self.submit("#lookup-text", text)

    def search(self, user: str = "", key: str = "", state: str = "any state") -> None:
        self.choose("#search-state", state)
        self.fill("#search-key", key)
        self.submit("#search-user", user)

    def take_stock(self, key: str, count: int) -> None:
        self.fill("#stocktake-key", key)
        self.submit("#stocktake-count", str(count))

    def plotted(self, chart: str) -> dict[str, float]:
        """The highest value of each of its series."""
        script = "return Chart.getChart(arguments[0]).data.datasets.map((set) => [set.label, set.data])"
        series = self.browser.execute_script(script, chart)
        return {label: max((point["y"] or 0 for point in points), default=0) for label, points in series}

    def requested(self) -> list[str]:
        """The URLs of the requests that have ended."""
        return list(self.browser.execute_script("return performance.getEntriesByType('resource').map((e) => e.name)"))

    def fits_a_phone(self) -> bool:
        self.browser.set_window_size(360, 800)
        try:
            return bool(self.browser.execute_script("return document.documentElement.scrollWidth <= innerWidth"))
        finally:
            self.browser.set_window_size(1400, 1400)
