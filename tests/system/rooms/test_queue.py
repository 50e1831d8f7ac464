"""Who a waiting room admits, and what it tells those who wait."""

import time
from datetime import datetime, timedelta, timezone

import pytest

from harness import concurrently, eventually
from harness.metrics import Metrics

pytestmark = pytest.mark.databases("sqlite")


def expiry_ms(place):
    return round(datetime.fromisoformat(place["expires_at"]).timestamp() * 1000)


def positions(room, users):
    return [place["position"] for place in room.all("join", users).values()]


def pass_time(redis, seconds):
    """Moves the room's own clock on, by which those who wait must poll."""
    redis.client.hincrby(f"{redis.prefix}room:{{sale}}:state", "paused", -1000 * seconds)


def calls_of(redis, command):
    return redis.client.info("commandstats").get(f"cmdstat_{command}", {"calls": 0})["calls"]


def test_users_are_admitted_in_order_as_places_come_free(serve, redis):
    one, other = serve(redis, capacity=2, max_waiting=3), serve(redis, capacity=2, max_waiting=3)
    first = one.join("a").ok()
    assert first["state"] == "admitted" and other.join("a").ok() == first
    assert [room.position(user) for room, user in zip([other, one] * 2, ["b", "c", 4, "é {}"])] == [None, 1, 2, 3]
    assert one.position("4") == 2 and other.status() == {"waiting": 3, "inside": 2}
    assert "max_waiting" in one.join("late").problem(503, "overloaded")["detail"]

    for user in ("a", "a", "nobody"):
        other.leave(user)
    assert positions(one, ["é {}", 4, "c", "a", "a"]) == [2, 1, None, 3]
    one.leave(4)
    assert positions(other, ["é {}", "a"]) == [1, 2]

    metrics = Metrics(one.instance)
    figures = [metrics.value(f"hotrow_room_{name}", name="sale") for name in ("waiting", "inside", "admitted_total")]
    assert figures == [2, 2, 3]
    assert metrics.value("hotrow_http_requests_total", route="/v1/rooms/{name}/leave", name="sale", code="ok") == 1
    metrics.check_with_promtool()

    one.all("leave", ["b", "c", "é {}", "a"])
    eventually(lambda: redis.keys() == [f"{redis.prefix}room:{{sale}}:state"])


def test_no_second_has_more_admissions_than_the_rate(serve, redis):
    rooms = [serve(redis, rate=20, capacity=1000) for _ in range(2)]
    for user in range(70):
        rooms[user % 2].join(user).ok()

    def wait_for_ticket(user):
        eventually(lambda: rooms[user % 2].ticket(user))
        return expiry_ms(rooms[0].join(user).ok())

    times = concurrently(wait_for_ticket, range(70), workers=8)
    assert times == sorted(times)
    assert min(later - earlier for earlier, later in zip(times, times[20:])) >= 1000


def test_a_crowd_on_two_instances_never_exceeds_the_capacity(serve, redis):
    rooms = [serve(redis, capacity=30) for _ in range(2)]
    answers = concurrently(lambda n: rooms[n % 2].all("join", range(200 * n, 200 * n + 200)), range(8))
    places = [place for some in answers for place in some.values()]
    assert sum(place["state"] == "admitted" for place in places) == 30
    assert sorted(place["position"] for place in places if place["position"]) == list(range(1, 1571))
    assert rooms[1].status() == {"waiting": 1570, "inside": 30}
    metrics = Metrics(rooms[0].instance)
    assert metrics.value("hotrow_batch_size_sum", source="rooms/sale") == 800
    assert metrics.value("hotrow_batch_size_count", source="rooms/sale") <= 40


