"""The checker passes a small history that keeps every promise, and fails it once anything in it is broken."""

import pytest

from harness.chaos.checker import violations
from harness.chaos.history import FORBIDDEN, FREE, LOCKED, INITIAL_STOCK, NO_POOL, POOLS, SQL_JOB, WORKER_JOB
from harness.chaos.history import Attempt, Fault, History, Operation, PoolTables, Span, Tables

LINES = [{"key": 1, "quantity": 2}, {"key": 3, "quantity": 1}]
RENEWED = {"waited_ms": 0, "expires_in_ms": 1500}


def call(name, time, request, answer=None, codes=("ok",), pool="products"):
    """Each attempt takes a tenth of a second, and they start a second apart."""
    attempts = [Attempt(time + n, time + n + 0.1, code, answer or {}) for n, code in enumerate(codes)]
    return Operation(name, request, attempts, pool)


def event(id, state, items=LINES):
    return {"type": f"reservation.{state}", "subject": id, "data": {"items": items}}


def reserve(time, id, state, codes=("ok",)):
    return call("reserve", time, {"id": id, "items": LINES}, {"state": state, "replayed": False}, codes)


def acquire(time, mode, token, name="a", **request):
    grant = {"handle": str(token), "token": token, "waited_ms": 0, "expires_in_ms": 1500}
    return call("acquire", time, {"name": name, "mode": mode, **request}, grant)


def like(time, user, by, counted, codes=("ok",)):
    return call("like", time, {"key": 0, "user": user, "by": by, "id": f"{user} {time}"}, {"counted": counted}, codes)


def lasting(seconds, operation):
    operation.attempts[-1].end = operation.attempts[-1].start + seconds
    return operation


def order_of(time, id, keys, code="ok"):
    lines = [{"key": key, "quantity": 1} for key in keys]
    return call("reserve", time, {"id": id, "items": lines}, {"state": "confirmed", "replayed": False}, [code])


def cart_call(name, time, pool, state, codes=("ok",), change=None, **units):
    """`units` has each pool's quantities by key."""
    items = [{"pool": each, "key": key, "quantity": n} for each in units for key, n in units[each].items()]
    request = {"id": "cart", "items": items} | ({"change": change} if change else {})
    return call(name, time, request, {"state": state, "replayed": False}, codes, pool)


def cart_event(type, units, state=None, change=None):
    items = [{"key": key, "quantity": quantity} for key, quantity in units.items()]
    data = {"items": items, "state": state or type, "changes": [{"change": change}] if change else []}
    return {"type": f"reservation.{type}", "subject": "cart", "data": data}


def finish_run(time, handle, lost=False):
    answer = {"lost": [handle] if lost else []}
    return call("finish runs", time, {"results": [{"handle": handle}]}, answer, pool=WORKER_JOB)


def task_calls():
    """A statement's task succeeds, another is cancelled, and a worker's task is taken over."""

    def claim_run(time, handle):
        return call("claim runs", time, {"id": handle}, {"runs": [{"id": "mail", "handle": handle}]}, pool=WORKER_JOB)

    return {
        "enqueue note": call("enqueue", 60, {"id": "note", "delay_ms": 0}, codes=["no_answer", "ok"], pool=SQL_JOB),
        "enqueue spare": call("enqueue", 60, {"id": "spare", "delay_ms": 5000}, pool=SQL_JOB),
        "cancel spare": call("cancel task", 61, {"id": "spare"}, pool=SQL_JOB),
        "enqueue mail": call("enqueue", 60, {"id": "mail", "delay_ms": 800}, pool=WORKER_JOB),
        "first run": claim_run(61, "1:mail"),
        "second run": claim_run(63, "2:mail"),
        "result": finish_run(64, "2:mail"),
        "late result": finish_run(65, "1:mail", lost=True),
    }


def set_task(run, **states):
    return run.set(tasks=run.tables.tasks | states)


