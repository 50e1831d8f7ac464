"""Keys that are spelled in several ways, have no row yet, or cannot be stored as they are."""

import secrets
from urllib.parse import urlsplit

import pytest

from harness import Connection, Database, concurrently, eventually, shared_url

one_database = pytest.mark.databases("sqlite")
over_the_network = pytest.mark.databases("mysql", "postgres")


@pytest.fixture
def cafe(bare_site):
    bare_site.create(key=bare_site.db.caseless_text, rows=[("cafe", 0)])
    return bare_site


def test_a_read_has_what_is_pending_under_every_spelling(cafe):
    adder, reader = cafe.serve(), cafe.serve()
    for key, amount in {"cafe": 1, "Cafe": 10, "CAFE": 100}.items():
        adder.add(key, by=amount)
    assert [reader.values(key) for key in ("cafe", "Cafe", "cAfE")] == [[111]] * 3


def test_a_visitor_counts_once_under_every_spelling(cafe):
    a, b = (cafe.serve(once_per='"1h"') for _ in range(2))
    assert [a.add("Cafe", user="kim"), b.add("cafe", user="kim"), b.add("CAFE", user="kim")] == [True, False, False]
    assert [b.add("CAFE", user="kim", by=-1), a.add("Cafe", user="kim", by=-1)] == [True, False]
    assert a.add("Cafe", user="kim") and a.values("cafe") == [1]


@over_the_network
@pytest.mark.parametrize("fault", ["go_down", "black_hole"])
def test_adds_to_a_caseless_key_succeed_while_sql_is_down(cafe, proxy, fault):
    network = proxy(cafe.db)
    views = cafe.serve(db=network, once_per='"1h"', deadline="4s")
    assert views.add("Cafe", user="kim")
    getattr(network, fault)()
    assert [views.add("CAFE", user="lee"), views.add("CAFE", user="lee")] == [True, False]
    assert not views.add("Cafe", user="kim") and not views.add("cafe", user="kim")
    network.heal()
    views.instance.wait_for_log("key lookup works again")
    assert not views.add("CAFE", user="lee") and not views.add("CAFE", user="kim")
    views.flush()
    assert cafe.stored() == [2]


def test_counts_wait_for_a_row_whose_insert_commits_late(site):
    views = site.serve()
    for _ in range(10):
        views.add(9)
        assert views.flush() == (0, 1, 0)
    site.age_missing(50)
    assert views.flush() == (0, 1, 0)
    site.db.insert("post", [(9, 0)])
    assert (views.values(9), views.flush(), site.stored()[-1], site.deferred()) == ([10], (1, 0, 0), 10, {})


@one_database
def test_each_count_for_a_missing_row_gets_its_whole_minute(site):
    views = site.serve()
    for _ in range(2):
        views.add(9)
        assert views.flush() == (0, 1, 0)
        site.age_missing(50)
    assert views.flush() == (0, 1, 0)
    site.age_missing(10)
    assert (views.flush(), site.deferred()) == ((0, 0, 1), {})
    assert "dropped 2 for key 9: no row has that key" in views.instance.log


@one_database
def test_only_so_many_keys_wait_for_their_rows(site):
    views = site.serve()
    waiting = [("views", str(key), 1, "", 2**60) for key in range(100, 10_099)]
    site.db.insert("hotrow_counter_deferred (counter, row_key, amount, reason, missing_ms)", waiting)
    for key in (8, 9, 100, 1):
        views.add(key)
    assert views.flush() == (1, 10_000, 1)
    assert "dropped 1 for key 9: no row has that key, and too many wait for one" in views.instance.log


@pytest.mark.databases("postgres")
def test_a_count_for_a_row_that_a_policy_hides_is_never_dropped(bare_site, private_db):
    site, db = bare_site, private_db
    site.db = db
    site.create()
    user, url = db.new_user()
    db.execute(f"GRANT ALL ON post TO {user}; GRANT CREATE ON SCHEMA public TO {user}")
    with Database(url) as as_user:
        views = site.serve(db=as_user)
    db.execute("ALTER TABLE post ENABLE ROW LEVEL SECURITY")
    views.add(1)
    for _ in range(2):
        assert views.flush() == (0, 1, 0)
        site.age_missing(60)
    assert "row-level security" in views.instance.log
    db.execute(f"CREATE POLICY everything ON post TO {user} USING (true)")
    assert (views.flush(), site.stored()) == ((1, 0, 0), [1, 0, 0])


