from selenium import webdriver
from selenium.webdriver.chrome.service import Service


def headless_chromium() -> webdriver.Chrome:
    """It can reach nothing but 127.0.0.1."""
    options = webdriver.ChromeOptions()
    for flag in ("headless=new", "no-sandbox", "disable-dev-shm-usage", "disable-gpu", "window-size=1400,1400"):
        options.add_argument(f"--{flag}")
    options.add_argument("--no-proxy-server")
    options.add_argument("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1")
    options.ignore_local_proxy_environment_variables()
    return webdriver.Chrome(service=Service("/usr/bin/chromedriver"), options=options)
