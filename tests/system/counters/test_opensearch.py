"""The search copy, against a real OpenSearch."""

import pytest

from devkit.opensearch import OpenSearch
from harness import Http, eventually

pytestmark = [pytest.mark.peers, pytest.mark.databases("sqlite"), pytest.mark.timeout(1200)]

MAPPING = {"dynamic": "strict", "properties": {"title": {"type": "text"}, "views": {"type": "integer"}}}


def test_counts_reach_a_strict_index_through_a_restart(site, resources):
    server = resources.enter_context(OpenSearch())
    index = Http(server.url)
    resources.callback(index.close)
    index.headers["Content-Type"] = "application/json"
    site.db.insert("post", [(4, 2**40)])
    search = f'{{ url = "{server.url}", index = "posts", field = "views" }}'
    views = site.serve(search=search, deadline="60s")

    def document(key):
        return index.get(f"/posts/_doc/{key}").json

    views.add(1, by=2)
    views.flush()
    views.instance.wait_for_log("index_not_found_exception")
    assert views.instance.stop() == 0
    index.request("PUT", "/posts", {"settings": {"number_of_replicas": 0}, "mappings": MAPPING}).ok()
    for key in (1, 2, 4):
        assert index.request("PUT", f"/posts/_doc/{key}", {"title": "t", "views": 0}).status == 201

    views = site.serve(search=search, deadline="60s")
    for key, by in [(2, 5), (3, 1), (4, 1)]:
        views.add(key, by=by)
    views.flush()
    eventually(lambda: [document(key)["_source"]["views"] for key in (1, 2)] == [2, 5], timeout=120)
    views.instance.wait_for_log("has no document for key 3")
    views.instance.wait_for_log("rejects the count for key 4: mapper_parsing_exception")
    assert (document(1)["_source"], document(3)["found"]) == ({"title": "t", "views": 2}, False)

    # What the stand-in of the other tests assumes: an equal count is a write, and an older request is refused.
    before = document(2)
    site.db.execute("UPDATE post SET views = 4 WHERE id = 2")
    views.add(2)
    views.flush()
    eventually(lambda: document(2)["_seq_no"] > before["_seq_no"], timeout=120)
    action = '{"update":{"_id":"2","if_seq_no":%(_seq_no)d,"if_primary_term":%(_primary_term)d}}\n' % before
    late = index.post("/posts/_bulk", (action + '{"doc":{"views":1}}\n').encode()).ok()
    assert (late["items"][0]["update"]["status"], document(2)["_source"]["views"]) == (409, 5)

    server.kill()
    views.add(1, by=10)
    views.flush()
    views.instance.wait_for_log("search copy fails")
    server.start()
    eventually(lambda: document(1).get("_source") == {"title": "t", "views": 12}, timeout=120)

    # The name becomes an alias of an index that searches `body` without storing it.
    pruned = {"settings": {"number_of_replicas": 0}, "mappings": {"_source": {"excludes": ["body"]}}}
    index.request("PUT", "/posts-2.0", pruned).ok()
    assert index.request("PUT", "/posts-2.0/_doc/1", {"body": "needle", "views": 12}).status == 201
    swap = [{"remove_index": {"index": "posts"}}, {"add": {"index": "posts-2.0", "alias": "posts"}}]
    index.post("/_aliases", {"actions": swap}).ok()
    views.add(1)
    views.flush()
    views.instance.wait_for_log('the _source of the index "posts-2.0" has excludes')
    index.post("/posts/_refresh").ok()
    assert index.get("/posts/_count", q="body:needle").ok()["count"] == 1
    assert site.hotrow.run("check", config=site.config(search=search)).returncode == 1
