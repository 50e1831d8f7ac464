import json
import re
from urllib.parse import urlencode

import pytest
from harness import COMMIT, eventually
from harness.metrics import Metrics
from harness.program import ROOT
from jsonschema import Draft202012Validator, ValidationError

only_sqlite = pytest.mark.databases("sqlite")

DOCUMENT = json.loads((ROOT / "app/http/assets/openapi.json").read_text())
SCHEMAS = DOCUMENT["components"]["schemas"]

SEATS = """
[stock.seats]
table = "seat"
key = "id"
status = { column = "state", available = "FREE", sold_out = "SOLD" }
any = { by = ["zone"] }

[counters.likes]
table = "seat"
key = "id"
column = "likes"
once_per = "forever"

[limits.logins]
rate = 2
per = "1h"
"""

ROOM = """
[rooms.sale]
rate = 100
capacity = 1

[stock.tickets]
table = "ticket"
key = "id"
remaining = "stock"
room = "sale"
"""

WORKER = "[jobs.work]\nworker = true\n"


def closed(node):
    """Published schemas leave room for new members of answers. Here one that they do not name is an error."""
    if isinstance(node, list):
        return [closed(each) for each in node]
    if not isinstance(node, dict):
        return node
    extra = {"additionalProperties": False} if node.get("additionalProperties") is True else {}
    return {name: closed(value) for name, value in node.items()} | extra


def objects_in(node):
    """Yields every JSON object in a document, at any depth."""
    if isinstance(node, dict):
        yield node
        node = list(node.values())
    if isinstance(node, list):
        for each in node:
            yield from objects_in(each)


def serve_for_testing(hotrow, config):
    return hotrow.start("serve", "--testing", "--listen", "127.0.0.1:0", config=config).wait_until_listening()


class Contract:
    """Calls operations by their id, and validates each request and answer against the document."""

    def __init__(self, instance):
        self.instance = instance
        self.document = closed(DOCUMENT)
        self.operations = {
            operation["operationId"]: (method.upper(), path, operation)
            for path, methods in self.document["paths"].items()
            for method, operation in methods.items()
        }
        self.succeeded = set()

    def call(self, id, owner="", /, body=None, expect="ok", **query):
        """`owner` stands for the {name} or {pool} of the path."""
        method, path, operation = self.operations[id]
        if expect == "ok":
            self.check_request(operation, body, query)
            self.succeeded.add(id)
        target = re.sub(r"\{\w+\}", owner, path) + (f"?{urlencode(query, doseq=True)}" if query else "")
        answer = self.instance.request(method, target, body)
        assert answer.code == expect, answer.text
        status = "4XX" if answer.status in (401, 403, 405, 413) else str(answer.status)
        response = self.resolve(operation["responses"][status])
        assert all(header in answer.headers for header in response.get("headers", {}))
        media_type = answer.headers.get_content_type()
        media = response["content"][media_type]
        if media_type == "application/x-ndjson":
            content = [json.loads(line) for line in answer.text.splitlines()]
            self.validate(content, {"items": media["x-line-schema"]})
        else:
            content = answer.json if media_type.endswith("json") else answer.text
            self.validate(content, media["schema"])
        return content

    def check_request(self, operation, body, query):
        if body is not None:
            self.validate(body, operation["requestBody"]["content"]["application/json"]["schema"])
        fields = [each for each in map(self.resolve, operation.get("parameters", [])) if each["in"] == "query"]
        required = [each["name"] for each in fields if each.get("required")]
        properties = {each["name"]: each["schema"] for each in fields}
        self.validate(query, {"required": required, "properties": properties, "additionalProperties": False})

    def resolve(self, node):
        if "$ref" not in node:
            return node
        kind, name = node["$ref"].split("/")[2:]
        return self.document["components"][kind][name]

    def validate(self, value, schema):
        Draft202012Validator(schema | {"components": self.document["components"]}).validate(value)


def try_stock(call):
    order = {"id": 7, "items": [{"key": "boots", "quantity": 2}], "user": "ann", "hold_ms": 600_000, "data": [1.5]}
    call("reserve", "products", order)
    call("reserve", "products", order | {"user": "bob"}, "id_reused")
    call("reserve", "products", {"id": "b", "items": [{"key": "boots", "quantity": 999}]}, "sold_out")
    call("reserve", "products", {"id": "c", "items": [{"key": "hat"}]}, "unknown_key")
    call("reserve", "products", order | {"data": "x" * 70_000}, "too_large")
    call("extend", "products", {"id": 7, "hold_ms": 700_000})
    call("confirm", "products", {"id": 7})
    call("release", "products", {"id": 7, "expect": "held"}, "wrong_state")
    call("release", "products", {"id": 7, "expect": "confirmed"})
    call("release", "products", {"id": "never sent", "items": None})
    call("restock", "products", {"id": "delivery", "items": [{"key": "boots"}]})
    call("getReservation", "products", id="7")
    call("getLevels", "products", key=["boots"])
    assert len(call("getStockEvents", "products", after=0, limit=10, wait_ms=0)["events"]) >= 4
    call("getStockBacklog", "products")


