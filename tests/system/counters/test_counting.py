"""Adds, reads and flushes when nothing goes wrong."""

import json
import random
import uuid

import pytest

from harness import concurrently, eventually

one_database = pytest.mark.databases("sqlite")
each_kind_of_mark = pytest.mark.parametrize("once_per", ['"forever"', '"24h"'])


def test_a_read_is_stored_plus_pending_and_a_flush_moves_it(site):
    site.db.execute("UPDATE post SET views = 40 WHERE id = 1")
    views = site.serve()
    assert [views.add(1), views.add("01", by=5), views.add(2, by=-2)] == [True] * 3
    assert (views.values(1, 2, 3, 1), site.stored()) == ([46, -2, 0, 46], [40, 0, 0])
    assert views.flush() == (2, 0, 0)
    assert (views.values(1, 2, 3), site.stored(), site.pending()) == ([46, -2, 0], [46, -2, 0], [])
    assert views.flush() == (0, 0, 0)


def test_the_timer_flushes(site):
    site.serve(flush_every='"50ms"').add(2, by=3)
    eventually(lambda: site.stored() == [0, 3, 0])


def test_sigterm_flushes(site):
    views = site.serve()
    views.add(3)
    assert views.instance.stop() == 0
    assert site.stored() == [0, 0, 1]


def test_a_null_column_counts_as_zero(bare_site):
    bare_site.create(rows=[(1, None), (2, None)])
    views = bare_site.serve()
    views.add(1, by=2)
    assert views.values(1, 2) == [2, 0]
    views.flush()
    assert bare_site.stored() == [2, None]


@pytest.mark.databases("mysql")
def test_a_column_that_would_round_counts_is_refused(hotrow, bare_site):
    bare_site.create(views="FLOAT")
    assert "only six digits" in hotrow.run("serve", config=bare_site.config()).stderr


@pytest.mark.parametrize(
    ("column", "amount"), [("BIGINT", 2**62 + 1), ("DECIMAL(20, 0)", 2**53 + 1), ("DOUBLE PRECISION", 10**6)]
)
def test_large_amounts_are_exact(bare_site, column, amount):
    bare_site.create(views=column, rows=[(2**63 - 1, 0)])
    views = bare_site.serve()
    views.add(2**63 - 1, by=amount)
    views.flush()
    views.add(2**63 - 1, by=2)
    assert (views.values(2**63 - 1), bare_site.stored()) == ([amount + 2], [amount])


@one_database
def test_an_id_counts_once_whatever_the_key_and_instance(site):
    instances = [site.serve(), site.serve()]
    assert sum(concurrently(lambda i: instances[i % 2].add(1, id="click"), range(50))) == 1
    instances[0].flush()
    assert not instances[1].add(2, id="click")
    assert instances[1].add(2, id="Click")
    assert instances[0].values(1, 2) == [1, 1]
    assert 590 < site.redis.client.ttl(site.hash + ":id:click") <= 600


def test_names_are_quoted_and_keys_stay_text(bare_site):
    keys = ["", "it's", 'a"b', "back\\slash", "a b", "50%", "line\nbreak", "{x}", "한글😀", "'); DROP TABLE x; --"]
    bare_site.db.execute('CREATE TABLE "Shelf" ("left" VARCHAR(100) PRIMARY KEY, "count" INT)')
    bare_site.db.insert('"Shelf"', [(key, 0) for key in keys])
    views = bare_site.serve(table='"Shelf"', key='"left"', column='"count"')
    for amount, key in enumerate(keys, 1):
        views.add(key, by=amount)
    assert views.values(*keys) == list(range(1, 11))
    assert views.flush() == (10, 0, 0)
    assert dict(bare_site.db.query('SELECT * FROM "Shelf"')) == {key: n for n, key in enumerate(keys, 1)}


def test_spellings_of_one_row_are_summed(bare_site):
    bare_site.create(key=bare_site.db.caseless_text, rows=[("page", 0)])
    views = bare_site.serve()
    for key, amount in {"page": 1, "PAGE": 10, "Page": 100}.items():
        views.add(key, by=amount)
    assert views.flush() == (1, 0, 0)
    assert (bare_site.stored(), views.values("page", "pAGE")) == ([111], [111, 111])