@pytest.mark.databases("mysql")
def test_no_add_is_lost_when_the_key_column_is_widened_under_an_instance(bare_site):
    bare_site.create(key="VARCHAR(20) CHARACTER SET utf8mb3", rows=[("a", 0)])
    views = bare_site.serve(flush_every='"50ms"')
    bare_site.db.execute("ALTER TABLE post MODIFY id VARCHAR(20) CHARACTER SET utf8mb4")
    bare_site.db.insert("post", [("😀", 0)])
    for key in ("😀", "a"):
        views.add(key)
    views.flush()
    eventually(lambda: bare_site.stored() == [1, 1], timeout=20)


@pytest.mark.databases("mysql")
def test_a_pending_key_that_no_longer_fits_its_column_stays_text(bare_site):
    bare_site.create(key="VARCHAR(20)", rows=[("1", 0)])
    views = bare_site.serve()
    views.add("0 + 1")
    views.add("1", by=10)
    views.instance.kill()
    views.instance.wait()
    bare_site.db.execute("ALTER TABLE post MODIFY id INT UNSIGNED")
    assert (bare_site.serve().flush(), bare_site.stored()) == ((1, 1, 0), [10])


def assert_is_never_created(site, key, good_key):
    views = site.serve(create="{}", once_per='"forever"')
    for _ in range(2):
        views.add(key)
        views.add(good_key)
        assert views.flush() == (1, 1, 0)
    assert views.try_add(key, user="kim").code in ("unknown_key", "rejected")
    site.age_missing(60)
    assert (views.flush(), site.db.query("SELECT * FROM post")) == ((0, 0, 1), [(good_key, 2)])


@pytest.mark.databases("mysql")
def test_create_makes_no_row_for_key_0_of_an_auto_increment_column(bare_site):
    bare_site.create(key="BIGINT AUTO_INCREMENT", rows=[])
    assert_is_never_created(bare_site, 0, 5)
    bare_site.db.execute("INSERT INTO post (views) VALUES (0)")
    assert bare_site.db.value("SELECT MAX(id) FROM post") == 6


def test_create_makes_no_row_that_the_database_stores_under_another_key(bare_site):
    db = bare_site.db
    bare_site.create(rows=[])
    shift = "IF NEW.id = 7 THEN {} NEW.id = (SELECT COUNT(*) + 100 FROM post); END IF"
    if db.kind == "postgres":
        body = f"BEGIN {shift.format('')}; RETURN NEW; END"
        db.execute(f"CREATE FUNCTION shift() RETURNS trigger LANGUAGE plpgsql AS $$ {body} $$")
    trigger = db.pick(
        sqlite="AFTER INSERT ON post BEGIN UPDATE post SET id = rowid + 100 WHERE id = 7; END",
        mysql=f"BEFORE INSERT ON post FOR EACH ROW {shift.format('SET')}",
        postgres="BEFORE INSERT ON post FOR EACH ROW EXECUTE FUNCTION shift()",
    )
    db.execute(f"CREATE TRIGGER shift {trigger}")
    assert_is_never_created(bare_site, 7, 5)


@pytest.fixture
def korean_site(bare_site, resources):
    """On PostgreSQL in EUC_KR, which has no emoji."""
    admin, name = resources.enter_context(Connection(shared_url("postgres"))), f"test_{secrets.token_hex(6)}"
    admin.execute(f"CREATE DATABASE {name} ENCODING 'EUC_KR' LOCALE 'C' TEMPLATE template0")
    resources.callback(admin.execute, f"DROP DATABASE {name} WITH (FORCE)")
    bare_site.db = resources.enter_context(Database(urlsplit(admin.url)._replace(path=name).geturl()))
    bare_site.create(key="TEXT", rows=[("글", 0)])
    return bare_site


@pytest.mark.databases("postgres")
def test_a_key_that_the_database_cannot_encode_fails_alone(korean_site):
    views = korean_site.serve(once_per='"forever"')
    adds = [("글", {}), ("😀", {}), ("글", {"user": "kim"}), ("😀", {"user": "kim"}), ("글", {"user": "😀"})] * 4
    answers = concurrently(lambda add: views.try_add(add[0], **add[1]), adds)
    assert [answer.code for answer in answers] == ["ok", "rejected", "ok", "rejected", "rejected"] * 4
    views.try_values("😀").problem(422, "rejected")
    assert (views.flush(), korean_site.stored()) == ((1, 0, 0), [5])


@pytest.mark.databases("postgres")
def test_such_a_key_that_was_taken_while_sql_was_down_does_not_stop_the_flush(korean_site, proxy):
    network = proxy(korean_site.db)
    views = korean_site.serve(db=network, create="{}")
    network.go_down()
    for key in ("글", "😀", "새 글"):
        views.add(key)
    network.heal()
    assert (views.flush(), korean_site.stored(), korean_site.pending()) == ((2, 0, 1), [1, 1], [])
    assert "dropped 1 for key 😀: the database's encoding cannot hold the key" in views.instance.log
