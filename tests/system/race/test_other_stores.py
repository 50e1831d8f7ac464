"""The strategies that need Kafka or a search server."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from confluent_kafka.admin import AdminClient

from devkit.kafka import ApacheKafka, MockKafka
from devkit.opensearch import OpenSearch
from harness import Http

LOAD = {"requests": 20, "workers": 4}


class Indices(ThreadingHTTPServer):
    """Indices that can be created, added to, refreshed, counted by one term, and deleted."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), IndexHandler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.documents, self.visible = {}, {}
        self.refusal = None  # of every document

    def answer(self, method, path, body):
        match method, path.split("/")[1:]:
            case "PUT", [index]:
                self.documents[index] = []
            case "DELETE", [index]:
                del self.documents[index]
            case "POST", [_, "_doc"] if self.refusal:
                return 429, {"error": self.refusal}
            case "POST", [index, "_doc"]:
                self.documents.get(index, []).append(body)
            case "POST", [index, "_refresh"]:
                self.visible[index] = list(self.documents[index])
            case "POST", [index, "_count"]:
                return 200, {"count": self.visible[index].count(body["query"]["term"])}
        return 200, {}


class IndexHandler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        status, answer = self.server.answer(self.command, self.path, json.loads(body or "null"))
        self.send_response(status)
        self.send_header("Content-Length", str(len(text := json.dumps(answer).encode())))
        self.end_headers()
        self.wfile.write(text)

    do_PUT = do_DELETE = do_POST


@pytest.fixture
def indices():
    with Indices() as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield server
        server.shutdown()


def race_search(race, url):
    result = race("views", strategies="search-events", search=url, **LOAD)["search-events"]
    assert (result["correct"], result["found"], result["search_requests"], result["sql_trips"]) == (True, 20, 21, 0)


def race_kafka(race, url):
    result = race("stock", strategies="kafka", kafka=url, stock=15, **LOAD)["kafka"]
    assert (result["correct"], result["found"], result["queued"], result["kafka_messages"]) == (True, 0, 20, 20)
    assert result["sql_trips"] == 15 * 4 + 5


def test_counts_views_in_an_index_and_deletes_it(race, indices):
    race_search(race, indices.url)
    assert indices.documents == {}


def test_a_strategy_that_fails_does_not_stop_the_others(race, hotrow, indices, tmp_path):
    indices.refusal = "<b>full</b>"
    results = race("views", status=1, strategies="search-events,side-table", search=indices.url, html="r.html", **LOAD)

    assert results["search-events"]["verdict"] == "failed" and "429" in results["search-events"]["reason"]
    assert results["side-table"]["correct"]
    assert indices.documents == {}
    assert "&lt;b&gt;full" in (tmp_path / "r.html").read_text()


def test_sells_through_kafka(race, resources):
    race_kafka(race, resources.enter_context(MockKafka()).url)


@pytest.mark.peers
@pytest.mark.timeout(1200)
def test_on_opensearch(race, resources):
    server = resources.enter_context(OpenSearch())
    race_search(race, server.url)
    http = Http(server.url)
    resources.callback(http.close)
    assert http.get("/hotrow_race_*").json == {}


@pytest.mark.peers
@pytest.mark.timeout(1200)
def test_on_apache_kafka(race, resources):
    broker = resources.enter_context(ApacheKafka())
    race_kafka(race, broker.url)
    assert AdminClient({"bootstrap.servers": broker.url}).list_topics(timeout=30).topics == {}
