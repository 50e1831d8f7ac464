"""With `record`, a counter's marks are the rows of a table of the user's."""

import random
import re

import pytest

from harness import NoAnswer, concurrently, in_background

one_database = pytest.mark.databases("sqlite")
over_the_network = pytest.mark.databases("mysql", "postgres")

VALUES = 'post_id = ":key", member = ":user"'


def record(values=VALUES, table="liked"):
    return {"once_per": '"forever"', "record": f'{{ table = "{table}", values = {{ {values} }} }}'}


def create_liked(db, member="VARCHAR(20)", more="", rows=()):
    db.execute(f"CREATE TABLE liked (post_id BIGINT NOT NULL, member {member} NOT NULL{more})")
    db.insert("liked", rows)


def liked(db):
    return sorted(db.query("SELECT post_id, member FROM liked"))


def test_a_board_keeps_likes_and_dislikes_in_one_table(hotrow, db, redis):
    db.execute("CREATE TABLE write_free (wr_id INT PRIMARY KEY, wr_good INT, wr_nogood INT)")
    db.execute(
        f"CREATE TABLE board_good (bg_id {db.serial_key}, bo_table VARCHAR(20) NOT NULL, wr_id INT NOT NULL,"
        f" mb_id VARCHAR(20) NOT NULL, bg_flag VARCHAR(255) NOT NULL, bg_datetime {db.datetime},"
        " UNIQUE (bo_table, wr_id, mb_id))"
    )
    db.insert("write_free", [(1, 1, 1), (2, 0, 0)])
    before = [("free", 1, "kim", "good"), ("free", 1, "lee", "nogood"), ("qna", 1, "park", "good")]
    db.insert("board_good (bo_table, wr_id, mb_id, bg_flag)", before)
    counters = "".join(
        f'[counters.{flag}]\ntable = "write_free"\nkey = "wr_id"\ncolumn = "wr_{flag}"\nonce_per = "forever"\n'
        'record = { table = "board_good", values = { bo_table = "free", wr_id = ":key", mb_id = ":user",'
        f' bg_flag = "{flag}", bg_datetime = ":now" }} }}\n'
        for flag in ("good", "nogood")
    )
    board = hotrow.serve(db.config + redis.config + counters)

    def vote(flag, user, key=1, by=1):
        return board.post(f"/v1/counters/{flag}/add", {"key": key, "user": user, "by": by})

    def marked(flag):
        answers = [board.get(f"/v1/counters/{flag}/marks", user=user, key=1) for user in ("kim", "lee", "park")]
        return [answer.ok()["marks"][0]["marked"] for answer in answers]

    assert (marked("good"), marked("nogood")) == ([True, False, False], [False, True, False])
    assert not vote("good", "kim").ok()["counted"]
    assert "a row of another kind" in vote("good", "lee").problem(422, "rejected")["detail"]
    assert not vote("good", "lee", by=-1).ok()["counted"]
    assert not vote("good", "park", by=-1).ok()["counted"]
    changes = [("good", "park", 1), ("good", "kim", -1), ("nogood", "lee", -1), ("good", "lee", 1)]
    assert all(vote(flag, user, by=by).ok()["counted"] for flag, user, by in changes)
    rows = db.query("SELECT bo_table, mb_id, bg_flag, bg_datetime IS NULL FROM board_good ORDER BY bg_id")
    assert rows == [("qna", "park", "good", True), ("free", "park", "good", False), ("free", "lee", "good", False)]
    assert db.query("SELECT wr_good, wr_nogood FROM write_free WHERE wr_id = 1") == [(2, 0)]

    votes = concurrently(lambda n: vote(("good", "nogood")[n % 2], n // 2, key=2), range(40))
    assert sorted(answer.status for answer in votes) == [200] * 20 + [422] * 20
    assert db.value("SELECT wr_good + wr_nogood FROM write_free WHERE wr_id = 2") == 20
    assert db.value("SELECT COUNT(*) FROM hotrow_counter_mark") == 0


def test_users_are_equal_as_the_column_compares_them_even_without_a_unique_index(site):
    create_liked(site.db, member=site.db.caseless_text, rows=[(3, "Lee"), (3, "LEE")])
    both, chance = [site.serve(**record()) for _ in range(2)], random.Random(5)
    assert both[0].marks("lee", 3, 2) == [True, False]
    assert [both[0].add(3, user="lee", by=by) for by in (1, -1, -1)] == [False, True, False]
    assert (liked(site.db), site.stored()) == ([], [0, 0, -1])

    users = ["kim", "Kim", "KIM", "park", "PARK", "o'neil\\"]
    adds = [(chance.choice((1, 2)), chance.choice(users), chance.choice((1, 1, -1))) for _ in range(150)]
    concurrently(lambda n: both[n % 2].add(adds[n][0], user=adds[n][1], by=adds[n][2]), range(150), workers=16)
    marks = [(key, user.lower()) for key, user in liked(site.db)]
    assert len(set(marks)) == len(marks)
    assert site.stored()[:2] == [sum(post == key for post, _ in marks) for key in (1, 2)]


def test_a_user_that_the_table_cannot_take_fails_alone(site):
    create_liked(site.db, "BIGINT", ", CHECK (member <> 13)", [(1, 0)])
    views = site.serve(**record())
    assert "takes only an integer" in views.try_add(1, user="kim").problem(422, "rejected")["detail"]
    assert (views.add(1, user="kim", by=-1), views.marks("kim", 1), liked(site.db)) == (False, [False], [(1, 0)])
    assert [views.add(1, user=user) for user in ("042", 42)] == [True, False]
    answers = concurrently(lambda user: views.try_add(2, user=user).status, range(20))
    assert answers == [422 if user == 13 else 200 for user in range(20)]
    assert (site.stored(), len(liked(site.db))) == ([1, 19, 0], 21)


def test_a_composite_key_is_stored_by_its_parts_once_its_row_is_created(bare_site):
    db = bare_site.db
    db.execute("CREATE TABLE post (board VARCHAR(9), id BIGINT, views INT, PRIMARY KEY (board, id))")
    create_liked(db, more=", board VARCHAR(9), FOREIGN KEY (board, post_id) REFERENCES post (board, id)")
    values = 'board = ":key.board", post_id = ":key.id", member = ":user"'
    views = bare_site.serve(key='["board", "id"]', create="{}", **record(values))
    assert [views.add([board, 1], user="kim") for board in ("free", "free", "qna")] == [True, False, True]
    assert views.add(["qna", 1], user="kim", by=-1)
    assert views.marks("kim", '["free",1]', '["qna",1]', '["free",2]') == [True, False, False]
    assert db.query("SELECT * FROM liked") == [(1, "kim", "free")]
    assert db.query("SELECT board, views FROM post ORDER BY board") == [("free", 1), ("qna", 0)]
    assert [views.add(["qna", 1], user="lee", by=0) for _ in range(2)] == [True, False]


@one_database
def test_a_crash_before_the_commit_keeps_neither_the_row_nor_the_count(site):
    create_liked(site.db)
    with pytest.raises(NoAnswer):
        site.serve(crash_at="like.before_commit", **record()).try_add(1, user="kim")
    assert (site.stored(), liked(site.db)) == ([0, 0, 0], [])


@one_database
def test_a_write_that_a_trigger_skips_does_not_count(site):
    create_liked(site.db, rows=[(1, "kim")])
    for event in "INSERT", "DELETE":
        site.db.execute(f"CREATE TRIGGER no_{event} BEFORE {event} ON liked BEGIN SELECT RAISE(IGNORE); END")
    views = site.serve(**record())
    assert "was not deleted" in views.try_add(1, user="kim", by=-1).problem(422, "rejected")["detail"]
    assert "has not stored" in views.try_add(1, user="lee").problem(422, "rejected")["detail"]
    assert site.stored() == [0, 0, 0]


@over_the_network
def test_what_the_application_writes_at_the_same_time_is_not_counted_again(site):
    create_liked(site.db, more=", PRIMARY KEY (post_id, member)", rows=[(1, "kim")])
    views, application = site.serve(deadline="60s", **record()), site.db.transaction()
    application.execute("DELETE FROM liked WHERE post_id = 1 AND member = 'kim'")
    application.insert("liked", [(2, "lee")])
    unlike = in_background(lambda: views.add(1, user="kim", by=-1))
    like = in_background(lambda: views.add(2, user="lee"))
    assert all(views.add(3, user=user) for user in range(5))
    application.commit()
    assert (unlike.result(), like.result(), site.stored()) == (False, False, [0, 0, 5])


@pytest.mark.databases("postgres")
def test_check_names_the_rights_that_the_record_needs(hotrow, private_db, redis):
    db = private_db
    db.execute("CREATE TABLE post (id BIGINT PRIMARY KEY, views BIGINT)")
    create_liked(db)
    user, url = db.new_user()
    db.execute(f"GRANT SELECT, UPDATE ON post TO {user}")
    settings = {"table": '"post"', "key": '"id"', "column": '"views"', **record()}
    config = db.config_for(url) + redis.config + "[counters.views]\n"
    config += "".join(f"{name} = {value}\n" for name, value in settings.items())

    def check():
        done = hotrow.run("check", config=config)
        return done.stdout + done.stderr

    assert "its marks cannot be read" in check()
    db.execute(f"GRANT SELECT ON liked TO {user}")
    assert set(re.findall(r'cannot (\w+) in table "(\w+)"', check())) == {("INSERT", "liked"), ("DELETE", "liked")}
    db.execute("ALTER TABLE liked ENABLE ROW LEVEL SECURITY")
    assert "row-level security may hide marks" in check()


def refusal(site, **settings):
    done = site.hotrow.run("check", config=site.config(**settings))
    assert done.returncode != 0
    return done.stdout + done.stderr


@one_database
def test_a_record_that_cannot_work_is_refused_with_its_setting(site):
    create_liked(site.db, more=", flag INT NOT NULL, at DATETIME")
    for settings, setting, cause in [
        (record() | {"once_per": '"1h"'}, "record", 'set once_per = "forever"'),
        (record(""), "record.values", "it is not set"),
        (record(table="likes"), "record.table", "likes"),
        (record('id = ":key", views = ":user"', table="post"), "record.table", "holds the count"),
        (record('post_id = ":key"'), "record.values", "whose mark"),
        (record('member = ":user"'), "record.values", "which key"),
        (record(), "record.values", '"flag" of "liked" is NOT NULL'),
        (record(VALUES + ', flag = ":quantity"'), "record.values.flag", "stands for nothing"),
        (record(VALUES + ', flag = "good"'), "record.values.flag", "cannot hold"),
        (record('post_id = ":key", at = ":user"'), "record.values.at", "cannot be found by"),
    ]:
        said = refusal(site, **settings)
        assert f"counters.views.{setting}" in said and cause in said


@one_database
def test_marks_do_not_change_their_place_unnoticed(site):
    db, flagged = site.db, record(VALUES + ", flag = 1")
    create_liked(db, more=", flag INT, at DATETIME")
    first = site.serve(once_per='"forever"')
    assert first.add(1, user="kim")
    assert "its once_per marks would mean something else: record.table was not set" in refusal(site, **flagged)
    assert site.hotrow.run("accept", "counters.views", config=site.config(**flagged)).returncode == 0
    first.try_add(1, user="lee").problem(503, "unavailable")

    # While the record is empty, the marks left in hotrow's own table are no obstacle to changing it.
    views = site.serve(**record(VALUES + ", flag = 2"))
    assert views.marks("kim", 1) == [False] and views.add(2, user="kim")
    assert "record.values was" in refusal(site, **flagged)
    db.execute("DELETE FROM hotrow_counter_mark")
    assert "record.table was" in refusal(site, once_per='"forever"')
    with_time = site.config(**record(VALUES + ', flag = 2, at = ":now"'))
    assert site.hotrow.run("check", config=with_time).returncode == 0