def checkout_calls():
    """A cart of coupons and points is edited, claimed and refunded in part."""
    return {
        "cart": cart_call("reserve", 40, NO_POOL, "held", coupons={1: 1}, points={1: 5, 2: 2}),
        "edit": cart_call("amend", 41, NO_POOL, "held", ["no_answer", "ok"], "e", coupons={1: 2}, points={2: 0}),
        "claim": cart_call("claim", 43, "coupons", None),
        "look at cart": cart_call("reservation", 44, "points", "confirmed"),
        "refund": cart_call("refund", 45, "points", "confirmed", change="r", points={1: 3}),
        "second refund": cart_call("refund", 46, "points", "confirmed", ["wrong_state"], "s", points={1: 3}),
    }


def checkout_tables():
    coupons = [cart_event("held", {1: 1}), cart_event("amended", {1: 2}, "held", "e"), cart_event("confirmed", {1: 2})]
    points = [cart_event("held", {1: 5, 2: 2}), cart_event("amended", {1: 5}, "held", "e")]
    points += [cart_event("confirmed", {1: 5}), cart_event("amended", {1: 2}, "confirmed", "r")]
    return {
        "coupons": PoolTables(POOLS["coupons"] | {1: 28}, {"cart": "confirmed"}, coupons, held={1: 0}),
        "points": PoolTables(POOLS["points"] | {1: 48}, {"cart": "confirmed"}, points),
    }