def try_changes_and_lists(call):
    boots = {"key": "boots", "quantity": 3}
    for id in ("cart", "another cart"):
        call("reserve", "products", {"id": id, "items": [boots], "user": "bob", "hold_ms": 600_000})
    edit = {"id": "cart", "change": 1, "items": [boots | {"quantity": 4}], "hold_ms": 700_000, "expect": "held"}
    assert call("amend", "products", edit)["changes"]
    call("release", "products", {"id": "cart", "change": 2, "items": [{"key": "boots"}]})
    call("release", "products", {"id": "cart", "change": 3, "items": [boots | {"quantity": 9}]}, "wrong_state")
    call("adjust", "products", {"id": "stocktake", "items": [{"key": "boots", "count": 90}], "actor": "ann"})
    call("adjust", "products", {"id": "write-off", "items": [{"key": "boots", "by": -1}]})
    query = {"state": "held", "key": "boots", "since": "2020-01-01T00:00:00Z", "until": "2200-01-01T00:00:00Z"}
    cursor = call("listReservations", "products", limit=1, **query)["cursor"]
    assert call("listReservations", "products", cursor=cursor, **query)["cursor"] is None
    assert len(call("listReservations", "products", user="bob")["reservations"]) == 2
    assert {"reservation.amended", "stock.adjusted"} <= {
        event["type"] for event in call("getStockEvents", "products")["events"]
    }


def try_stock_without_a_pool(call):
    def lines(key="boots", quantity=1):
        return {"id": "whole", "items": [{"pool": "products", "key": key, "quantity": quantity}]}

    assert call("reserveAcrossPools", body=lines("hat"), expect="unknown_key")["keys"][0]["pool"]
    assert call("reserveAcrossPools", body=lines(quantity=999), expect="sold_out")["items"][0]["pool"]
    call("reserveAcrossPools", body=lines() | {"hold_ms": 600_000})
    call("extendAcrossPools", body={"id": "whole", "hold_ms": 700_000})
    call("amendAcrossPools", body=lines(quantity=2) | {"change": "edit"})
    call("confirmAcrossPools", body={"id": "whole"})
    call("releaseAcrossPools", body=lines() | {"change": "return", "expect": "confirmed"})
    call("releaseAcrossPools", body={"id": "whole"})
    assert call("getReservationAcrossPools", id="whole")["released_at"]


def try_seats(call):
    line = {"any": {"zone": "B"}, "quantity": 1, "data": {"guest": "ann"}}
    assert call("reserve", "seats", {"id": "front", "items": [line], "hold_ms": 600_000})["items"][0]["data"]
    assert len(call("amend", "seats", {"id": "front", "change": 1, "items": [line]})["items"]) == 2
    assert call("reserve", "seats", {"id": "late", "items": [line]}, "sold_out")["items"][0]["any"]
    assert len(call("getLevels", "seats", key=["1", "3"], data="{}", missing="skip")["levels"]) == 1


def try_counters_and_workflows(call):
    call("add", "views", {"key": "boots", "by": 2, "user": "ann", "id": 1})
    call("getValues", "views", key=["boots"])
    assert call("getValues", "views", key=["hat"], missing="skip")["values"] == []
    call("flush", "views")
    call("add", "likes", {"key": 1, "user": "ann"})
    assert call("getMarks", "likes", user="ann", key=["1"])["marks"][0]["marked"]
    cancel = {"key": 1, "action": "cancel", "actor": "ann", "reservation": None, "data": {}}
    call("apply", "orders", cancel | {"id": "once", "expect": "placed"})
    assert call("apply", "orders", cancel, "wrong_state")["last"]
    assert call("getHistory", "orders", key="1")["transitions"]
    assert call("getWorkflowEvents", "orders")["events"]
    call("getWorkflowBacklog", "orders")


