"""Every acknowledged add reaches the column once (C1), and a read neither doubles nor misses it (C2)."""

import itertools
import threading

import pytest

from harness import COMMIT, NoAnswer, concurrently, eventually, in_background

one_database = pytest.mark.databases("sqlite")
over_the_network = pytest.mark.databases("mysql", "postgres")

MARKED = 7_654_321  # an amount by which a proxy can tell an add's script
ADD = str(MARKED).encode()


@pytest.fixture
def own_redis(site, private_redis):
    site.redis = private_redis
    return private_redis


@pytest.mark.parametrize("point", ["after_seal", "before_commit", "after_commit", "before_drop"])
def test_a_flusher_killed_at_any_step_loses_and_doubles_nothing(site, point):
    doomed, survivor = site.serve(crash_at=f"counter.{point}"), site.serve()
    doomed.add(1, by=100)
    doomed.add(2, by=7)
    with pytest.raises(NoAnswer):
        doomed.try_flush()
    doomed.instance.wait_for_crash()
    survivor.add(1)
    assert survivor.values(1, 2) == [101, 7]
    survivor.flush()
    assert (site.stored(), survivor.values(1, 2), site.pending()) == ([101, 7, 0], [101, 7], [])


@pytest.mark.parametrize("point", ["before_commit", "after_commit"])
def test_a_flusher_killed_while_it_delivers_a_deferred_count(site, point):
    site.db.execute("UPDATE post SET views = ? WHERE id = 1", 2**63 - 1)
    survivor, doomed = site.serve(), site.serve(crash_at=f"counter.{point}")
    survivor.add(1, by=5)
    assert survivor.flush() == (0, 1, 0)
    site.db.execute("UPDATE post SET views = 0")
    with pytest.raises(NoAnswer):
        doomed.try_flush()
    assert survivor.values(1) == [5]
    survivor.flush()
    assert (site.stored(), site.deferred()) == ([5, 0, 0], {})


def test_readers_are_exact_while_two_instances_flush(site):
    instances = [site.serve(flush_every='"1ms"') for _ in range(2)]
    finished = threading.Event()

    def count(key):
        """Nobody else adds to the key, so there is one right answer to each read."""
        for total in range(1, 151):
            instances[total % 2].add(key)
            assert [views.values(key) for views in instances] == [[total]] * 2

    def hold_rows_now_and_then():
        with site.db.connect() as admin:
            for key in itertools.takewhile(lambda _: not finished.wait(0.01), itertools.cycle((1, 2, 3))):
                admin.begin()
                admin.execute("UPDATE post SET views = views WHERE id = ?", key)
                finished.wait(0.01)
                admin.commit()

    holding = in_background(hold_rows_now_and_then)
    try:
        concurrently(count, (1, 2, 3))
    finally:
        finished.set()
        holding.result()
    instances[0].flush()
    assert (site.stored(), site.pending(), site.deferred()) == ([150] * 3, [], {})


@over_the_network
def test_a_read_that_a_flush_overtakes_counts_once(site, proxy):
    network = proxy(site.redis)
    reader, flusher = site.serve(redis=network), site.serve()
    site.db.insert("post", [(MARKED, 0)])
    flusher.add(MARKED, by=5)
    assert reader.values(MARKED) == [5]  # which loads the script
    trap = network.delay_reply(ADD, 1)
    reading = in_background(lambda: reader.values(MARKED))
    trap.wait()
    flusher.flush()
    assert reading.result() == [5]


@over_the_network
def test_a_flusher_that_wakes_up_late_changes_nothing(site, proxy):
    network = proxy(site.db)
    late, prompt = site.serve(db=network), site.serve()
    late.add(1, by=100)
    network.black_hole()
    flushing = in_background(late.flush)
    eventually(lambda: site.redis.client.hget(site.hash, "sealed") == "1")
    for _ in range(2):
        prompt.add(1)
        prompt.flush()
    prompt.add(1)
    network.heal()
    assert flushing.result() == (0, 0, 0)
    assert (site.stored(), prompt.values(1)) == ([102, 0, 0], [103])


@over_the_network
def test_adds_outlast_an_sql_outage_in_bounded_space(site, proxy):
    network = proxy(site.db)
    views = site.serve(db=network)
    network.go_down()
    for _ in range(10):
        views.add(1, by=10)
        views.try_flush().problem(503, "unavailable")
    views.try_values(1).problem(503, "unavailable")
    assert len(site.pending()) == 5  # the key, its sealed entry and its open one
    network.heal()
    views.flush()
    assert (site.stored(), site.pending()) == ([100, 0, 0], [])