class Run(History):
    def __init__(self):
        events = [event("a", "confirmed"), event("7", "held"), event("7", "released")]
        self.named = {
            "a": reserve(0, "a", "confirmed", ["outcome_unknown", "ok"]),
            "order": reserve(2, "7", "held"),
            "refused": reserve(3, "b", None, ["unavailable", "sold_out"]),
            "winner": call("apply", 4, {"key": 7, "action": "released"}),
            "loser": call("apply", 4, {"key": 7, "action": "confirmed"}, {"state": "released"}, ["wrong_state"]),
            "page": call("events", 5, {"after": 1}, {"events": [{"id": "2", **events[1]}, {"id": "3", **events[2]}]}),
            "add 1": call("add", 0, {"key": 0, "by": 1, "id": "c"}, codes=["no_answer", "ok"]),
            "add 4": call("add", 2, {"key": 0, "by": 4}, codes=["outcome_unknown"]),
            "add 16": call("add", 2, {"key": 0, "by": 16}, codes=["unavailable"]),
            "read": call("values", 3, {"key": [0]}, {"values": [{"value": 1}]}),
            "flush": call("flush", 4, {}),
            "add 64": call("add", 5, {"key": 0, "by": 64}),
            "like": like(0, "kim", 1, True),
            "second like": like(2, "kim", 1, False),
            "resent like": like(0, "lee", 1, False, ["outcome_unknown", "ok"]),
            "unlike": like(2, "lee", -1, True),
            "refused like": like(4, "lee", 1, None, ["unavailable"]),
            "writer": acquire(0, "exclusive", 10),
            "renew": call("renew", 1, {"handle": "10"}, RENEWED),
            "unlock": call("unlock", 2, {"handle": "10"}),
            "reader": acquire(2.2, "shared", 11),
            "other reader": acquire(2.4, "shared", 12),
            "next writer": acquire(4, "exclusive", 13),
            "second unlock": call("unlock", 4.2, {"handle": "10"}, codes=["not_held"]),
            "lapsed renew": call("renew", 4.2, {"handle": "11"}, RENEWED, ["not_held"]),
            "last unlock": call("unlock", 5, {"handle": "13"}),
            "first waiter": lasting(0.6, acquire(10, "exclusive", 21, "q", wait_ms=3000)),
            "look": call("status", 10.1, {"name": "q"}, {"waiters": 1}),
            "second waiter": lasting(0.7, acquire(10.3, "shared", 22, "q", wait_ms=3000)),
            "first waiter's unlock": call("unlock", 10.7, {"handle": "21"}),
            "permit": acquire(12, "exclusive", 31, "s", permits=2),
            "last permit": acquire(12.2, "exclusive", 32, "s", permits=2),
            "permit's return": call("unlock", 12.4, {"handle": "31"}),
            "returned permit": acquire(12.6, "exclusive", 33, "s", permits=2),
            "lapsed permit": acquire(13.8, "exclusive", 34, "s", permits=2),
            "bad order": order_of(6, "bad", [FREE, FORBIDDEN], "rejected"),
            "blocked": lasting(2, order_of(21, "blocked", [FREE, LOCKED], "unavailable")),
            **checkout_calls(),
            **task_calls(),
        }
        states = {"a": "confirmed", "7": "released"}
        products = PoolTables(INITIAL_STOCK | {1: 18, 2: 19, 3: 4}, states, events, sold_outside={2: 1})
        tables = Tables(
            pools={"products": products, **checkout_tables()},
            orders={7: "released"},
            order_events=[{"subject": "7", "data": {"to": "released"}}],
            views={0: 65},
            likes={0: 1},
            marks={("kim", 0)},
            fenced_writes=[("a", 10), ("b", 1), ("a", 10), ("a", 13)],
            succeeded_ticks=[1000, 2000],
            job_effects=2,
            tasks={"note": "succeeded", "spare": "cancelled", "mail": "succeeded"},
            task_effects=["note"],
        )
        super().__init__(list(self.named.values()), [], tables, [Span(20, 24)], [[], []])
        for number in range(3):
            self.sell(f"passer {number}", 21.2 + number / 2, FREE)

    def set(self, **tables):
        vars(self.tables).update(tables)
        return self

    def pool(self, name, **tables):
        vars(self.tables.pools[name]).update(tables)
        return self

    def stock(self, levels, pool="products"):
        self.tables.pools[pool].stock |= levels
        return self

    def rewrite(self, pool, kept, *events):
        """The cart's events after the first few. Its row and the stock follow them, so that S1 and S2 hold."""
        tables = self.tables.pools[pool]
        tables.events[kept:] = events
        last = tables.events[-1]["data"]
        tables.reservations["cart"] = last["state"]
        taken = last["items"] if last["state"] in ("held", "confirmed") else []
        tables.stock = POOLS[pool] | {line["key"]: POOLS[pool][line["key"]] - line["quantity"] for line in taken}
        return self

    def drop(self, *names):
        for name in names:
            self.operations.remove(self.named[name])
        return self

    def sell(self, id, time, key):
        self.named[id] = order = order_of(time, id, [key])
        self.tables.products.reservations[id] = "confirmed"
        self.tables.products.stock[key] -= 1
        return self.add(order, events=[event(id, "confirmed", order.request["items"])])

    def send_to(self, instance, name):
        self.named[name].attempts[-1].instance = instance
        return self

    def reconnect(self, instance, time):
        self.redis_connections[instance].append(time)
        return self

    def end(self, name, code=None, **answer):
        attempt = self.named[name].attempts[-1]
        attempt.code, attempt.answer = code or attempt.code, attempt.answer | answer
        return self

    def move(self, name, seconds):
        for attempt in self.named[name].attempts:
            attempt.start += seconds
            attempt.end += seconds
        return self

    def add(self, *operations, events=(), row_locks=()):
        self.operations += operations
        self.tables.products.events += events
        self.row_locks += row_locks
        return self

    def wipe(self, time):
        self.faults.append(Fault("wipe_redis", time, time + 0.1, loses_redis_data=True))
        return self


def oversell_and_give_back(run):
    lines = [{"key": 3, "quantity": 5}]
    run.tables.products.reservations["z"] = "released"
    order = call("reserve", 30, {"id": "z", "items": lines}, {"state": "held", "replayed": False})
    return run.add(order, events=[event("z", "held", lines), event("z", "released", lines)])


