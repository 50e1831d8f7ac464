"""One row that is locked, full or rejecting holds up no other."""

import pytest

from harness import eventually, in_background

row_locks = pytest.mark.databases("mysql", "postgres")


@row_locks
def test_views_of_a_row_that_an_admin_holds_arrive_afterwards(site):
    views = site.serve(flush_every='"50ms"')
    admin = site.db.transaction()
    admin.execute("UPDATE post SET views = views + 100 WHERE id = 2")
    for total in (1, 2):
        for key in (1, 2, 3):
            views.add(key)
        assert views.flush()[1:] == (1, 0)
        assert (site.stored(), site.deferred()) == ([total, 0, total], {"2": total})
        assert views.values(1, 2, 3) == [total] * 3
    assert views.instance.log.count("deferred 1 for key 2: the row is locked") == 1
    admin.commit()
    eventually(lambda: site.stored() == [2, 102, 2])
    assert (views.values(2), site.deferred()) == ([102], {})


@pytest.mark.databases("sqlite")
def test_views_wait_in_redis_while_an_admin_is_the_one_writer(site):
    views = site.serve(deadline="1s", flush_every='"50ms"')
    admin = site.db.transaction()
    views.add(1)
    views.try_flush().problem(503, "unavailable")
    assert views.values(1) == [1]
    admin.commit()
    eventually(lambda: site.stored() == [1, 0, 0])


@row_locks
def test_another_instance_delivers_what_a_dead_one_deferred(site):
    first, admin = site.serve(), site.db.transaction()
    admin.execute("UPDATE post SET views = 7 WHERE id = 1")
    first.add(1)
    assert first.flush() == (0, 1, 0)
    first.instance.kill()
    first.instance.wait()
    admin.commit()
    site.serve(flush_every='"50ms"')
    eventually(lambda: site.stored() == [8, 0, 0])


def test_a_row_that_breaks_a_constraint_waits_until_its_count_fits(bare_site):
    bare_site.create(views="INT CHECK (views <= 10)", rows=[(key, 0) for key in range(9)])
    views = bare_site.serve()
    for key in range(9):
        views.add(key, by=11 if key in (0, 5) else 1)
    assert views.flush() == (7, 2, 0)
    assert (bare_site.stored(), views.values(0, 5)) == ([0, 1, 1, 1, 1, 0, 1, 1, 1], [11, 11])
    assert "deferred 11 for key 5" in views.instance.log
    views.add(5, by=-2)
    assert views.flush() == (1, 1, 0)
    assert (bare_site.stored()[5], bare_site.deferred(), bare_site.pending()) == (9, {"0": 11}, [])


@pytest.mark.databases("mysql")
def test_a_trigger_that_is_broken_for_one_row_delays_no_other(site):
    broken = "IF NEW.id = 2 THEN DELETE FROM nowhere; END IF"
    site.db.execute(f"CREATE TRIGGER broken BEFORE UPDATE ON post FOR EACH ROW {broken}")
    views = site.serve()
    for key in (1, 2, 3):
        views.add(key)
    assert views.flush() == (2, 1, 0)
    site.db.execute("DROP TRIGGER broken")
    assert (views.flush(), site.stored()) == ((1, 0, 0), [1, 1, 1])


@row_locks
def test_a_count_that_overflows_arrives_once_the_column_is_widened(bare_site):
    db = bare_site.db
    bare_site.create(views="INT", rows=[(1, 2**31 - 1), (2, 0)])
    views = bare_site.serve()
    views.add(1)
    views.add(2)
    assert views.flush() == (1, 1, 0)
    db.execute("ALTER TABLE post " + ("MODIFY views BIGINT" if db.kind == "mysql" else "ALTER views TYPE BIGINT"))
    assert views.flush() == (1, 0, 0)
    assert bare_site.stored() == [2**31, 1]


def test_a_column_never_passes_64_bits(site):
    site.db.execute("UPDATE post SET views = ? WHERE id = 1", 2**63 - 1)
    views = site.serve()
    views.add(1)
    views.add(2)
    assert views.flush() == (1, 1, 0)
    assert site.stored() == views.values(1, 2, 3) == [2**63 - 1, 1, 0]


