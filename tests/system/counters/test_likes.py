"""With once_per = "forever", a user's mark and the count commit together in SQL, and outlive Redis (C3)."""

import random

import pytest

from harness import COMMIT, NoAnswer, concurrently, eventually, in_background
from harness.search_index import SearchIndex

one_database = pytest.mark.databases("sqlite")
over_the_network = pytest.mark.databases("mysql", "postgres")

FOREVER = {"once_per": '"forever"'}


def marks(site):
    return site.db.value("SELECT COUNT(*) FROM hotrow_counter_mark")


def test_marks_outlive_redis(site):
    views = site.serve(**FOREVER)
    assert all(concurrently(lambda user: views.add(1, user=user), range(100), workers=8))
    views.flush()
    site.redis.client.unlink("none", *site.redis.keys())
    counted = concurrently(lambda user: views.add(1, user=user, by=1 if user < 50 else -1), range(100), workers=8)
    views.flush()
    assert (counted, site.stored(), views.values(1)) == ([False] * 50 + [True] * 50, [50, 0, 0], [50])


@pytest.mark.parametrize("create", [False, True])
def test_spellings_of_one_key_are_one_like(bare_site, create):
    db = bare_site.db
    bare_site.create(key=db.caseless_text, rows=[] if create else [("cafe", 0)])
    spellings = ["cafe", "Cafe", "CAFE", "cafe " if db.kind == "mysql" else "cAfe"]
    both = [bare_site.serve(**FOREVER, **({"create": "{}"} if create else {})) for _ in range(2)]
    assert sum(concurrently(lambda n: both[n % 2].add(spellings[n // 2 % 4], user="kim"), range(32))) == 1
    assert (bare_site.stored(), both[0].values(*spellings)) == ([1], [1] * 4)
    assert [both[1].add(key, user="kim", by=-1) for key in reversed(spellings)] == [True, False, False, False]
    assert (bare_site.stored(), marks(bare_site)) == ([0], 0)


@pytest.mark.databases("postgres")
def test_a_mark_is_under_the_key_that_a_new_row_was_given(bare_site):
    bare_site.create(key="CHAR(6)", rows=[])
    views = bare_site.serve(create="{}", **FOREVER)
    assert [views.add("cafe", user="kim") for _ in range(2)] == [True, False]
    assert bare_site.stored() == [1]


def test_a_like_is_in_the_column_when_it_is_answered_and_a_read_adds_what_is_pending(site):
    views = site.serve(**FOREVER)
    assert views.add(1, by=10) and views.add(1, user="kim")
    assert (site.stored(), views.values(1)) == ([1, 0, 0], [11])
    assert views.try_add(9, user="kim", id="like").problem(404, "unknown_key")["keys"] == [9]
    site.db.insert("post", [(9, 0)])
    assert views.add(9, user="kim", id="like")


def test_two_instances_keep_each_column_equal_to_its_marks(site):
    both, chance = [site.serve(**FOREVER) for _ in range(2)], random.Random(3)
    adds = [(chance.choice((1, 1, 2)), chance.randrange(12), chance.choice((1, -1)), n // 2) for n in range(500)]

    def send(n):
        key, user, by, id = adds[n]
        return both[n % 2].add(key, user=user, by=by, id=id)

    counted = [add for add, is_counted in zip(adds, concurrently(send, range(500), workers=32)) if is_counted]
    assert len({id for *_, id in counted}) == len(counted)
    assert site.stored() == [sum(by for post, _, by, _ in counted if post == key) for key in (1, 2, 3)]
    assert sum(site.stored()) == marks(site)


@pytest.mark.parametrize(("point", "is_kept"), [("before_commit", False), ("after_commit", True)])
def test_a_crash_keeps_both_the_mark_and_the_count_or_neither(site, point, is_kept):
    with pytest.raises(NoAnswer):
        site.serve(crash_at=f"like.{point}", **FOREVER).try_add(1, user="kim", id="like")
    assert (site.stored()[0], marks(site)) == (is_kept, is_kept)
    assert site.serve(**FOREVER).add(1, user="kim", id="like") != is_kept
    assert (site.stored()[0], marks(site)) == (1, 1)


@over_the_network
def test_a_like_needs_sql_and_an_add_without_a_user_does_not(site, proxy):
    network = proxy(site.db)
    views = site.serve(db=network, deadline="1s", **FOREVER)
    network.drop_reply(rb"hotrow_counter_mark.*" + COMMIT)
    views.try_add(1, user="kim", id="like").problem(504, "outcome_unknown")
    network.go_down()
    views.try_add(2, user="kim").problem(503, "unavailable")
    assert views.add(3)
    network.heal()
    assert not eventually(lambda: views.try_add(1, user="kim", id="like").ok())["counted"]
    assert views.values(1, 2, 3) == [1, 0, 1]


@over_the_network
def test_a_locked_row_delays_only_its_own_likes(site):
    views, admin = site.serve(deadline="60s", **FOREVER), site.db.transaction()
    admin.execute("UPDATE post SET views = 100 WHERE id = 1")
    waiting = in_background(lambda: views.add(1, user="kim"))
    assert all(views.add(2, user=user) for user in range(20))
    assert not waiting.done()
    admin.commit()
    assert waiting.result() and site.stored() == [101, 20, 0]


@over_the_network
def test_a_locked_parent_delays_only_the_like_that_creates_its_row(site):
    site.db.execute("CREATE TABLE stats (id BIGINT PRIMARY KEY, views INT, FOREIGN KEY (id) REFERENCES post (id))")
    views, admin = site.serve(table='"stats"', create="{}", deadline="60s", **FOREVER), site.db.transaction()
    admin.query("SELECT * FROM post WHERE id = 1 FOR UPDATE")
    waiting = in_background(lambda: views.add(1, user="kim"))
    assert all(views.add(2, user=user) for user in range(5))
    views.try_add(9, user="kim").problem(422, "rejected")
    assert not views.add(3, user="kim", by=-1)
    assert not waiting.done()
    admin.commit()
    assert waiting.result() and site.db.query("SELECT * FROM stats ORDER BY id") == [(1, 1), (2, 5)]


def test_a_constraint_rejects_only_the_likes_that_break_it(bare_site):
    bare_site.create(views="INT CHECK (views <= 10)")
    views = bare_site.serve(**FOREVER)
    answers = concurrently(lambda n: views.try_add(1 if n < 30 else 2, user=n), range(40))
    assert sorted(answer.status for answer in answers) == [200] * 20 + [422] * 20
    assert (bare_site.stored(), marks(bare_site)) == ([10, 10, 0], 20)


@one_database
def test_the_floor_applies_to_each_unlike_and_spares_a_count_that_is_deferred(site):
    views = site.serve(floor=0, **FOREVER)
    assert views.add(1, user="kim") and views.add(2, user="kim")
    site.db.execute("UPDATE post SET views = 0")
    site.db.insert("hotrow_counter_deferred (counter, row_key, amount, reason)", [("views", "2", 3, "locked")])
    assert views.add(1, user="kim", by=-1) and views.add(2, user="kim", by=-1)
    assert (views.values(1, 2), site.db.value("SELECT dropped FROM hotrow_counter")) == ([0, 2], 1)
    assert "dropped -1 for key 1: the floor was reached" in views.instance.log


def test_the_id_of_a_like_is_kept_for_ten_minutes(site):
    views = site.serve(flush_every='"50ms"', **FOREVER)
    assert views.add(1, user="kim", id="a") and views.add(1, user="lee", id="b")
    assert not views.add(2, user="park", id="a")
    site.db.execute("UPDATE hotrow_counter_add SET expires_ms = expires_ms - 540000")
    site.db.execute("UPDATE hotrow_counter_add SET expires_ms = expires_ms - 60000 WHERE id = 'a'")
    eventually(lambda: site.db.value("SELECT COUNT(*) FROM hotrow_counter_add") == 1)
    assert [views.add(2, user="park", id=id) for id in "ba"] == [False, True]


@one_database
def test_a_like_reaches_the_search_index(site, resources):
    index = resources.enter_context(SearchIndex())
    index.put(1, {"likes": 0})
    views = site.serve(search=f'{{ url = "{index.url}", index = "posts", field = "likes" }}', **FOREVER)
    views.add(1, user="kim")
    eventually(lambda: index.get(1) == {"likes": 1})