def try_locks_and_jobs(call):
    wanted = {"name": "a", "mode": "shared", "wait_ms": 0, "lease_ms": 600_000, "id": "mine"}
    handle = call("acquireLock", body=wanted)["handle"]
    call("acquireLock", body={"name": "a"}, expect="busy")
    assert call("getLock", name="a")["mode"] == "shared"
    assert call("getLock", name="free")["mode"] is None
    call("renewLock", body={"handle": handle, "lease_ms": 600_000})
    call("releaseLock", body={"handle": handle})
    call("renewLock", body={"handle": handle}, expect="not_held")
    call("acquireLock", body={"name": "exports", "permits": 2})
    assert call("getLock", name="exports")["permits"] == 2
    assert call("renewLock", body={"handle": call("acquireLock", body={"names": ["b", "c"]})["handle"]})["tokens"]
    assert [call("take", "logins", {"key": "ann", "n": 2})["allowed"] for _ in range(2)] == [True, False]
    for id in ("pauseJob", "resumeJob", "runJob"):
        call(id, "tidy", {"id": id})
    eventually(lambda: call("listJobs")["jobs"][0]["last_run"])
    assert call("listRuns", "tidy")["runs"]


def try_rooms(call):
    ticket = call("joinRoom", "sale", {"user": "ann"})["ticket"]
    assert call("joinRoom", "sale", {"user": 7})["position"] == 1
    order = {"id": "admitted", "items": [{"key": 1}], "user": "ann", "hold_ms": 86_400_000}
    call("reserve", "tickets", order, "not_admitted")
    call("reserve", "tickets", order | {"ticket": ticket})
    call("amend", "tickets", {"id": "admitted", "change": 1, "items": [{"key": 1, "quantity": 2}], "ticket": ticket})
    call("leaveRoom", "sale", {"user": "ann"})
    assert call("getRoom", "sale") == {"waiting": 0, "inside": 1}


def try_tasks(call):
    call("enqueueTask", "work", {"id": 1, "at": "2020-01-01T00:00:00Z", "payload": {"order": 1}})
    call("enqueueTask", "work", {"id": 1}, "id_reused")
    call("enqueueTask", "work", {"id": "later", "delay_ms": 600_000})
    assert call("cancelTask", "work", {"id": "later"})["finished_at"]
    (run,) = call("claimRuns", "work", {"id": "mine", "max": 2, "wait_ms": 0, "worker": "kim"})["runs"]
    call("cancelTask", "work", {"id": 1}, "wrong_state")
    assert call("renewRuns", "work", {"handles": [run["handle"], "7"]})["lost"] == ["7"]
    call("finishRuns", "work", {"results": [{"handle": run["handle"], "error": "no luck"}]})
    assert call("getTask", "work", id="1")["error"]


def try_batch(call):
    order = {"id": "batched", "items": [{"key": "boots"}]}
    traceparent = f"00-{'a' * 32}-{'b' * 16}-01"
    calls = [
        {"method": "POST", "path": "/v1/stock/products/reserve", "body": order, "traceparent": traceparent},
        {"method": "GET", "path": "/v1/stock/products/levels?key=hat"},
    ]
    assert {line["index"]: line["status"] for line in call("batch", body={"calls": calls})} == {0: 200, 1: 404}
    call("batch", body={"calls": calls[1:] * 1001}, expect="too_large")
    assert call("getStockEvents", "products")["events"][-1]["traceparent"]


def try_testing(call):
    assert call("getInfo")["testing"]
    call("advance", body={"ms": 3_600_000})
    assert call("getStockEvents", "products")["events"][-1]["type"] == "reservation.expired"
    call("reset")


@only_sqlite
def test_every_operation_answers_as_the_document_says(hotrow, db, redis, features):
    db.execute("CREATE TABLE seat (id INTEGER PRIMARY KEY, zone TEXT, state TEXT, likes INTEGER)")
    db.insert("seat", [(1, "B", "FREE", 0), (2, "B", "FREE", 0)])
    db.execute("CREATE TABLE ticket (id INTEGER PRIMARY KEY, stock INTEGER)")
    db.insert("ticket", [(1, 9)])
    contract = Contract(serve_for_testing(hotrow, db.config + redis.config + features + SEATS + ROOM + WORKER))
    stock_stories = (try_stock, try_changes_and_lists, try_stock_without_a_pool, try_seats, try_rooms, try_tasks)
    for story in (*stock_stories, try_counters_and_workflows, try_locks_and_jobs, try_batch, try_testing):
        story(contract.call)
    for id in ("checkAlive", "checkReady", "getMetrics", "getSpecification", "getDashboard", "getOverview"):
        contract.call(id)
    for file in ("main.js", "style.css", "icon.svg"):
        contract.call("getAsset", file)
    assert contract.operations.keys() - contract.succeeded == {"getSale", "runSale"}

    for id, (method, path, _) in contract.operations.items():
        if "{" in path:
            contract.call(id, "nothing", expect="not_found")
        if path.startswith("/v1/"):
            names = {"stock": "products", "counters": "views", "workflows": "orders", "rooms": "sale"}
            names["limits"] = "logins"
            name = names.get(path.split("/")[2], "tidy")
            contract.call(id, name, expect="invalid_request", mistake=1)


