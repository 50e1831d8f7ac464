"""Fixtures that pytest finds by itself once this package is installed. Nothing starts until a test asks for one."""

import os
from collections.abc import Iterator
from pathlib import Path

import pytest

from .client import Hotrow
from .testing import Server, serve


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("hotrow")
    group.addoption("--hotrow-program", help="the hotrow program; by default HOTROW_PROGRAM, or hotrow on the PATH")
    group.addoption("--hotrow-url", help="use this running `hotrow serve --testing`; by default HOTROW_TEST_URL")


@pytest.fixture(scope="session")
def hotrow_config(pytestconfig: pytest.Config) -> Path:
    """The config's path. Override this fixture to name another file, or to create your tables first."""
    return pytestconfig.rootpath / "hotrow.toml"


@pytest.fixture(scope="session")
def hotrow_api_key() -> str | None:
    return os.environ.get("HOTROW_API_KEY")


@pytest.fixture(scope="session")
def _hotrow_instance(pytestconfig: pytest.Config, hotrow_config: Path, hotrow_api_key: str | None) -> Iterator[Server]:
    program, url = pytestconfig.getoption("hotrow_program"), pytestconfig.getoption("hotrow_url")
    with serve(hotrow_config, program=program, url=url, api_key=hotrow_api_key) as server:
        yield server


@pytest.fixture
def hotrow_server(_hotrow_instance: Server) -> Server:
    """The test run's one instance, freshly reset. It has `url` and `advance`."""
    _hotrow_instance.reset()
    return _hotrow_instance


@pytest.fixture
def hotrow(hotrow_server: Server) -> Hotrow:
    """A client of `hotrow_server`."""
    return hotrow_server.client