def take_one_line(run):
    run.tables.products.events[0] = event("a", "confirmed", LINES[:1])
    return run.stock({3: 5})


def lose_row(run):
    del run.tables.products.reservations["a"]
    return run


def refund_twice(run):
    """There are enough points for it, so only the repeated change shows."""
    run.named["refund"].request["items"][0]["quantity"] = 1
    return run.rewrite("points", 3, *(cart_event("amended", {1: left}, "confirmed", "r") for left in (4, 3)))


def refund_too_much(run):
    return run.end("second refund", "ok").rewrite("points", 4, cart_event("amended", {}, "confirmed", "s"))


def refund_the_rest(run, *codes):
    rest = cart_call("refund", 47, NO_POOL, "confirmed", codes, "t", coupons={1: 2}, points={1: 2})
    emptied = cart_event("amended", {}, "confirmed", "t")
    return run.add(rest).rewrite("coupons", 3, emptied).rewrite("points", 4, emptied)


def refund_a_point(run, *codes):
    refund = cart_call("refund", 47, "points", "confirmed", codes, "t", points={1: 1})
    return run.add(refund).rewrite("points", 4, cart_event("amended", {1: 1}, "confirmed", "t"))


def release_cart(run, *pools):
    for pool in pools:
        events = run.tables.pools[pool].events
        units = {line["key"]: line["quantity"] for line in events[-1]["data"]["items"]}
        run.rewrite(pool, len(events), cart_event("released", units))
    return run


def refund_after_release(run):
    release_cart(run, "coupons", "points")
    run.tables.pools["points"].events.append(cart_event("amended", {1: 1}, "released", "t"))
    return run.add(cart_call("refund", 47, "points", "released", change="t", points={1: 1}))


def expire_cart(run):
    run.drop("look at cart", "refund", "second refund")
    return run.rewrite("coupons", 2, cart_event("expired", {1: 2})).rewrite("points", 2, cart_event("expired", {1: 5}))


def order_a_product_too(run):
    run.named["cart"].request["items"].append({"pool": "products", "key": 2, "quantity": 1})
    return run


def bring_in_products(run, state):
    run.tables.products.reservations["cart"] = state
    addition = cart_call("amend", 47, NO_POOL, "confirmed", change="t", products={2: 1})
    return run.add(addition, events=[cart_event("amended", {2: 1}, state, "t")]).stock({2: 18})


def expire_order(run, state):
    run.tables.products.events[2] = event("7", "expired")
    run.tables.products.reservations["7"] = "expired"
    moves = [{"subject": "7", "data": {"to": state}}] if state else []
    return run.drop("page").set(orders={7: state} if state else {}, order_events=moves)


def overtake(run):
    return run.end("second waiter", token=20)


def overtake_a_reader(run):
    run.named["first waiter"].request["mode"] = "shared"
    return overtake(run)


def overtake_a_lapsed_place(run):
    lasting(1.3, run.named["second waiter"])
    return overtake(run)


