"""What every client must do with semaphores, multi-locks and rate limits."""

import pytest

from clients.driver import API_KEY, address_of

CONFIG = f"""
[server]
api_key = "{API_KEY}"

[limits.checkout]
rate = 1
per = "1h"
burst = 3
"""
AT_ONCE = {"wait_ms": 0, "lease_ms": 30_000}


@pytest.mark.databases("postgres")
def test_semaphores_multi_locks_and_limits_admit_only_so_many(connect, hotrow, db, redis):
    db.execute("CREATE TABLE transfer (id BIGINT PRIMARY KEY)")
    shop = hotrow.serve(redis.config + db.config + CONFIG)
    first, second, third = (connect(shop) for _ in range(3))

    def permit(client, **options):
        return client.send("lock", name="exports", permits=2, **(AT_ONCE | options))

    permit(first, lease_ms=1500).ok()
    permit(second).ok()
    permit(third, wait_ms=2000).error("Busy")  # The first lease is renewed meanwhile.
    waiting = permit(third, wait_ms=20_000)
    first.send("unlock", name="exports").ok()
    waiting.ok()
    third.send("fence", database=address_of(db), name="exports", sql="DELETE FROM transfer").error()

    def transfer(id):
        return first.send("fence", database=address_of(db), name="b", sql=f"INSERT INTO transfer VALUES ({id})").ok()

    tokens = first.send("lock_all", names=["b", "a"], **AT_ONCE).ok()
    second.send("lock_all", names=["c", "a"], **AT_ONCE).error("Busy")
    second.send("lock", name="c", **AT_ONCE).ok()
    assert transfer(1)
    assert db.column("SELECT token FROM hotrow_fence ORDER BY name") == [int(tokens["a"]), int(tokens["b"])]
    db.execute("UPDATE hotrow_fence SET token = token + 1 WHERE name = 'b'")
    assert not transfer(2) and db.column("SELECT id FROM transfer") == [1]
    first.send("unlock", name="b").ok()
    second.send("lock_all", names=["a", "b"], **AT_ONCE).ok()

    def take(client, key, count):
        return client.send("take", limit="checkout", key=key, count=count)

    assert take(first, "7", 2).ok() == {"allowed": True, "remaining": 1, "retry_after_ms": 0}
    refused = take(second, "7", 2).ok()
    assert (refused["allowed"], refused["remaining"]) == (False, 1) and 0 < refused["retry_after_ms"] <= 3_600_000
    assert take(second, "kim", 3).ok()["allowed"]
    take(second, "kim", 4).error("InvalidRequest")
