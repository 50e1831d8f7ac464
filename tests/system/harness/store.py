import os
from abc import ABC, abstractmethod


def shared_url(kind: str) -> str:
    """Of the "mysql", "postgres" or "redis" server that all tests share."""
    name = f"HOTROW_TEST_{kind.upper()}"
    if name not in os.environ:
        raise RuntimeError(f"{name} is not set: run the tests through scripts/test or scripts/with-servers")
    return os.environ[name]


class Store(ABC):
    """Something that hotrow connects to."""

    url: str

    @abstractmethod
    def config_for(self, url: str) -> str:
        """The store's section of a config, were it at `url`."""

    @property
    def config(self) -> str:
        """The store's section of a config. Lines added right after it are further settings of it."""
        return self.config_for(self.url)