@only_sqlite
def test_the_check_notices_a_member_that_the_document_lacks(shop):
    contract = Contract(shop)
    del contract.document["components"]["schemas"]["Level"]["properties"]["key"]
    with pytest.raises(ValidationError, match="'key' was unexpected"):
        contract.call("getLevels", "products", key=["boots"])


@only_sqlite
def test_the_document_and_the_program_both_refuse_half_of_a_partial_release(shop):
    contract = Contract(shop)
    for half in ({"items": [{"key": "boots"}]}, {"change": 1}, {"change": 1, "items": None}):
        contract.call("release", "products", {"id": "a"} | half, "invalid_request")
        with pytest.raises(ValidationError):
            contract.validate({"id": "a"} | half, SCHEMAS["ReleaseRequest"])


@pytest.mark.databases("postgres")
def test_a_locked_row_is_answered_as_the_document_says(hotrow, db, redis, features):
    contract = Contract(hotrow.serve('[server]\ndeadline = "1500ms"\n' + db.config + redis.config + features))
    with db.transaction() as other:
        other.execute("UPDATE product SET stock = stock")
        problem = contract.call("reserve", "products", {"id": "a", "items": [{"key": "boots"}]}, "unavailable")
    assert problem["row_locked"]


@pytest.mark.databases("postgres")
def test_keys_and_outages_are_answered_as_the_document_says(hotrow, db, features, redis, proxy):
    network = proxy(db)
    shop = serve_for_testing(hotrow, '[server]\napi_key = "k"\n' + network.config + redis.config + features)
    shop.headers["Authorization"] = "Bearer k"
    contract = Contract(shop)
    order = {"id": "a", "items": [{"key": "boots"}]}
    network.drop_reply(rb"(?s)INSERT INTO hotrow_reservation.*" + COMMIT)
    contract.call("reserve", "products", order, "outcome_unknown")
    network.go_down()
    contract.call("reserve", "products", order, "unavailable")
    contract.call("checkReady", expect="unavailable")
    network.heal()

    shop.headers.clear()
    for id, (method, path, operation) in contract.operations.items():
        if operation.get("security") == []:
            assert shop.request(method, path).status != 401
        else:
            contract.call(id, "x", expect="unauthorized")


def served_routes(instance):
    """Every route has a series from the start, used or not."""
    labels = [each.labels for each in Metrics(instance).all("hotrow_http_requests_total") if "route" in each.labels]
    return {(each["method"], each["route"]) for each in labels}


def test_the_program_serves_the_document_and_exactly_its_routes(hotrow, redis):
    demo = hotrow.start("demo", "--listen", "127.0.0.1:0").wait_until_listening()
    routes = {(method.upper(), path) for path, methods in DOCUMENT["paths"].items() for method in methods}
    testing_routes = {(method, path) for method, path in routes if path.startswith("/v1/testing/")}
    assert served_routes(demo) == routes - testing_routes
    assert served_routes(serve_for_testing(hotrow, redis.config)) - served_routes(demo) == testing_routes

    version = hotrow.run("--version").stdout.split()[1]
    assert demo.get("/openapi.json").ok() == DOCUMENT | {"info": DOCUMENT["info"] | {"version": version}}


def test_every_object_says_whether_it_may_have_other_members():
    """Otherwise generated clients reject an answer to which a later release has added a field."""
    objects = [each for each in objects_in(DOCUMENT) if each.get("type") == "object" and "properties" in each]
    assert objects and all("additionalProperties" in each for each in objects)


def test_every_fractional_number_is_a_double():
    """Otherwise a generated Go client reads it into a float32, which rounds levels above 2**24."""
    numbers = [each for each in objects_in(DOCUMENT) if each.get("type") in ("number", ["number", "null"])]
    assert {each.get("format") for each in numbers} == {"double"}


def test_no_optional_field_of_a_request_is_a_map_or_an_array_that_cannot_be_null():
    """A generated Java client would send {} or [] when the field is not set, which hotrow refuses."""
    requests = {name: schema for name, schema in SCHEMAS.items() if schema.get("additionalProperties") is False}
    assert "LineRequest" in requests
    for name, request in requests.items():
        for field in request["properties"].keys() - request.get("required", []):
            schema = request["properties"][field]
            if "$ref" in schema:
                schema = SCHEMAS[schema["$ref"].split("/")[-1]]
            is_map = "additionalProperties" in schema and "properties" not in schema
            assert not is_map and schema.get("type") != "array", f"{name}.{field}"