BROKEN = {
    "Answers: an internal error": lambda run: run.end("flush", "internal"),
    "Answers: an outcome that stays unknown": lambda run: run.end("add 1", "unavailable"),
    "S1 S5: a lost update": lambda run: run.stock({2: 20}),
    "S1: a level below zero": lambda run: run.stock({2: -1}).pool("products", sold_outside={2: 21}),
    "S1: oversold for a while": oversell_and_give_back,
    "S1 S5: half an order": take_one_line,
    "S2: an id taken twice": lambda run: run.add(events=[event("a", "confirmed")]),
    "S2: an id new twice": lambda run: run.add(reserve(0, "a", "confirmed")),
    "S2: an acknowledged order is missing": lambda run: run.end("refused", "ok", state="held"),
    "S2: an order that was unavailable is there": lambda run: run.end("order", "unavailable"),
    "S2 S5: an event without its row": lose_row,
    "S3: a bad order is taken": lambda run: run.sell("x", 30, FORBIDDEN),
    "S3: a bad order is refused for another reason": lambda run: run.end("bad order", "sold_out"),
    "S3: a good order is rejected": lambda run: run.end("refused", "rejected"),
    "S3: a locked product is sold": lambda run: run.sell("x", 23, LOCKED),
    "S3: orders go on only once the one before has given up": lambda run: run.move("passer 2", 1),
    "S3: orders go on only at another instance": lambda run: run.send_to(1, "blocked"),
    "S3: orders go on only after the row lock": lambda run: run.add(row_locks=[Span(15, 20)]),
    "S1 S5: units return to another row": lambda run: run.stock({1: 45, 2: 53}, "points"),
    "S1 S5: units return to another pool": lambda run: run.stock({1: 45}, "points").stock({1: 31}, "coupons"),
    "S5: a refund returns more than it names": lambda run: run.rewrite(
        "points", 3, cart_event("amended", {1: 1}, "confirmed", "r")
    ),
    "S5: a release also returns what was refunded": lambda run: release_cart(run, "coupons").rewrite(
        "points", 4, cart_event("released", {1: 5})
    ),
    "S5: a retry refunds again": refund_twice,
    "S5: two refunds return more than was taken": refund_too_much,
    "S1 S5: a refund after a release": refund_after_release,
    "S5: a refund that was refused applies": lambda run: refund_a_point(run, "wrong_state"),
    "S5: a refund that was never sent applies": lambda run: run.drop("refund"),
    "S5: an acknowledged refund is lost": lambda run: run.end("second refund", "ok"),
    "S5: a refund is new twice": lambda run: run.add(run.named["refund"]),
    "S5: sold units stay on hold": lambda run: run.pool("coupons", held={1: 2}),
    "S6: an order misses a pool": order_a_product_too,
    "S6: an amendment misses a pool": lambda run: run.rewrite("coupons", 1, cart_event("confirmed", {1: 1})),
    "S6: a release misses a pool": lambda run: release_cart(run, "points"),
    "S6: one pool is claimed and another expires": lambda run: run.rewrite("coupons", 2, cart_event("expired", {1: 2})),
    "S6: a claimed hold expires in every pool": expire_cart,
    "S6: a claim does not show through another pool": lambda run: run.end("look at cart", state="held"),
    "S6: a caller hears of an expiry that never came": lambda run: run.end("second refund", state="expired"),
    "S6: a pool joins in another state": lambda run: bring_in_products(run, "held"),
    "S6: a reservation outlives its last unit": lambda run: refund_the_rest(run, "ok"),
    "E1: a gap": lambda run: run.end("page", events=run.named["page"].answer["events"][1:]),
    "E1: an event that was not committed": lambda run: run.end("page", events=[{"id": "2", **event("x", "held")}]),
    "E1: a later order has an earlier event": lambda run: run.move("order", -3),
    "W1: two winners": lambda run: run.end("loser", "ok"),
    "W1: the winner is told that it lost": lambda run: run.end("winner", "wrong_state", state="released"),
    "W1: the loser hears another state": lambda run: run.end("loser", state="placed"),
    "W1: no event": lambda run: run.set(order_events=[]),
    "W1: a hold expires without its order": lambda run: expire_order(run, None).drop("winner", "loser"),
    "W1: an expired hold is paid": lambda run: expire_order(run, "confirmed").drop("winner").end("loser", "ok"),
    "C1: a lost add": lambda run: run.set(views={0: 1}),
    "C1: a retry counts twice": lambda run: run.set(views={0: 66}),
    "C1: an unknown add counts twice": lambda run: run.set(views={0: 73}),
    "C1: a refused add counts": lambda run: run.set(views={0: 81}),
    "C1: a count from nowhere": lambda run: run.set(views={0: 65, 9: 1}),
    "C1: a wipe takes what was flushed": lambda run: run.wipe(6).set(views={0: 64}),
    "C1: a snapshot counts again": lambda run: run.wipe(6).set(views={0: 66}),
    "C2: a read misses": lambda run: run.end("read", values=[{"value": 0}]),
    "C2: a read doubles": lambda run: run.end("read", values=[{"value": 2}]),
    "C2: a read sees the future": lambda run: run.end("read", values=[{"value": 65}]),
    "C3: a count without its mark": lambda run: run.set(likes={0: 2}),
    "C3: a like counts again after a wipe": lambda run: run.wipe(1).end("second like", counted=True),
    "C3: an unlike finds no mark after a wipe": lambda run: run.wipe(1.5).end("unlike", counted=False),
    "C3: an acknowledged like is lost": lambda run: run.set(likes={0: 0}, marks=set()),
    "C3: a refused like counts": lambda run: run.set(likes={0: 2}, marks={("kim", 0), ("lee", 0)}),
    "L1: a reader beside a renewed writer": lambda run: run.move("unlock", 1),
    "L1: a writer beside a reader": lambda run: run.move("next writer", -0.5),
    "L1: a wipe long before is no excuse": lambda run: run.wipe(1).move("next writer", -0.5),
    "L1: a handle releases twice": lambda run: run.end("second unlock", "ok"),
    "L1: a lapsed handle releases": lambda run: run.add(call("unlock", 4.2, {"handle": "12"})),
    "L1: another's lost reply is no excuse": lambda run: run.reconnect(1, 4.25).end("second unlock", "ok"),
    "L1: an earlier lost reply is no excuse": lambda run: run.reconnect(0, 4).end("second unlock", "ok"),
    "L1: a released handle renews": lambda run: run.reconnect(0, 6.05).add(call("renew", 6, {"handle": "13"}, RENEWED)),
    "L1: a holder cannot release": lambda run: run.end("last unlock", "not_held"),
    "L1: a holder cannot renew": lambda run: run.end("renew", "not_held"),
    "L1: a renewal does not last": lambda run: run.end("unlock", "not_held"),
    "L1: a third holder of two permits": lambda run: run.move("permit's return", 0.5),
    "L1: a permit is given again before its lease ends": lambda run: run.move("lapsed permit", -0.5),
    "L1: a renewed permit is given again": lambda run: run.add(call("renew", 13, {"handle": "32"}, RENEWED)),
    "L1: a wipe before the permits is no excuse": lambda run: run.wipe(11.5).move("permit's return", 0.5),
    "L1: a permit comes back twice": lambda run: run.add(call("unlock", 13, {"handle": "31"})),
    "L2: a waiter is overtaken": overtake,
    "L2: a wipe before the queue is no excuse": lambda run: overtake(run).wipe(9),
    "L3: a token falls": lambda run: run.wipe(3).end("next writer", token=9),
    "L3: a token repeats": lambda run: run.end("next writer", token=12),
    "L3: a stale write": lambda run: run.set(fenced_writes=[("a", 13), ("a", 10)]),
    "J1: a tick succeeds twice": lambda run: run.set(succeeded_ticks=[1000, 1000]),
    "J1: an effect without its record": lambda run: run.set(job_effects=3),
    "J2: a task is lost": lambda run: run.set(tasks={"spare": "cancelled", "mail": "succeeded"}, task_effects=[]),
    "J2: a task never runs": lambda run: set_task(run, note="waiting").set(task_effects=[]),
    "J2: a task is cancelled unasked": lambda run: run.drop("cancel spare"),
    "J2: a cancelled task runs": lambda run: set_task(run, spare="succeeded").set(task_effects=["note", "spare"]),
    "J2: a task starts early": lambda run: run.move("first run", -0.5),
    "J2: a statement takes effect twice": lambda run: run.set(task_effects=["note", "note"]),
    "J2: a success without its statement": lambda run: run.set(task_effects=[]),
    "J2: a statement without its success": lambda run: run.set(task_effects=["note", "spare"]),
    "J2: a success that no worker sent": lambda run: run.drop("result"),
    "J2: two workers both succeed": lambda run: run.end("late result", lost=[]),
}