def test_those_who_come_early_are_shuffled_and_gain_nothing_by_joining_afresh(serve, config, redis):
    opening = datetime.now(timezone(timedelta(hours=9))) + timedelta(hours=1)
    room = serve(redis, opens_at=opening.isoformat(timespec="seconds"))
    room.all("join", range(200))
    place = room.join(0).ok()
    assert (place["position"], place["poll_ms"]) == (200, 30_000) and place["wait_ms"] > 3_500_000
    assert room.status() == {"waiting": 200, "inside": 0}

    queue = f"{redis.prefix}room:{{sale}}:queue"
    order = redis.client.zrange(queue, 0, -1)
    assert 20 < sum(int(user) < 100 for user in order[:100]) < 80
    room.all("leave", range(100))
    room.all("join", reversed(range(100)))
    assert redis.client.zrange(queue, 0, -1) == order

    assert room.instance.reload(config(redis, opens_at='"2020-01-01T00:00:00Z"')) is None
    assert room.position("late") == 200
    assert positions(room, order) == [None, *range(1, 200)]

    assert room.instance.reload(config(redis, opens_at=opening.isoformat())) is None
    room.all("join", range(1000, 1050))
    assert redis.client.zrange(queue, 0, 199) == [*order[1:], "late"]


def test_a_room_opens_by_itself(serve, redis):
    opening = datetime.now(timezone.utc) + timedelta(seconds=2)
    room = serve(redis, opens_at=opening.isoformat(), pass_='"1h"')
    eventually(lambda: room.ticket("a"))
    assert expiry_ms(room.join("a").ok()) - 3_600_000 >= int(opening.timestamp() * 1000)


def test_the_estimate_follows_the_rate_the_passes_and_those_who_leave(serve, redis):
    room = serve(redis, "[rooms.slow]\nrate = 1\ncapacity = 1000\n", rate=10, capacity=2)
    slow = room.other("slow").all("join", range(200)).values()
    assert all(place["wait_ms"] == 1000 * place["position"] for place in slow if place["position"])
    assert {place["poll_ms"] for place in slow if place["position"] in (2, 20, 150)} == {1000, 10_000, 30_000}

    places = room.all("join", range(7))
    assert [round(places[user]["wait_ms"] / 600_000) for user in range(2, 7)] == [1, 1, 2, 2, 3]
    assert places[2]["poll_ms"] == 250
    room.all("leave", [0, 1])
    assert room.join(6).ok()["wait_ms"] < 120_000


def test_who_stops_polling_loses_the_place_and_a_pass_ends(serve, redis):
    room = serve(redis)
    assert positions(room, ["inside", "silent", "forgetful", "patient"]) == [None, 1, 2, 3]
    pass_time(redis, 70)
    assert room.position("patient") == 3
    pass_time(redis, 70)
    room.join("forgetful").ok()
    eventually(lambda: positions(room, ["patient", "forgetful"]) == [1, 2])

    brief = serve(redis, '[rooms.brief]\nrate = 9\ncapacity = 1\npass = "1s"\n').other("brief")
    first = brief.join("a").ok()
    eventually(lambda: brief.ticket("b"))
    assert time.time() * 1000 >= expiry_ms(first)
    assert brief.ticket("a") != first["ticket"]
    eventually(lambda: brief.status() == {"waiting": 0, "inside": 0})


def test_a_place_inside_comes_free_if_nobody_fetches_its_ticket(serve, redis):
    room = serve(redis)
    room.all("join", ["inside", "gone", "next"])
    pass_time(redis, 100)
    assert room.position("next") == 2
    pass_time(redis, 17)
    room.leave("inside")
    assert eventually(lambda: room.ticket("next"))


def test_a_long_queue_costs_no_more_for_each_step(serve, private_redis):
    redis = private_redis
    room = serve(redis)
    room.all("join", range(20_001))
    ranks = calls_of(redis, "zrank")
    room.all("leave", range(1, 101))
    assert positions(room, [20_000, 15_000]) == [20_000, 15_000] and calls_of(redis, "zrank") == ranks
    assert positions(room, [5000, 101]) == [4900, 1]

    pass_time(redis, 70)
    room.join(20_000).ok()
    removals = calls_of(redis, "hdel")
    pass_time(redis, 70)
    room.leave(0)
    eventually(lambda: room.ticket(20_000))
    eventually(lambda: room.status() == {"waiting": 0, "inside": 1})
    assert calls_of(redis, "hdel") - removals >= 19_899 / 500


