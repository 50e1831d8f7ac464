"""The search copy, against a stand-in for the index."""

import json
import random

import pytest

from harness import Certificate, concurrently, eventually
from harness.metrics import Metrics
from harness.search_index import SearchIndex, failure

on_sqlite = pytest.mark.databases("sqlite")


@pytest.fixture
def index(resources):
    """With a document for each of the site's posts."""
    index = resources.enter_context(SearchIndex())
    for key in (1, 2, 3):
        index.put(key, {"title": f"post {key}", "viewCount": 0})
    return index


def search(url, field="viewCount", index="posts", more=""):
    return f'{{ url = "{url}", index = "{index}", field = "{field}"{more} }}'


def indexed(index, keys=(1, 2, 3)):
    return [index.get(key)["viewCount"] for key in keys]


def backlog(site):
    return site.db.value("SELECT COUNT(*) FROM hotrow_search_backlog")


def wait_until_copied(site):
    eventually(lambda: backlog(site) == 0)


def count(views, *keys, by=1):
    for key in keys:
        views.add(key, by=by)
    views.flush()


def test_the_field_gets_the_column_and_nothing_else_changes(site, index):
    site.db.execute("UPDATE post SET views = ? WHERE id = 1", 2**62)
    count(site.serve(search=search(index.url)), 1, 2, 2)
    wait_until_copied(site)
    assert index.get(1) == {"title": "post 1", "viewCount": 2**62 + 1}
    assert indexed(index) == site.stored()
    assert index.writes == {"1": 1, "2": 1}


def test_odd_keys_stay_text_in_created_rows_and_a_nested_field(bare_site, index):
    bare_site.create(key="VARCHAR(600)", rows=[])
    keys = ['a"}}\n{"delete":{"_id":"1', "조회\\수"]
    for key in keys:
        index.put(key, {"stats": {"likes": 7}})
    count(bare_site.serve(search=search(index.url, "stats.views"), create="{}"), *keys, "x" * 513)
    wait_until_copied(bare_site)
    assert [index.get(key) for key in keys] == [{"stats": {"likes": 7, "views": 1}}] * 2


@on_sqlite
def test_only_an_item_that_got_429_is_sent_again(site, index):
    index.item_refusals["2"] = [429, 503]
    count(site.serve(search=search(index.url)), 1, 2, 3)
    wait_until_copied(site)
    assert indexed(index) == [1, 1, 1]
    assert index.attempts == {"1": 1, "2": 3, "3": 1}
    assert index.writes == {"1": 1, "2": 1, "3": 1}


@on_sqlite
@pytest.mark.parametrize(
    "refusal, said",
    [
        ((429, json.dumps(failure(429)).encode()), "answered 429 es_rejected_execution_exception"),
        ((200, b"<html>Welcome</html>"), "not one of Elasticsearch"),
        ((200, b'{"errors": false, "items": []}'), "not one of Elasticsearch"),
    ],
    ids=["429", "html", "no items"],
)
def test_counts_outlast_a_refused_request(site, index, refusal, said):
    update = index.pause("_bulk")
    views = site.serve(search=search(index.url))
    count(views, 1)
    update.wait()
    index.refusal = refusal
    update.release()
    views.instance.wait_for_log(said)
    index.refusal = None
    eventually(lambda: indexed(index) == [1, 0, 0])
    views.instance.wait_for_log("search copy works again")


@on_sqlite
def test_a_lost_reply_counts_once(site, index):
    index.lost_replies = 1
    count(site.serve(search=search(index.url)), 1)
    wait_until_copied(site)
    assert (indexed(index), index.lost_replies) == ([1, 0, 0], 0)


def test_a_silent_index_blocks_no_flush_and_the_backlog_has_each_row_once(site, index):
    update = index.pause("_bulk")
    views = site.serve(search=search(index.url), deadline="50s")
    count(views, 1)
    update.wait()
    for _ in range(10):
        count(views, 1, 2)
    assert (site.stored(), indexed(index), backlog(site)) == ([11, 10, 0], [0, 0, 0], 2)
    update.release()
    wait_until_copied(site)
    assert indexed(index) == [11, 10, 0]


@on_sqlite
@pytest.mark.parametrize("then", [5, -1], ids=["a higher count", "back to the document's count"])
def test_a_request_that_arrives_late_is_refused(site, index, then):
    late = index.pause("_bulk")
    first = site.serve(search=search(index.url))
    count(first, 1)
    late.wait()
    first.instance.kill()
    site.db.execute("UPDATE post SET views = views + ? WHERE id = 1", then)
    site.serve(search=search(index.url))
    wait_until_copied(site)
    late.release()
    assert indexed(index) == [1 + then, 0, 0]


