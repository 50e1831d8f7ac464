"""Counts in Redis belong to one database and one definition, and none is left behind in silence."""

import shutil

import pytest

from harness import Database, concurrently, eventually, shared_url

one_database = pytest.mark.databases("sqlite")


@pytest.fixture
def new_site(site, resources, tmp_path):
    """Gives another site on the same Redis and prefix, with an empty database or a copy of the first."""

    def make(copy=False):
        db = site.db
        if db.kind == "sqlite":
            if copy:
                db.execute("VACUUM INTO ?", str(tmp_path / "other.db"))
            other = resources.enter_context(Database.sqlite(tmp_path / "other.db"))
        else:
            other = resources.enter_context(Database.fresh(shared_url(db.kind)))
            if copy:
                copy_tables(site, other)
        return type(site)(site.hotrow, other, site.redis)

    return make


def copy_tables(site, other):
    assert site.hotrow.run("migrate", config=other.config).returncode == 0
    other.execute("CREATE TABLE post (id BIGINT PRIMARY KEY, views BIGINT)")
    restore(other, back_up(site.db))


def back_up(db):
    return {table: db.query(f"SELECT * FROM {table}") for table in db.tables()}


def restore(db, backup):
    for table, rows in backup.items():
        db.execute(f"DELETE FROM {table}")
        db.insert(table, rows)


def kill(views):
    views.instance.kill()
    views.instance.wait()


def claim(site, views):
    """Runs the statement that the log offers."""
    assert "1 pending counts are left in Redis" in views.instance.log
    site.db.execute(views.instance.log.partition("a restore, run: ")[2].splitlines()[0])


@pytest.mark.parametrize("copy", [False, True], ids=["unrelated", "copy"])
def test_two_databases_on_one_redis_keep_their_own_counts(site, new_site, copy):
    ours = site.serve(flush_every='"20ms"', once_per='"1h"')
    other = new_site(copy)
    if not copy:
        other.create()
    theirs = other.serve(flush_every='"20ms"', once_per='"1h"')
    assert all(concurrently(lambda n: ours.add(1, user=n, id=n), range(400), workers=8))
    assert theirs.values(1) == [0]
    theirs.flush()
    ours.flush()
    assert (site.stored(), other.stored()) == ([400, 0, 0], [0, 0, 0])
    assert theirs.add(1, user=0, id=0)


def test_a_printed_migration_has_no_id_in_it(site):
    assert len({site.hotrow.run("migrate", "--print", config=site.config()).stdout for _ in range(2)}) == 1
    assert site.hotrow.run("migrate", config=site.config()).returncode == 0
    assert site.db.query("SELECT id FROM hotrow_counter") == []


def test_a_database_that_is_behind_redis_leaves_its_counts_and_says_how_to_claim_them(site):
    """It is a copy under the same name on another server, or the original after a restore."""
    first = site.serve()
    backup = back_up(site.db)
    first.add(1, by=100)
    first.flush()
    first.add(2, by=7)
    kill(first)
    restore(site.db, backup)
    views = site.serve()
    assert (views.flush(), views.values(2)) == ((0, 0, 0), [0])
    views.add(2)
    claim(site, views)
    views.flush()
    assert (site.stored(), views.values(2)) == ([0, 8, 0], [8])


@one_database
def test_a_database_that_has_moved_claims_its_counts_while_no_instance_runs(site, new_site):
    first = site.serve(once_per='"1h"')
    first.add(1, user="kim")
    kill(first)
    moved = new_site(copy=True)
    views = moved.serve(once_per='"1h"')
    assert views.instance.stop() == 0
    claim(moved, views)
    views = moved.serve(once_per='"1h"')
    assert not views.add(1, user="kim")
    assert (views.flush(), moved.stored()) == ((1, 0, 0), [1, 0, 0])


@one_database
def test_a_database_that_has_moved_is_told_of_its_marks(site, new_site):
    first = site.serve(once_per='"1h"')
    first.add(1, user="kim")
    assert first.instance.stop() == 0
    moved = new_site(copy=True)
    log = moved.serve(once_per='"1h"').instance.log
    moved.db.execute(log.partition("a restore, run: ")[2].splitlines()[0])
    assert not moved.serve(once_per='"1h"').add(1, user="kim")


def test_a_failover_that_loses_a_flush_keeps_what_is_pending(site):
    views = site.serve(once_per='"1h"')
    backup = back_up(site.db)
    views.add(1, by=100)
    views.flush()
    views.add(2, user="kim")
    restore(site.db, backup)
    assert (views.flush(), site.stored()) == ((1, 0, 0), [0, 1, 0])
    assert "this database lacks counts that were flushed from Redis" in views.instance.log
    assert not site.serve(once_per='"1h"').add(2, user="kim")


@one_database
def test_a_copy_that_nothing_told_apart_at_start_parts_once_both_flush(site, new_site, tmp_path):
    ours = site.serve()
    other = new_site(copy=True)
    other.db.execute("UPDATE hotrow_counter SET location = ?", str(tmp_path / "other.db"))
    theirs = other.serve()
    for views in (ours, theirs) * 2:
        views.add(1)
        views.flush()
    assert "a copy of it shares the counter's keys" in theirs.instance.log
    ours.add(2)
    assert (theirs.flush(), ours.flush()) == ((0, 0, 0), (1, 0, 0))


def test_counts_are_not_forgotten_in_silence_when_our_tables_are_dropped(site):
    first = site.serve()
    first.add(1, by=5)
    kill(first)
    for table in set(site.db.tables()) - {"post"}:
        site.db.execute(f"DROP TABLE {table}")
    views = site.serve(flush_every='"50ms"')
    claim(site, views)
    eventually(lambda: site.stored() == [5, 0, 0])