def test_a_composite_key(bare_site):
    bare_site.db.execute("CREATE TABLE post (board INT, id VARCHAR(9), views INT, PRIMARY KEY (board, id))")
    bare_site.db.insert("post", [(1, "a", 0)])
    views = bare_site.serve(key='["board", "id"]', create="{}")
    for key in ([1, "a"], ["01", "a"], [2, 'b"']):
        views.add(key)
    assert views.values(json.dumps([1, "a"]), json.dumps([2, 'b"'])) == [2, 1]
    assert views.flush() == (2, 0, 0)
    assert bare_site.db.query("SELECT * FROM post ORDER BY board") == [(1, "a", 2), (2, 'b"', 1)]
    views.try_add(1).problem(400, "invalid_request")


def test_a_uuid_key(bare_site):
    bare_site.create(key=bare_site.db.pick(sqlite="BLOB", mysql="BINARY(16)", postgres="UUID"), rows=[])
    views, key = bare_site.serve(create="{}"), uuid.uuid4()
    for spelling in (str(key), key.hex.upper()):
        views.add(spelling)
        views.flush()
    assert (bare_site.stored(), views.values(key.hex)) == ([2], [2])


@pytest.mark.databases("mysql")
def test_a_flush_is_not_an_edit(site):
    site.db.execute("ALTER TABLE post ADD edited DATETIME DEFAULT '2020-01-01' ON UPDATE CURRENT_TIMESTAMP")
    views = site.serve()
    views.add(1)
    views.flush()
    assert site.db.query("SELECT views, YEAR(edited) FROM post WHERE id = 1") == [(1, 2020)]


def test_more_keys_than_one_batch_holds(bare_site):
    keys = range(1100)
    bare_site.create(rows=[(key, 0) for key in keys])
    views = bare_site.serve()
    concurrently(lambda key: views.add(key, by=key + 1), keys, workers=8)
    assert views.values(*keys[:600]) == [key + 1 for key in keys[:600]]
    assert views.flush() == (1100, 0, 0)
    assert (bare_site.stored(), bare_site.pending()) == ([key + 1 for key in keys], [])


def test_the_floor_holds_and_reports_what_it_drops(site):
    site.db.execute("UPDATE post SET views = 3")
    views = site.serve(floor=0)
    views.add(1, by=-5)
    views.add(2, by=-3)
    assert views.values(1, 2) == [0, 0]
    assert views.flush() == (2, 0, 1)
    assert site.stored() == [0, 0, 3]
    assert "dropped -2 for key 1: the floor was reached" in views.instance.log


def test_create_inserts_missing_rows(bare_site):
    db = bare_site.db
    db.execute(
        f"CREATE TABLE post (id {db.caseless_text} PRIMARY KEY, views INT NOT NULL,"
        f" kind VARCHAR(9) NOT NULL, created {db.datetime} NOT NULL)"
    )
    views = bare_site.serve(create='{ kind = "it\'s", created = ":now" }')
    for key, amount in {"a": 1, "A": 10, "b": 100}.items():
        views.add(key, by=amount)
    assert views.values("b", "never") == [100, 0]
    assert views.flush()[1:] == (0, 0)
    assert db.query("SELECT views, kind FROM post WHERE created > '2025-01-01' ORDER BY id") == [
        (11, "it's"),
        (100, "it's"),
    ]


def test_counts_for_missing_rows_are_reported_and_leave_nothing_in_redis(site):
    views = site.serve(once_per='"24h"')
    concurrently(lambda key: views.add(key, user="u"), range(3, 604), workers=8)
    assert views.try_values(3, 4, 5).problem(404, "unknown_key")["keys"] == ["4", "5"]
    assert views.flush() == (1, 600, 0)
    site.age_missing(60)
    assert views.flush() == (0, 0, 600)
    assert (site.pending(), site.deferred()) == ([], {})
    assert [key for key in site.redis.keys() if ":at:" not in key] == [site.hash, site.hash + ":users:3"]
    assert site.db.value("SELECT dropped FROM hotrow_counter") == 600
    assert "no row has that key" in views.instance.log