ALLOWED = {
    "nothing changed": lambda run: run,
    "a result is sent again": lambda run: run.add(finish_run(66, "2:mail")),
    "a result of unknown outcome was recorded": lambda run: run.end("result", "no_answer"),
    "a cart is released in every pool": lambda run: release_cart(run, "coupons", "points"),
    "a cart that nobody claimed expires": lambda run: expire_cart(run).end("claim", "wrong_state"),
    "a read beside a claim finds the hold": lambda run: run.move("look at cart", -1).end("look at cart", state="held"),
    "a refund's lost attempt arrives after its refusal": lambda run: refund_a_point(run, "no_answer", "wrong_state"),
    "the last unit releases a cart": lambda run: release_cart(refund_the_rest(run, "ok"), "coupons", "points"),
    "an amendment brings in a pool": lambda run: bring_in_products(run, "confirmed"),
    "an order expires with its hold": lambda run: expire_order(run, "expired").drop("winner", "loser"),
    "a cancellation finds the hold overdue": lambda run: expire_order(run, "released").end("loser", state="expired"),
    "an unknown add counts": lambda run: run.set(views={0: 69}),
    "a wipe takes what was not flushed": lambda run: run.wipe(6).set(views={0: 1}),
    "a wipe forgets an id": lambda run: run.wipe(0.5).set(views={0: 66}),
    "only the second attempt of a like counts": lambda run: run.end("resent like", counted=True),
    "a wipe frees a lock": lambda run: run.wipe(3).move("next writer", -0.5),
    "a wipe frees a permit": lambda run: run.wipe(12.4).move("permit's return", 0.5),
    "a permit is renewed beside a later one": lambda run: run.add(call("renew", 12.3, {"handle": "31"}, RENEWED)).move(
        "permit's return", 0.05
    ),
    "a wipe takes a lock from its holder": lambda run: run.wipe(4.5).end("last unlock", "not_held"),
    "a snapshot brings a handle back": lambda run: run.wipe(3).end("second unlock", "ok"),
    "a stale release is sent again": lambda run: run.reconnect(0, 4.25).end("second unlock", "ok"),
    "a release comes after the lease": lambda run: run.move("last unlock", 0.5).end("last unlock", "not_held"),
    "a late release finds the lease still there": lambda run: run.move("last unlock", 0.5),
    "a release of unknown outcome took effect": lambda run: run.end("last unlock", "no_answer").add(
        call("unlock", 5.2, {"handle": "13"}, codes=["not_held"])
    ),
    "a release of unknown outcome did not": lambda run: run.end("last unlock", "no_answer").add(
        call("unlock", 5.2, {"handle": "13"})
    ),
    "a reader releases beside a later one": lambda run: run.add(call("unlock", 3, {"handle": "11"})),
    "a waiter that was not seen in the queue comes second": lambda run: overtake(run).end("look", waiters=0),
    "a look may have seen the other waiter": lambda run: overtake(run).move("look", 0.15),
    "a place lapses": overtake_a_lapsed_place,
    "a wipe empties the queue": lambda run: overtake(run).wipe(10.2),
    "a reader does not wait for a reader": overtake_a_reader,
    "a bad order is not attempted": lambda run: run.end("bad order", "unavailable"),
    "a locked product is sold as the row lock ends": lambda run: run.sell("x", 23.95, LOCKED),
}


@pytest.mark.parametrize("case", BROKEN)
def test_it_names_the_promise_that_is_broken(case):
    named = {found.partition(":")[0] for found in violations(BROKEN[case](Run()))}
    assert named == set(case.partition(":")[0].split())


@pytest.mark.parametrize("case", ALLOWED)
def test_it_passes_what_the_promises_allow(case):
    assert violations(ALLOWED[case](Run())) == []
