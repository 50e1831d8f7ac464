from selenium import webdriver
from selenium.webdriver.chrome.service import Service


def headless_chromium() -> webdriver.Chrome:
    """It can reach nothing but 127.0.0.1."""
    options = webdriver.ChromeOptions()
    flags = ["headless=new", "no-sandbox", "disable-dev-shm-usage", "disable-gpu", "window-size=1400,1400"]
    flags += ["no-proxy-server", "host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
    options.arguments.extend(f"--{flag}" for flag in flags)
    options.ignore_local_proxy_environment_variables()
    return webdriver.Chrome(service=Service("/usr/bin/chromedriver"), options=options)