def test_a_deferred_count_is_dropped_with_its_row(bare_site):
    bare_site.create(views="INT CHECK (views = 0)")
    views = bare_site.serve()
    views.add(1)
    assert views.flush() == (0, 1, 0)
    bare_site.db.execute("DELETE FROM post WHERE id = 1")
    assert views.flush() == (0, 1, 0)
    bare_site.age_missing(60)
    assert views.flush() == (0, 0, 1)
    assert bare_site.deferred() == {}


@row_locks
def test_more_deferred_counts_than_one_batch_holds(bare_site):
    bare_site.create(rows=[(key, 0) for key in range(600)])
    views, admin = bare_site.serve(), bare_site.db.transaction()
    admin.execute("UPDATE post SET views = 1")
    for key in range(600):
        views.add(key)
    assert views.flush() == (0, 600, 0)
    admin.commit()
    assert views.flush() == (600, 0, 0)
    assert bare_site.stored() == [2] * 600


def serve_side_table(site, checked=""):
    parent = f"FOREIGN KEY (id) REFERENCES post (id){checked}"
    site.db.execute(f"CREATE TABLE stats (id BIGINT PRIMARY KEY, views INT, {parent})")
    return site.serve(table='"stats"', create="{}")


def test_a_row_that_cannot_be_created_is_set_aside_even_if_only_commit_says_so(site):
    views = serve_side_table(site, "" if site.db.kind == "mysql" else " DEFERRABLE INITIALLY DEFERRED")
    for key in (1, 9, 2):
        views.add(key)
    assert views.flush() == (2, 1, 0)
    assert views.values(1, 9, 2) == [1, 1, 1]
    site.db.insert("post", [(9, 0)])
    assert views.flush() == (1, 0, 0)
    assert site.db.query("SELECT * FROM stats ORDER BY id") == [(1, 1), (2, 1), (9, 1)]


@row_locks
def test_a_locked_parent_delays_only_its_own_new_row(site):
    views, admin = serve_side_table(site), site.db.transaction()
    admin.query("SELECT * FROM post WHERE id = 2 FOR UPDATE")
    for key in (1, 2, 3):
        views.add(key)
    assert views.flush() == (2, 1, 0)
    admin.commit()
    assert views.flush() == (1, 0, 0)
    assert site.db.column("SELECT views FROM stats") == [1, 1, 1]


@pytest.mark.databases("mysql")
def test_a_key_that_the_column_cannot_hold_is_a_missing_row(bare_site):
    bare_site.create(key="VARCHAR(3) CHARACTER SET latin1", rows=[("?", 0), ("abc", 0)])
    views = bare_site.serve()
    for key in ("😀", "abcd", "abc"):
        views.add(key)
    assert views.flush() == (1, 2, 0)
    bare_site.age_missing(60)
    assert views.flush() == (0, 0, 2)
    assert bare_site.stored() == [0, 1]


@pytest.mark.databases("postgres")
def test_new_counts_are_flushed_amid_a_long_walk_through_deferred_ones(bare_site):
    site, stuck = bare_site, range(1, 301)
    site.create(rows=[(key, 0) for key in [0, *stuck]])
    views = site.serve(deadline="60s")
    site.db.insert(
        "hotrow_counter_deferred (counter, row_key, amount, reason)", [("views", str(key), 1, "") for key in stuck]
    )
    site.db.execute("CREATE SEQUENCE tries")
    site.db.execute(
        "CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql AS"
        " $$ BEGIN PERFORM nextval('tries'), pg_sleep(0.004); RAISE 'no'; END $$"
    )
    site.db.execute("CREATE TRIGGER no BEFORE UPDATE ON post FOR EACH ROW WHEN (OLD.id > 0) EXECUTE FUNCTION refuse()")
    walk = in_background(views.flush)
    eventually(lambda: site.db.value("SELECT is_called FROM tries"))
    views.add(0)
    assert walk.result() == (1, len(stuck), 0)
    assert site.stored()[0] == 1