@one_database
@each_kind_of_mark
def test_like_and_unlike(site, once_per):
    a, b = site.serve(once_per=once_per), site.serve(once_per=once_per)
    assert not a.add(1, by=-1, user="kim")
    assert sum(concurrently(lambda i: (a, b)[i % 2].add(1, user="kim"), range(20))) == 1
    assert [a.add(1, user="lee"), a.add(2, user="kim"), a.add(1), a.add(1)] == [True] * 4
    a.flush()
    assert [b.add(1, by=-1, user="kim"), a.add(1, by=-1, user="kim"), a.add(1, user="kim")] == [True, False, True]
    assert a.values(1, 2) == [4, 1]


def test_visitors_on_two_instances_count_once_for_each_post(site):
    chance = random.Random(5)
    visits = [(chance.choice((1, 1, 2, 3)), chance.randrange(150)) for _ in range(600)]
    both = [site.serve(once_per='"24h"', flush_every='"20ms"') for _ in range(2)]
    counted = concurrently(lambda n: both[n % 2].add(visits[n][0], user=visits[n][1]), range(len(visits)), workers=16)
    both[0].flush()
    assert sum(counted) == len(set(visits))
    assert site.stored() == [sum(post == key for post, _ in set(visits)) for key in (1, 2, 3)]


@one_database
@each_kind_of_mark
def test_a_resent_like_does_not_undo_a_later_unlike(site, once_per):
    views = site.serve(once_per=once_per)
    assert views.add(1, user="kim", id="like") and views.add(1, by=-1, user="kim", id="unlike")
    assert not views.add(1, user="kim", id="like")
    assert views.values(1) == [0]


@one_database
def test_a_mark_lapses_and_is_removed(site):
    views, marks = site.serve(once_per='"1h"'), site.hash + ":users:1"
    assert [views.add(1, user=user) for user in ("kim", "lee", "kim")] == [True, True, False]
    for user in ("kim", "lee"):
        site.redis.client.zincrby(marks, -3_600_000, user)
    assert not views.add(1, by=-1, user="kim")
    assert views.add(1, user="kim")
    assert site.redis.client.zrange(marks, 0, -1) == ["kim"]
    assert 3500 < site.redis.client.ttl(marks) <= 3600


@one_database
def test_without_once_per_a_user_counts_every_time(site):
    views = site.serve()
    assert views.add(1, user="kim") and views.add(1, user="kim")


@one_database
def test_a_bad_add_changes_nothing(site):
    views = site.serve()
    for field, values in {"key": ["x", "1abc", [1, 2]], "by": [1.5, 2**63], "id": [""], "user": ["u" * 256]}.items():
        for value in values:
            assert field in views.try_add(**{"key": 1, field: value}).problem(400, "invalid_request")["detail"]
    views.try_values("x").problem(400, "invalid_request")
    assert site.redis.keys() == []


@one_database
def test_an_add_that_would_overflow_in_redis_is_refused_alone(site):
    views = site.serve()
    views.add(1, by=2**63 - 1)
    views.try_add(1, id="again").problem(422, "rejected")
    assert views.add(2, id="again")
    assert views.values(1, 2) == [2**63 - 1, 1]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"table": '"posts"'}, "counters.views.table"),
        ({"column": '"view"'}, "counters.views.column"),
        ({"column": '"title"'}, "not a number"),
        ({"column": '"id"'}, "part of the key"),
        ({"key": '"title"'}, "not unique"),
        ({"create": "{}"}, "NOT NULL"),
        ({"create": '{ title = "t", views = 1 }'}, "filled in by the counter"),
        ({"create": '{ title = ":user" }'}, "counters.views.create.title"),
    ],
)
@one_database
def test_a_setting_that_cannot_work_is_refused(bare_site, settings, message):
    bare_site.db.execute("CREATE TABLE post (id BIGINT PRIMARY KEY, views INT, title VARCHAR(9) NOT NULL)")
    for command in ("check", "serve"):
        ended = bare_site.hotrow.run(command, config=bare_site.config(**settings))
        assert ended.returncode == 1
        assert message in ended.stdout + ended.stderr
