"""The `site` fixture: a table of posts, and instances of hotrow that count their views."""

import pytest


def text(value):
    return value.decode() if isinstance(value, bytes) else value


class Views:
    """The counter `views` on one instance."""

    def __init__(self, instance):
        self.instance = instance

    def try_add(self, key, **more):
        return self.instance.post("/v1/counters/views/add", {"key": key, **more})

    def try_values(self, *keys, **more):
        return self.instance.get("/v1/counters/views/values", key=keys, **more)

    def try_marks(self, *keys, **more):
        return self.instance.get("/v1/counters/views/marks", key=keys, **more)

    def try_flush(self):
        return self.instance.post("/v1/counters/views/flush")

    def add(self, key, **more):
        return self.try_add(key, **more).ok()["counted"]

    def values(self, *keys):
        return [count["value"] for count in self.try_values(*keys).ok()["values"]]

    def marks(self, user, *keys):
        return [mark["marked"] for mark in self.try_marks(*keys, user=user).ok()["marks"]]

    def flush(self):
        """Rows, deferred and dropped."""
        flushed = self.try_flush().ok()
        return flushed["rows"], flushed["deferred"], flushed["dropped"]


class Site:
    def __init__(self, hotrow, db, redis):
        self.hotrow, self.db, self.redis = hotrow, db, redis

    @property
    def hash(self):
        return f"{self.redis.prefix}counter:{text(self.db.value('SELECT id FROM hotrow_counter'))}"

    def create(self, key="BIGINT", views="BIGINT", rows=((1, 0), (2, 0), (3, 0))):
        self.db.execute(f"CREATE TABLE post (id {key} PRIMARY KEY, views {views})")
        self.db.insert("post", rows)

    def config(self, *, db=None, redis=None, deadline="10s", **settings):
        """`settings` are TOML values. Unless they say otherwise, the timer never fires."""
        settings = {"table": '"post"', "key": '"id"', "column": '"views"', "flush_every": '"1h"', **settings}
        stores = (db or self.db).config + (redis or self.redis).config
        lines = "".join(f"{name} = {value}\n" for name, value in settings.items())
        return f'[server]\ndeadline = "{deadline}"\n{stores}[counters.views]\n{lines}'

    def serve(self, crash_at="", **settings):
        return Views(self.hotrow.serve(self.config(**settings), crash_at=crash_at))

    def stored(self):
        return self.db.column("SELECT views FROM post ORDER BY id")

    def deferred(self):
        rows = self.db.query("SELECT row_key, amount FROM hotrow_counter_deferred")
        return {text(key): amount for key, amount in rows}

    def age_missing(self, seconds):
        """Makes the counts that wait for a row this much older."""
        self.db.execute("UPDATE hotrow_counter_deferred SET missing_ms = missing_ms - ?", seconds * 1000)

    def pending(self):
        """The fields of Redis's hash that belong to entries."""
        return [field for field in self.redis.client.hkeys(self.hash) if field[:2] in ("e:", "a:", "k:")]


@pytest.fixture
def bare_site(hotrow, db, redis):
    """With no table yet."""
    return Site(hotrow, db, redis)


@pytest.fixture
def site(bare_site):
    """With posts 1, 2 and 3, each at 0."""
    bare_site.create()
    return bare_site
