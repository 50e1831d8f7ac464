"""Every route, through the blocking client, which runs the async one."""

import pickle
import time
from datetime import datetime, timedelta, timezone
from decimal import Decimal

import pytest

from hotrow import (
    Busy,
    Item,
    Line,
    NotFound,
    PoolKey,
    Reservation,
    Shortage,
    SoldOut,
    UnknownKey,
    WrongState,
)

HOUR = timedelta(hours=1)


def quantities(reservation):
    return {line.key: line.quantity for line in reservation.items}


def test_a_hold_is_changed_sold_and_partly_refunded(hotrow):
    products = hotrow.pool("products")
    held = products.reserve("a", {1: 2}, user=5, hold=HOUR, data={"price": Decimal("0.10")})
    assert (held.state, held.user, str(held.data["price"])) == ("held", "5", "0.10")
    assert held.expires_at - held.created_at == HOUR
    assert products.extend("a", 2 * HOUR).expires_at >= held.expires_at + HOUR
    assert quantities(products.amend("a", {1: 5}, change="more")) == {1: 5}
    assert quantities(products.cancel("a", {1: 1}, change="fewer")) == {1: 4}

    def listed(**filters):
        return [found.id for found in products.reservations(state="held", **filters)]

    seoul = held.created_at.astimezone(timezone(9 * HOUR))
    assert (listed(key=1, since=seoul - HOUR), listed(key=2), listed(until=seoul - HOUR)) == (["a"], [], [])
    products.confirm("a")
    assert quantities(products.refund("a", {1: 3}, change="return")) == {1: 1}
    assert [change.items[0].quantity for change in products.reservation("a").changes] == [3, -1, -3]
    assert products.release("a").state == "released"

    events = list(products.events(follow=False))
    assert [event.id for event in events] == [1, 2, 3, 4, 5, 6]
    assert events[0].reservation == held
    assert [event.type for event in products.events(5, follow=False)] == ["reservation.released"]
    assert products.backlog() == []


def test_a_reservation_has_the_calls_of_its_pool_or_stock(hotrow):
    products = hotrow.pool("products")
    held = products.reserve("a", {5: 2}, user="kim", hold=HOUR)
    assert held.extend(2 * HOUR).expires_at >= held.expires_at + HOUR
    assert quantities(held.amend({5: 4}, change="more").cancel({5: 1}, change="fewer")) == {5: 3}
    with pytest.raises(WrongState):
        held.refund()
    assert (next(products.reservations(user="kim")).confirm().state, held.state) == ("confirmed", "held")
    assert products.reservation("a").refund().state == "released"

    cart = hotrow.stock.reserve("b", {"products": {5: 1}}, hold=HOUR)
    assert cart.amend({"products": {5: 2}}, change="more").cancel().state == "released"
    copy = pickle.loads(pickle.dumps(cart))
    assert type(copy) is Reservation and copy == cart != held


def test_levels_have_the_callers_keys_and_exact_numbers(hotrow):
    products, shelves = hotrow.pool("products"), hotrow.pool("shelves")
    assert products.levels(2, "3", 99, skip_missing=True) == {2: Decimal("2.5"), "3": 10}
    assert products.levels() == {}
    assert shelves.restock("in", {(1, "a&b"): 2}).items == [Line((1, "a&b"), 2)]
    assert shelves.levels((1, "a&b")) == {(1, "a&b"): 7}
    counted = shelves.adjust("stocktake", count={(1, "a&b"): 4}, actor="kim")
    assert (counted.actor, counted.items[0].before, counted.items[0].after) == ("kim", 7, 4)
    assert shelves.adjust("broken", by={(1, "a&b"): -1}).items[0].after == 3
    with pytest.raises(NotFound, match="no pool named"):
        hotrow.pool("a/../b?").levels(1)