@over_the_network
@pytest.mark.parametrize("fault", ["drop_request", "drop_reply"])
def test_a_lost_commit_counts_once(site, proxy, fault):
    network = proxy(site.db)
    views = site.serve(db=network)
    views.add(1, by=100)
    trap = getattr(network, fault)(COMMIT)
    views.flush()
    trap.wait()
    assert (site.stored(), site.pending()) == ([100, 0, 0], [])


@one_database
@pytest.mark.parametrize("fault", ["drop_request", "drop_reply"])
def test_an_add_that_is_lost_on_the_way_counts_once_and_keeps_its_verdict(site, proxy, fault):
    network = proxy(site.redis)
    views = site.serve(redis=network, once_per='"1h"')
    views.add(2)
    for more in ({}, {"user": "kim", "id": "like"}):
        trap = getattr(network, fault)(ADD)
        assert views.add(1, by=MARKED, **more)
        trap.wait()
    assert views.values(1) == [2 * MARKED]


@one_database
@pytest.mark.parametrize("step", [0, 1], ids=["seal", "drop"])
def test_a_lost_reply_to_a_flusher_counts_once(site, proxy, step):
    network = proxy(site.redis)
    views = site.serve(redis=network)
    views.add(1)
    views.flush()  # which loads the scripts
    views.add(1)
    network.drop_reply(rb"EVALSHA", skip=step)
    views.try_flush().problem(503, "unavailable")
    assert views.values(1) == [2]
    views.flush()
    assert (site.stored(), site.pending()) == ([2, 0, 0], [])


@one_database
def test_an_add_whose_reply_is_lost_is_not_resent_to_a_redis_that_forgot_it(site, own_redis, proxy):
    network = proxy(own_redis)
    cut_off, other = site.serve(redis=network), site.serve()
    cut_off.add(2)
    network.delay_reply(ADD, 60)
    adding = in_background(lambda: cut_off.try_add(1, by=MARKED))
    eventually(lambda: other.values(1) == [MARKED])
    other.flush()
    own_redis.client.flushall()
    network.cut()
    adding.result().problem(504, "outcome_unknown")
    cut_off.add(1)
    assert other.values(1) == [MARKED + 1]


@one_database
def test_adds_are_unavailable_while_redis_is_down(site, own_redis):
    views = site.serve(deadline="500ms")
    own_redis.server.kill()
    views.try_add(1).problem(503, "unavailable")
    own_redis.server.start()
    eventually(lambda: views.try_add(1).status == 200)
    assert views.values(1) == [1]


@pytest.mark.parametrize("how", ["restart", "flushall"])
def test_counting_goes_on_after_redis_is_wiped(site, own_redis, how):
    views = site.serve()
    views.add(1, by=100)
    views.flush()
    views.add(1, by=10)
    if how == "restart":
        own_redis.server.wipe()
    else:
        own_redis.client.flushall()
    eventually(lambda: views.try_values(1).status == 200)
    views.add(1)
    assert views.values(1) == [101]
    views.flush()
    assert site.stored() == [101, 0, 0]


@pytest.mark.parametrize("how", ["restart", "in_place"])
def test_an_old_snapshot_brings_back_nothing_that_was_flushed(site, own_redis, how):
    views = site.serve()
    views.add(1, by=100)
    own_redis.client.save()
    snapshot = own_redis.client.execute_command("DUMP", site.hash, NEVER_DECODE=True)
    for key in (1, 2):
        views.add(key, by=10)
        views.flush()
    if how == "restart":
        views.instance.stop()  # so that only Redis can tell
        own_redis.server.kill()
        own_redis.server.start()
        views = site.serve()
    else:
        own_redis.client.restore(site.hash, 0, snapshot, replace=True)
    assert site.pending()
    assert views.values(1, 2) == [110, 10]
    for key in (1, 2):
        views.add(key)
    assert views.values(1, 2) == [111, 11]
    views.flush()
    assert (site.stored(), site.pending()) == ([111, 11, 0], [])


@one_database
def test_a_full_redis_refuses_adds_and_still_flushes(site, own_redis):
    views = site.serve()
    views.add(1, by=5)
    own_redis.client.config_set("maxmemory", 1)
    for key in (1, 2):
        assert "OOM" in views.try_add(key).problem(503, "unavailable")["detail"]
    assert views.flush() == (1, 0, 0)
    assert (site.stored(), site.pending()) == ([5, 0, 0], [])


@one_database
def test_instances_that_are_denied_info_settle_on_one_epoch(site, own_redis):
    own_redis.client.execute_command("ACL", "SETUSER", "default", "-info")
    instances = [site.serve(), site.serve()]
    for views in instances * 5:
        views.add(1)
    instances[0].flush()
    assert site.stored() == [10, 0, 0]
    assert site.db.value("SELECT COUNT(*) FROM hotrow_counter_epoch") == 2