def test_an_outage_costs_nobody_their_place(serve, redis):
    room = serve(redis)
    room.all("join", ["inside", "first", "second"])
    assert room.instance.stop() == 0
    # As if the last step, and all polls, were ten minutes ago.
    redis.client.hincrby(f"{redis.prefix}room:{{sale}}:state", "stepped_at", -600_000)
    pass_time(redis, 600)
    assert positions(serve(redis), ["second", "first"]) == [2, 1]


def test_a_lost_reply_is_unavailable_and_keeps_the_place(serve, redis, proxy):
    network = proxy(redis)
    room = serve(network)
    room.join("inside").ok()
    network.drop_reply(rb"unlucky")
    room.join("unlucky").problem(503, "unavailable")
    eventually(lambda: room.position("next") == 2)
    assert room.position("unlucky") == 1


def test_a_full_redis_takes_no_more_users(serve, private_redis):
    room = serve(private_redis)
    room.join("inside").ok()
    private_redis.client.config_set("maxmemory", 1)
    assert "OOM" in room.join("a").problem(503, "unavailable")["detail"]
    private_redis.client.config_set("maxmemory", 0)
    assert room.position("b") == 1


def pass_through(room):
    assert positions(room, "abc") == [None, 1, 2]
    room.leave("a")
    room.reserve("order", "b", room.ticket("b")).ok()
    assert room.status() == {"waiting": 1, "inside": 1}


def test_a_room_works_on_any_deployment(serve, deployment):
    pass_through(serve(deployment))


def test_a_room_works_on_the_embedded_server(serve):
    pass_through(serve('[redis]\nurl = "embedded"\n'))


def test_bad_requests_and_settings_are_refused(hotrow, serve, config, redis):
    room = serve(redis)
    for body in ({}, {"user": ""}, {"user": "x" * 256}, {"user": 1.5}, {"user": "a\0"}, {"user": "a", "more": 1}):
        for action in ("join", "leave"):
            room.instance.post(f"{room.path}/{action}", body).problem(400, "invalid_request")
    assert 'did you mean "sale"' in room.other("sail").join("a").problem(404, "not_found")["detail"]
    assert room.status() == {"waiting": 0, "inside": 0}

    intake = 'intake = { topic = "t", key = "/key" }\n[kafka]\nbrokers = "broker.invalid:9092"\n'
    for text, cause in [
        (config(redis, rate=0), "rooms.sale.rate: it is out of range"),
        (config(redis, capacity=10**9), "rooms.sale.capacity: it is out of range"),
        (config(redis, max_waiting=0), "rooms.sale.max_waiting: it is out of range"),
        (config(redis, pass_='"10ms"'), "use 1s or more"),
        (config(redis, opens_at="2030-03-01T20:00:00"), "a time without an offset"),
        (config(redis, opens_at='"tonight"'), "write it like 2030-03-01T20:00:00+09:00"),
        (config(redis, "[rooms.bare]\nrate = 1\n"), "rooms.bare.capacity: it is not set"),
        (config(""), "rooms.sale: it needs Redis"),
        (redis.config + "[rooms.sale]\nrate = 1\ncapacity = 1\n", "rooms.sale: it needs a database"),
        (config(redis).replace('room = "sale"', 'room = "sail"'), 'there is no room "sail"'),
        (config(redis, intake), "stock.products.room: intake is set too"),
    ]:
        refused = hotrow.run("migrate", "--print", config=text)
        assert refused.returncode == 1 and cause in refused.stderr
