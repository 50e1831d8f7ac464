import json
import re
from datetime import datetime, timedelta, timezone

import pytest

pytestmark = pytest.mark.databases("sqlite")
FORGERY = 'a"\n{"level":"error"}\\ 한'


@pytest.fixture
def log_of(hotrow, db, redis, features):
    """The lines of an instance that defers a count for the key FORGERY, and stops."""

    def run(*flags, **env):
        config = db.config + redis.config + features
        assert hotrow.run("migrate", config=config).returncode == 0
        shop = hotrow.start("serve", "--listen", "127.0.0.1:0", *flags, config=config, env={"TZ": "Asia/Seoul", **env})
        shop.wait_until_listening().post("/v1/counters/views/add", {"key": FORGERY}).ok()
        assert shop.post("/v1/counters/views/flush").ok()["deferred"] == 1
        assert shop.stop() == 0
        return [line for line in shop.log.splitlines() if not line.startswith("hotrow is listening")]

    return run


def test_json_lines_keep_a_users_text_inside_the_message(log_of):
    entries = [json.loads(line) for line in log_of("--log-format", "json")]
    assert [entry["level"] for entry in entries] == ["warning", "info"]
    assert "한" in entries[0]["message"] and '"level' in entries[0]["message"]
    assert abs(datetime.fromisoformat(entries[0]["time"]) - datetime.now(timezone.utc)) < timedelta(hours=1)


def test_text_is_the_default_and_the_environment_can_set_the_level(log_of):
    (line,) = log_of(HOTROW_LOG_LEVEL="warning")
    assert re.match(r"\d{4}-\d\d-\d\dT[\d:.]{12}Z warning: counter views: ", line)


def test_a_start_that_fails_says_why_in_json_too(hotrow, db):
    done = hotrow.run("serve", "--config", "missing.toml", env={"HOTROW_LOG_FORMAT": "json"})
    assert done.returncode == 1
    assert json.loads(done.stderr)["level"] == "error" and "missing.toml" in done.stderr
    done = hotrow.run("serve", "--log-format", "xml")
    assert done.returncode == 2 and "json" in done.stderr
