import json
import time

import pytest

from harness import concurrently, deployments, eventually, in_background
from harness.metrics import Metrics

HOUR_MS = 3_600_000
LIMITS = """
[limits.slow]
rate = 1
per = "1h"
burst = 10

[limits.fast]
rate = 30
burst = 3
"""


def take(instance, key="ann", limit="slow", **fields):
    return instance.post(f"/v1/limits/{limit}/take", {"key": key, **fields})


def take_together(instance, takes):
    """The answers to pairs of a key and a size, in their order."""
    calls = [{"method": "POST", "path": "/v1/limits/slow/take", "body": {"key": key, "n": n}} for key, n in takes]
    lines = map(json.loads, instance.post("/v1/batch", {"calls": calls}).text.splitlines())
    return [line["body"] for line in sorted(lines, key=lambda line: line["index"])]


def in_hours(answer):
    return answer["allowed"], answer["remaining"], round(answer["retry_after_ms"] / HOUR_MS)


def test_a_key_gets_its_burst_and_a_refusal_uses_nothing(hotrow, redis):
    shop = hotrow.serve(redis.config + LIMITS)
    assert take(shop).ok() == {"allowed": True, "remaining": 9, "retry_after_ms": 0}
    answers = [in_hours(take(shop, n=n).ok()) for n in (6, 5, 3, 1)]
    assert answers == [(True, 3, 0), (False, 3, 2), (True, 0, 0), (False, 0, 1)]
    assert [take(shop, key).ok()["remaining"] for key in (7, "7", "07", [7, "a"], ["7", "a"])] == [9, 8, 9, 9, 8]
    assert take(shop, limit="fast").ok()["allowed"]

    assert Metrics(shop).value("hotrow_batch_size_sum", source="limits/slow") == 10
    eventually(lambda: Metrics(shop).value("hotrow_limit_allowed_total", name="slow") == 8)
    assert Metrics(shop).value("hotrow_limit_refused_total", name="slow") == 2

    assert shop.reload(redis.config + LIMITS.replace("burst = 10", "burst = 12")) is None
    assert in_hours(take(shop).ok()) == (True, 1, 0)


def test_the_allowance_comes_back_at_the_rate_and_an_idle_key_leaves_nothing(hotrow, redis):
    shop = hotrow.serve(redis.config + LIMITS)
    start, allowed = time.monotonic(), 0
    while allowed < 20:
        if not (answer := take(shop, limit="fast").ok())["allowed"]:
            assert 1 <= answer["retry_after_ms"] <= 34
            time.sleep(answer["retry_after_ms"] / 1000)
            assert take(shop, limit="fast").ok()["allowed"]
        allowed += 1
    assert allowed <= 3 + 30 * (time.monotonic() - start)
    eventually(lambda: redis.keys() == [])


def test_a_key_counts_by_the_clock_of_redis_even_after_it_steps_back(hotrow, redis):
    shop, key = hotrow.serve(redis.config + LIMITS), redis.prefix + "limit:slow:ann"

    def store(used, hours_ago):
        redis.client.set(key, f"{used} {int(redis.client.time()[0] - hours_ago * 3600) * 10**6}")

    store(10, hours_ago=2.5)
    assert in_hours(take(shop).ok()) == (True, 1, 0)
    assert redis.client.pttl(key) == pytest.approx(8.5 * HOUR_MS, rel=0.01)
    store(10, hours_ago=1000)
    assert in_hours(take(shop).ok()) == (True, 9, 0)
    store(10, hours_ago=-1000)
    assert in_hours(take(shop).ok()) == (False, 0, 1)
    assert int(redis.client.get(key).split()[1]) // 10**6 <= redis.client.time()[0]


def test_takes_share_a_script_and_get_the_answers_that_they_would_one_by_one(hotrow, private_redis):
    shop = hotrow.serve(private_redis.config + LIMITS)
    sizes = [4, 7, 5, 2, 1, 1, 10]
    alone = [in_hours(take(shop, n=n).ok()) for n in sizes]
    private_redis.client.config_resetstat()
    together = take_together(shop, [(key, n) for n in sizes for key in range(50)])
    assert list(map(in_hours, together)) == [answer for answer in alone for _ in range(50)]
    assert private_redis.client.info("commandstats")["cmdstat_evalsha"]["calls"] < 35
    assert {in_hours(answer) for answer in take_together(shop, [(key, 1) for key in range(50)])} == {(False, 0, 1)}


def test_a_lost_reply_lets_nobody_through_and_redis_down_is_no_refusal(hotrow, private_redis, proxy):
    network = proxy(private_redis)
    shop = hotrow.serve(network.config + LIMITS)
    take(shop, n=2).ok()
    network.drop_reply(rb"EVAL")
    take(shop, n=4).problem(504, "outcome_unknown")
    assert in_hours(eventually(lambda: take(shop, n=4).ok())) == (True, 0, 0)
    private_redis.server.kill()
    eventually(lambda: take(shop).problem(503, "unavailable"))


def test_instances_share_each_key_on_any_deployment(hotrow, deployment):
    instances = [hotrow.serve(deployment.config + LIMITS) for _ in range(2)]
    keys = ["a", "b", "{c} d", "e}", "주문"]
    rounds = concurrently(lambda shop: take_together(shop, [(key, 1) for key in keys * 3]), instances * 3)
    for number in range(len(keys)):
        answers = [answer for answers in rounds for answer in answers[number::len(keys)]]
        assert sorted(answer["remaining"] for answer in answers if answer["allowed"]) == list(range(10))


def test_a_frozen_cluster_node_stops_only_its_own_keys(hotrow, deploy):
    cluster = deploy(deployments.Cluster())
    shop = hotrow.serve('[server]\ndeadline = "60s"\n' + cluster.config + LIMITS)
    keys = {cluster.primary(f"{cluster.prefix}limit:slow:{key}"): key for key in range(20)}
    (node, stuck_key), (_, other_key), *_ = keys.items()
    take(shop, stuck_key).ok()
    node.call("CLIENT", "PAUSE", 60_000, "WRITE")
    stuck = in_background(lambda: take(shop, stuck_key))
    eventually(lambda: Metrics(shop).value("hotrow_batch_size_sum", source="limits/slow") == 2)
    assert take(shop, other_key).ok()["allowed"] and not stuck.done()
    node.call("CLIENT", "UNPAUSE")
    assert stuck.result().ok()["remaining"] == 8


def test_bad_input_is_named_and_leaves_redis_untouched(hotrow, redis):
    shop = hotrow.serve(redis.config + LIMITS)
    for field, values in {"key": ["", None, [], 1.5, "x" * 1025, "a\0"], "n": [0, -1, 11, 2**63 - 1, "1"]}.items():
        for value in values:
            assert field in take(shop, **{field: value}).problem(400, "invalid_request")["detail"]
    assert '"slow"' in take(shop, limit="slwo").problem(404, "not_found")["detail"]
    assert redis.keys() == []

    for settings, cause in {
        "burst = 1": "limits.a.rate",
        "rate = 0": "limits.a.rate",
        "rate = 1\nburst = 0": "limits.a.burst",
        'rate = 1\nper = "1d"\nburst = 1000000': "limits.a.burst",
        'rate = 1\nper = "0s"': "limits.a.per",
    }.items():
        refused = hotrow.run("serve", config=f"{redis.config}[limits.a]\n{settings}\n")
        assert refused.returncode == 1 and cause in refused.stderr
    assert "[redis]" in hotrow.run("serve", config=LIMITS).stderr