@on_sqlite
def test_a_slow_instance_does_not_bring_back_an_older_count(site, index):
    lookup = index.pause("_mget")
    slow = site.serve(search=search(index.url), deadline="50s")
    count(slow, 1)
    lookup.wait()
    count(site.serve(search=search(index.url)), 1)
    wait_until_copied(site)
    lookup.release()
    eventually(lambda: index.attempts["1"] == 2)
    assert indexed(index) == [2, 0, 0]


@on_sqlite
def test_a_document_that_is_indexed_meanwhile_is_written_again(site, index):
    update = index.pause("_bulk")
    count(site.serve(search=search(index.url)), 1)
    update.wait()
    index.put(1, {"title": "edited", "viewCount": 0})
    update.release()
    eventually(lambda: index.get(1) == {"title": "edited", "viewCount": 1})


@on_sqlite
@pytest.mark.parametrize("point", ["counter.after_commit", "search.before_update", "search.before_finish"])
def test_a_crash_loses_and_doubles_nothing(site, index, point):
    doomed = site.serve(search=search(index.url), flush_every='"50ms"', crash_at=point)
    doomed.try_add(1, by=3)
    doomed.instance.wait_for_crash()
    assert backlog(site) == 1
    site.serve(search=search(index.url))
    wait_until_copied(site)
    assert indexed(index) == site.stored() == [3, 0, 0]


@on_sqlite
def test_a_missing_document_is_reported_and_not_created(site, index):
    index.delete(2)
    update = index.pause("_bulk")
    views = site.serve(search=search(index.url))
    count(views, 1, 2, 3)
    update.wait()
    index.delete(3)
    update.release()
    wait_until_copied(site)
    assert (indexed(index, [1]), index.get(2), index.get(3)) == ([1], None, None)
    assert "has no document for key 2 and 1 more" in views.instance.log


@on_sqlite
def test_counts_wait_for_a_missing_index_unless_their_row_goes(site, index):
    index.exists = False
    views = site.serve(search=search(index.url))
    count(views, 1, 2)
    views.instance.wait_for_log("no such index")
    site.db.execute("DELETE FROM post WHERE id = 2")
    index.exists = True
    wait_until_copied(site)
    assert indexed(index) == [1, 0, 0]


@on_sqlite
def test_a_rejected_count_is_reported_and_kept_and_blocks_no_other(site, index):
    index.item_refusals["1"] = [400]
    views = site.serve(search=search(index.url))
    count(views, 1)
    views.instance.wait_for_log("rejects the count for key 1: mapper_parsing_exception")
    assert Metrics(views.instance).value("hotrow_background_failing", task="search update") == 1
    count(views, 2)
    eventually(lambda: indexed(index) == [0, 1, 0] and backlog(site) == 1)
    site.db.execute("UPDATE hotrow_search_backlog SET due_ms = 0")
    eventually(lambda: indexed(index) == [1, 1, 0])


@on_sqlite
def test_stopping_does_not_wait_for_a_silent_request_and_copies_the_last_counts(site, index):
    silent = index.pause("_bulk")
    views = site.serve(search=search(index.url), deadline="1h")
    count(views, 1)
    silent.wait()
    views.add(2)
    assert views.instance.stop() == 0
    assert indexed(index) == [1, 1, 0]


def test_the_documented_statement_copies_every_row(bare_site, index):
    keys = range(1, 2501)
    bare_site.create(rows=[(key, key * 2) for key in keys])
    for key in keys:
        index.put(key, {})
    bare_site.serve(search=search(index.url))
    bare_site.db.execute("INSERT INTO hotrow_search_backlog (counter, row_key) SELECT 'views', id FROM post")
    wait_until_copied(bare_site)
    assert indexed(index, keys) == bare_site.stored()
    assert len(index.requests) == 1 + 3 * 3


def test_three_instances_converge_through_refusals_and_a_kill(bare_site, index):
    keys, chance = range(1, 21), random.Random(1)
    bare_site.create(rows=[(key, 0) for key in keys])
    for key in keys:
        index.put(key, {"viewCount": 0})
        index.item_refusals[str(key)] = [429] * chance.randrange(3)
    index.lost_replies = 2
    *survivors, victim = [bare_site.serve(search=search(index.url), flush_every='"20ms"') for _ in range(3)]
    while index.writes.total() < 100:
        adds = [(chance.choice(survivors), chance.choice(keys), chance.randint(-3, 5) or 1) for _ in range(40)]
        concurrently(lambda add: add[0].add(add[1], by=add[2]), adds, workers=4)
        if index.writes.total() > 40 and victim.instance.running:
            victim.instance.kill()
    survivors[0].flush()
    wait_until_copied(bare_site)
    assert indexed(index, keys) == bare_site.stored()