def test_an_order_spans_pools(hotrow):
    cart = {"shelves": {(2, "a&b"): 1}, "seats": [Item(any={"zone": "B"}, data={"meal": "fish"})]}
    taken = hotrow.stock.reserve("a", cart, hold=HOUR)
    assert {(line.pool, line.key) for line in taken.items} == {("shelves", (2, "a&b")), ("seats", 2)}
    with pytest.raises(SoldOut) as sold_out:
        hotrow.stock.reserve("b", cart)
    assert pickle.loads(pickle.dumps(sold_out.value)).items == [Shortage(1, 0, any={"zone": "B"}, pool="seats")]
    with pytest.raises(UnknownKey) as unknown:
        hotrow.stock.amend("a", {"products": {99: 1}}, change=1)
    assert unknown.value.keys == [PoolKey("products", 99)]
    assert hotrow.stock.confirm("a").state == hotrow.stock.reservation("a").state == "confirmed"


def test_counters(hotrow):
    views = hotrow.counter("views")
    assert [views.add(1, 2), views.add(1, user="kim"), views.add(1, user="kim")] == [True, True, False]
    assert [views.add(1, id="click"), views.add(1, id="click")] == [True, False]
    assert views.marks(1, 2, user="kim") == {1: True, 2: False}
    assert views.flush().dropped == 0
    assert views.values(1, 99, skip_missing=True) == {1: 4}


def test_workflows(hotrow):
    orders = hotrow.workflow("orders")
    hotrow.pool("products").reserve("hold", {4: 1}, hold=HOUR)
    paid = orders.apply("new", "pay", actor="kim", expect="unpaid", reservation="hold", data=[1])
    assert (paid.from_state, paid.to_state, paid.data) == ("unpaid", "paid", [1])
    assert hotrow.pool("products").reservation("hold").state == "confirmed"
    with pytest.raises(WrongState) as refused:
        orders.apply("new", "pay")
    assert (refused.value.state, refused.value.last.actor) == ("paid", "kim")
    with pytest.raises(NotFound):
        orders.apply("old", "pay")
    orders.apply("old", "pay", skip_stock=True)
    assert [step.action for step in orders.history("old").transitions] == ["pay"]
    assert [event.subject for event in orders.events(follow=False)] == ["new", "old"]


def test_jobs(hotrow):
    nightly = hotrow.job("nightly")
    assert nightly.pause().paused and [job.name for job in hotrow.jobs() if job.paused] == ["nightly"]
    nightly.run()
    while [run.state for run in nightly.runs() if run.manual] != ["succeeded"]:
        time.sleep(0.02)
    assert isinstance(nightly.resume().next_tick, datetime)


def test_locks(hotrow):
    with hotrow.lock("a b", shared=True) as first, hotrow.lock("a b", shared=True):
        assert (hotrow.lock_status("a b").holders, first.is_held) == (2, True)
        with pytest.raises(Busy), hotrow.lock("a b"):
            pass
    assert not first.is_held and not first.lost.is_set()
    with pytest.raises(KeyboardInterrupt), hotrow.lock("a b"):
        raise KeyboardInterrupt
    assert hotrow.lock_status("a b").mode is None


def test_semaphores_and_multi_locks(hotrow):
    with hotrow.lock("exports", permits=2), hotrow.lock_all(["b", "a", "b"]) as both, hotrow.lock_all(["c"]) as one:
        assert (hotrow.lock_status("exports").permits, sorted(both.tokens)) == (2, ["a", "b"])
        assert one.tokens == {"c": one.token}
        with pytest.raises(ValueError, match="use `tokens`"):
            print(both.token)
    assert hotrow.lock_status("b").holders == 0
    with pytest.raises(TypeError, match="not one string"), hotrow.lock_all("ab"):
        pass


def test_an_allowance_is_true_only_if_the_take_was_allowed(hotrow):
    allowed, refused = hotrow.limit("checkout").take(7, 2), hotrow.limit("checkout").take("7")
    assert allowed and allowed.retry_after == timedelta(0)
    assert not refused and HOUR / 2 < refused.retry_after <= HOUR


def test_the_routes_of_an_instance(hotrow, hotrow_server):
    assert hotrow.info().testing
    assert hotrow.alive() == hotrow.ready() == {hotrow_server.url: True}
    assert "hotrow_" in hotrow.metrics()[hotrow_server.url]
    assert "/v1/locks/acquire" in hotrow.openapi()["paths"]
