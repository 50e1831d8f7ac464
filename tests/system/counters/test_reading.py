"""Reading a user's marks, and the counts of keys of which some have no row."""

import pytest

from harness import concurrently


@pytest.mark.parametrize("once_per", ["1h", "forever"])
def test_marks_are_what_an_add_would_find(bare_site, once_per):
    bare_site.create(key=bare_site.db.caseless_text, rows=[("cafe", 0), ("tea", 0)])
    views = bare_site.serve(once_per=f'"{once_per}"')
    assert views.add("CAFE", user="kim") and views.add("tea", user="lee")
    assert views.try_marks("Cafe", "tea", user="kim").ok() == {
        "marks": [{"key": "Cafe", "marked": True}, {"key": "tea", "marked": False}]
    }
    assert views.marks("kim", *range(300), "cafe", "cafe") == [False] * 300 + [True, True]
    found = concurrently(lambda user: views.marks(user, "cafe", "TEA"), ["kim", "lee", "KIM"] * 5)
    assert found == [[True, False], [False, True], [False, False]] * 5
    assert views.add("cafe", user="kim", by=-1)
    assert views.marks("kim", "cafe", "CAFE") == [False, False]


@pytest.mark.databases("sqlite")
def test_a_mark_that_has_lapsed_is_not_shown_and_a_bad_read_is_refused(site):
    views = site.serve(once_per='"1h"')
    assert views.add(1, user="kim") and views.add(1, user="lee")
    site.redis.client.zincrby(f"{site.hash}:users:1", -3_600_000, "kim")
    assert (views.marks("kim", 1), views.marks("lee", 1)) == ([False], [True])
    views.try_marks(1).problem(400, "invalid_request")
    views.try_marks(1, user="").problem(400, "invalid_request")
    views.try_marks(user="kim").problem(400, "invalid_request")
    views.try_marks("one", user="kim").problem(400, "invalid_request")


@pytest.mark.databases("sqlite")
def test_values_can_skip_missing_rows_and_marks_need_once_per(site):
    views = site.serve()
    assert views.add(2, by=5) and views.add(9)
    found = views.try_values(9, 2, 8, 1, missing="skip").ok()["values"]
    assert [(str(count["key"]), count["value"]) for count in found] == [("2", 5), ("1", 0)]
    assert views.try_values(9, missing="skip").ok() == {"values": []}
    views.try_values(9, 2).problem(404, "unknown_key")
    views.try_values(2, missing="zero").problem(400, "invalid_request")
    assert "once_per" in views.try_marks(1, user="kim").problem(400, "invalid_request")["detail"]