@one_database
def test_a_running_instance_follows_a_new_id_with_what_it_has_pending(site):
    first = site.serve()
    first.add(1)
    site.db.execute("UPDATE hotrow_counter SET location = 'before a move'")
    second = site.serve()
    second.add(1, by=10)
    first.flush()
    first.add(1, by=100)
    assert (site.stored(), second.values(1)) == ([11, 0, 0], [111])


@one_database
def test_a_copied_file_is_told_from_its_original(site, tmp_path, resources):
    first = site.serve()
    first.add(1)
    kill(first)
    site.db.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    copy = resources.enter_context(Database.sqlite(shutil.copy(tmp_path / "shop.db", tmp_path / "staging.db")))
    assert site.serve(db=copy).flush() == (0, 0, 0)
    assert site.serve().flush() == (1, 0, 0)


def leave_pending(site, views):
    views.add(1)


def leave_deferred(site, views):
    views.add(9)
    views.flush()


def leave_mark(site, views):
    views.add(1, user="kim")
    views.flush()


FOREVER, AN_HOUR = {"once_per": '"forever"'}, {"once_per": '"1h"'}


@pytest.fixture
def two_tables(site):
    site.db.execute("ALTER TABLE post ADD likes BIGINT")
    site.db.execute("ALTER TABLE post ADD number BIGINT")
    site.db.execute("CREATE UNIQUE INDEX by_number ON post (number)")
    site.db.execute("CREATE TABLE comment (id BIGINT PRIMARY KEY, views BIGINT)")
    return site


@one_database
@pytest.mark.parametrize(
    ("leave", "before", "after", "affected"),
    [
        (leave_pending, {}, {"table": '"comment"'}, "pending counts"),
        (leave_pending, {}, {"key": '"number"'}, "pending counts"),
        (leave_deferred, {}, {"column": '"likes"'}, "deferred counts"),
        (leave_mark, FOREVER, FOREVER | {"table": '"comment"'}, "once_per marks"),
        (leave_mark, AN_HOUR, AN_HOUR | {"table": '"comment"'}, "once_per marks"),
        (leave_mark, FOREVER, AN_HOUR, "once_per marks"),
        (leave_mark, FOREVER, {}, "once_per marks"),
        (leave_mark, AN_HOUR, FOREVER, "once_per marks"),
    ],
)
def test_a_change_under_which_stored_counts_or_marks_would_mean_something_else(
    two_tables, leave, before, after, affected
):
    site = two_tables
    views = site.serve(**before)
    leave(site, views)
    kill(views)
    stored = back_up(site.db)
    refused = site.hotrow.start("serve", "--listen", "127.0.0.1:0", config=site.config(**after))
    assert refused.wait(timeout=10) == 1
    assert f"its {affected} would mean something else" in refused.log
    checked = site.hotrow.run("check", config=site.config(**after))
    assert checked.returncode == 1 and f"its {affected} would mean" in checked.stdout + checked.stderr
    assert back_up(site.db) == stored


@one_database
@pytest.mark.parametrize(
    ("leave", "before", "after"),
    [
        (leave_pending, {}, FOREVER),
        (leave_mark, AN_HOUR, {"once_per": '"2h"'}),
        (leave_mark, AN_HOUR, {}),
        (leave_mark, {}, {"column": '"likes"'}),
    ],
)
def test_a_change_that_leaves_their_meaning_alone(two_tables, leave, before, after):
    views = two_tables.serve(**before)
    leave(two_tables, views)
    kill(views)
    two_tables.serve(**after).flush()
    assert two_tables.stored() == [1, 0, 0]


@one_database
def test_an_instance_with_the_old_definition_writes_nothing(two_tables):
    old = two_tables.serve(**FOREVER)
    new = two_tables.serve(column='"likes"', **FOREVER)
    old.try_add(1, user="kim").problem(503, "unavailable")
    old.add(1)
    old.try_flush().problem(503, "unavailable")
    new.flush()
    assert two_tables.db.query("SELECT views, likes FROM post WHERE id = 1") == [(0, 1)]


@one_database
@pytest.mark.parametrize("settings", [AN_HOUR, FOREVER])
def test_counts_marks_and_ids_follow_a_rename(site, settings):
    first = site.serve(**settings)
    first.add(9)
    first.flush()
    first.add(1, user="kim", id="like")
    first.add(2)
    kill(first)
    site.db.insert("post", [(9, 0)])
    config = site.config(**settings).replace("counters.views", "counters.hits")
    assert site.hotrow.run("rename", "counters.views", "counters.hits", config=config).returncode == 0
    hits = site.hotrow.serve(config)
    for repeat in ({"user": "kim"}, {"user": "lee", "id": "like"}):
        assert not hits.post("/v1/counters/hits/add", {"key": 1, **repeat}).ok()["counted"]
    hits.post("/v1/counters/hits/flush").ok()
    assert site.stored() == [1, 1, 0, 1]


@one_database
def test_pending_counts_follow_a_renamed_column_once_it_is_accepted(site):
    first = site.serve()
    first.add(1)
    kill(first)
    site.db.execute("ALTER TABLE post RENAME COLUMN views TO hits")
    assert site.hotrow.run("accept", "counters.views", config=site.config(column='"hits"')).returncode == 0
    site.serve(column='"hits"').flush()
    assert site.db.column("SELECT hits FROM post ORDER BY id") == [1, 0, 0]
