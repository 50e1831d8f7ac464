"""Runs each scenario against every client. `-m "" -k java` runs the scenarios of one client."""

import importlib

import pytest

from clients.driver import ANSWER_TIMEOUT_S, API_KEY, Driver

CLIENTS = ["python", "python_async", "node", pytest.param("java", marks=pytest.mark.peers)]
LONG_MS = 4 * ANSWER_TIMEOUT_S * 1000  # a call that used up this deadline would fail its test


@pytest.fixture(scope="session", params=CLIENTS)
def command(request):
    language, *variant = request.param.split("_")
    return importlib.import_module(f"clients.{language}").command(*variant)


@pytest.fixture
def connect(command, resources):
    """connect(*servers, **options) starts a driver whose client calls those."""

    def start(*servers, **options):
        driver = resources.enter_context(Driver(command))
        urls = [getattr(server, "url", server) for server in servers]
        defaults = {"api_key": API_KEY, "deadline_ms": LONG_MS, "batching": True}
        driver.send("open", urls=urls, **(defaults | options)).ok()
        return driver

    return start
