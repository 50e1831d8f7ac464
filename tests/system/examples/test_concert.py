"""examples/concert: its page in a browser, its crowd, and the judge of that crowd."""

import importlib
import os
import subprocess

import pytest
from selenium.webdriver.common.by import By

from clients.python import interpreter
from devkit.process import Process
from harness import eventually
from harness.page import start_chromium
from harness.examples import EXAMPLES
from harness.program import PROGRAM

CONCERT = EXAMPLES / "concert"
ENV = {"HOTROW_PROGRAM": str(PROGRAM), "PYTHONDONTWRITEBYTECODE": "1"}


class Buyer:
    """Buyers take turns at one browser, and each puts their own cookie back when they return."""

    def __init__(self, browser, url):
        self.browser = browser
        browser.delete_all_cookies()
        browser.get(url)
        self.cookie = browser.get_cookie("buyer")

    def returns(self):
        self.browser.add_cookie(self.cookie)
        self.browser.refresh()
        return self

    def sees(self, *texts):
        def check():
            shown = " ".join(self.browser.find_element(By.TAG_NAME, "main").text.split())
            assert all(text in shown for text in texts), shown
            return self

        return eventually(check)

    def presses(self, id):
        button = self.browser.find_element(By.ID, id)
        eventually(lambda: button.is_displayed() and button.is_enabled())
        button.click()
        return self


def test_buyers_queue_hold_and_pay_in_a_browser(resources, tmp_path):
    command = [interpreter(), CONCERT / "website.py", "--port", "0", "--seats", "4", "--opens-in", "0"]
    website = Process(command, tmp_path / "website.log", ENV)
    resources.callback(website.stop)
    website.wait_for_log("The sale is at ")
    url = website.log.partition("The sale is at ")[2].split()[0]
    browser = resources.enter_context(start_chromium())

    kim = Buyer(browser, url).sees("It is your turn")
    lee = Buyer(browser, url).sees("Your place in the queue 1", "about 10 min")
    park = Buyer(browser, url).sees("Your place in the queue 2")
    kim.returns().presses("hold").sees("held for you", "Row 1, seat 1 Row 1, seat 2", "Pay within 4:")
    kim.presses("pay").sees("Paid", "Row 1, seat 1 Row 1, seat 2")
    kim.returns().sees("Paid", "Row 1, seat 1 Row 1, seat 2")

    lee.returns().presses("hold").sees("Row 1, seat 3 Row 1, seat 4")
    lee.presses("give-up").sees("You have given your seats up").presses("again").sees("Your place in the queue 1")
    park.returns().presses("hold").sees("Row 1, seat 3 Row 1, seat 4").presses("pay").sees("Paid")
    lee.returns().presses("hold").sees("The concert is sold out")

    assert [entry for entry in browser.get_log("browser") if entry["source"] != "network"] == []
    assert website.stop() == 0
    lee.presses("again").sees("The shop does not answer")


def test_a_crowd_gets_every_seat_once_although_an_instance_is_killed():
    command = [interpreter(), CONCERT / "crowd.py", "600"]
    done = subprocess.run(command, env=os.environ | ENV, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "Killed the instance" in done.stdout and "600 buyers passed" in done.stdout and "120 seats" in done.stdout


@pytest.mark.parametrize(
    "change, more_sold, breach",
    [
        ({}, [], None),
        ({"seats": ["1"]}, [("1", "c")], "seat 1 was sold 2 times"),
        ({}, [("5", "a")], "a has 3 seats"),
        ({"seats": ["9"]}, [], "c and the database disagree on seat 9"),
        ({"admitted": 10.9}, [], "c jumped the queue"),
        ({"admitted": 9, "join_sent": 1}, [], "c jumped the queue"),
        ({"got_past_the_room": True}, [], "c jumped the queue"),
        ({"admitted": 11.9}, [], "more than 1 were admitted within a second"),
        ({"admitted": 12.2}, [], "more than 1 were inside at once"),
    ],
)
def test_the_judge_finds_each_breach(monkeypatch, change, more_sold, breach):
    monkeypatch.syspath_prepend(CONCERT)
    judge = importlib.import_module("judge")
    last = {"join_sent": 10.3, "join_answered": 10.4, "admitted": 13, "ticket_seen": 14, "leave_sent": 15} | change
    visits = [
        judge.Visit("a", 2, 3, 10, 10.1, 10.5, ["1", "2"]),
        judge.Visit("b", 0, 1, 11, 11.1, 12.5, ["3", "4"]),
        judge.Visit("c", **last),
    ]
    sold = [("1", "a"), ("2", "a"), ("3", "b"), ("4", "b"), *more_sold]
    found = judge.breaches(judge.Sale(seats=4, rate=1, capacity=1, opens_at=10), visits, sold)
    assert breach in found if breach else found == []