@on_sqlite
def test_credentials_and_headers_reach_the_index_and_no_log(site, index):
    index.refusal = 401, json.dumps({"error": {"type": "security_exception", "reason": "p@ss word"}}).encode()
    url = index.url.replace("//", "//ann:${PASSWORD}@") + "/proxy"
    config = site.config(search=search(url, more=', headers = { X-Tenant = "t1" }'))
    checked = site.hotrow.run("check", config=config, env={"PASSWORD": "p@ss word"})
    assert "warning  counters.views.search: the index answered 401 security_exception\n" in checked.stdout
    assert checked.returncode == 0 and "word" not in checked.stdout + checked.stderr
    [(path, headers)] = index.requests
    assert (path, headers["X-Tenant"]) == ("/proxy/posts/_mget", "t1")
    assert headers["Authorization"] == "Basic YW5uOnBAc3Mgd29yZA=="


@on_sqlite
@pytest.mark.parametrize(
    "name, trusted, said",
    [
        ("IP:127.0.0.1", True, 'reached the index "posts"'),
        ("IP:127.0.0.1", False, "its certificate is not trusted"),
        ("DNS:other.test", True, "its certificate is not trusted: IP address mismatch"),
    ],
    ids=["trusted", "unknown authority", "other name"],
)
def test_https_needs_a_trusted_certificate_for_the_host(site, resources, tmp_path, name, trusted, said):
    certificate = Certificate(tmp_path / "index.pem", name)
    index = resources.enter_context(SearchIndex(certificate))
    env = {"SSL_CERT_FILE": str(certificate.path)} if trusted else {}
    assert said in site.hotrow.run("check", config=site.config(search=search(index.url)), env=env).stdout
    assert bool(index.requests) == said.startswith("reached")


@on_sqlite
def test_settings_that_cannot_work_are_refused(site, index):
    for setting, value in [
        ("url", search("127.0.0.1")),
        ("index", search(index.url, index="a/../b")),
        ("index", search(index.url, index="")),
        ("field", search(index.url, field="stats.")),
        ("headers.A", search(index.url, more=', headers = { A = "b\\r\\nC: d" }')),
    ]:
        done = site.hotrow.run("serve", config=site.config(search=value))
        assert done.returncode == 1 and f"counters.views.search.{setting}: " in done.stderr


@on_sqlite
def test_an_index_whose_source_is_not_whole_is_refused(site, index):
    config = site.config(search=search(index.url))
    for index.source, cause in [
        ({"excludes": ["viewCount", "body"]}, "has excludes"),
        ({"includes": ["title", "viewCount"]}, "has includes"),
        ({"enabled": False}, "is disabled"),
    ]:
        for command in [["check"], ["serve", "--listen", "127.0.0.1:0"]]:
            done = site.hotrow.run(*command, config=config)
            said = f'counters.views.search.index: the _source of the index "posts-v1.0" {cause}'
            assert done.returncode == 1 and said in done.stdout + done.stderr
    assert site.db.tables() == ["post"]
    index.source = {"includes": [], "excludes": ["viewCount"]}
    assert site.hotrow.run("check", config=config).returncode == 0
    index.shows_mapping = False
    refused = site.hotrow.run("serve", config=config)
    assert refused.returncode == 1 and "indices:admin/mappings/get" in refused.stderr


@on_sqlite
@pytest.mark.parametrize(
    "setting, value, said",
    [("source", {"excludes": ["body"]}, "has excludes"), ("shows_mapping", False, "indices:admin/mappings/get")],
)
def test_counts_wait_while_an_update_might_erase_a_field(site, index, setting, value, said):
    views = site.serve(search=search(index.url))
    count(views, 1)
    wait_until_copied(site)
    harmless = getattr(index, setting)
    setattr(index, setting, value)
    count(views, 2)
    eventually(lambda: index.attempts["2"] or views.instance.log.count(said) == 1)
    assert (index.attempts["2"], backlog(site)) == (0, 1)
    assert Metrics(views.instance).value("hotrow_background_failing", task="search copy") == 1
    setattr(index, setting, harmless)
    eventually(lambda: indexed(index) == [1, 1, 0])
