"""The retry rules, on a clock of the test's."""

import pickle

import pytest

from hotrow import ConfigurationError, IdReused, OutcomeUnknown, Overloaded, SoldOut, TooLarge, Unavailable
from hotrow._call import Call
from hotrow._retry import Retries, failure_of
from hotrow._routing import AVOID_FOR_S, Router, ranked
from hotrow._wire import NoReply, Reply, encode

CUT = NoReply("cut", was_sent=True)
REFUSED = NoReply("refused", was_sent=False)


def problem(status, code, retry_after_s=0, **fields):
    return Reply(status, encode({"code": code, **fields}), retry_after_s)


def retries_of(method="POST", has_other_instances=False, in_transaction=False, **options):
    call = Call("stock/a", method, "/", {"id": 81}, dict, **options)
    return Retries(call, 10, has_other_instances, in_transaction, now=0)


@pytest.mark.parametrize(
    ("method", "outcomes", "raised"),
    [
        ("POST", [REFUSED, problem(503, "unavailable")], Unavailable),
        ("POST", [REFUSED, problem(409, "sold_out")], SoldOut),
        ("POST", [Reply(429, b"slow down")], Overloaded),
        ("POST", [Reply(307, b"")], ConfigurationError),
        ("POST", [Reply(413, b"<h1>A proxy</h1>")], TooLarge),
        ("POST", [Reply(408, b"<h1>A proxy</h1>")], Unavailable),
        ("POST", [CUT, problem(404, "not_found")], OutcomeUnknown),
        ("POST", [CUT, problem(409, "wrong_state")], OutcomeUnknown),
        ("POST", [CUT, problem(409, "busy")], OutcomeUnknown),
        ("POST", [CUT, REFUSED], OutcomeUnknown),
        ("POST", [CUT, problem(503, "unavailable", row_locked=True)], OutcomeUnknown),
        ("POST", [CUT, problem(401, "unauthorized")], OutcomeUnknown),
        ("POST", [CUT, problem(422, "id_reused")], IdReused),
        ("POST", [Reply(503, b"<h1>A proxy</h1>")], OutcomeUnknown),
        ("POST", [Reply(200, b"\xff not JSON")], OutcomeUnknown),
        ("POST", [problem(500, "added_later")], OutcomeUnknown),
        ("GET", [CUT, problem(504, "outcome_unknown")], Unavailable),
    ],
)
def test_what_a_call_raises_after_its_attempts(method, outcomes, raised):
    retries = retries_of(method)
    for outcome in outcomes:
        retries.record("a", failure := failure_of("a", outcome), took_s=0)
    error = pickle.loads(pickle.dumps(retries.final_error(failure.error)))
    assert type(error) is raised
    assert raised is not OutcomeUnknown or error.id == "81"


@pytest.mark.parametrize(
    ("in_transaction", "now", "is_retried"), [(False, 3, True), (False, 7, False), (True, 3, False)]
)
def test_a_locked_row_is_retried_outside_a_transaction_while_another_answer_fits(in_transaction, now, is_retried):
    retries, failure = (
        retries_of(in_transaction=in_transaction),
        failure_of("a", problem(503, "unavailable", row_locked=True)),
    )
    retries.record("a", failure, took_s=3)
    assert (retries.pause_before("a", now) is not None, failure.instance_failed) == (is_retried, False)


def test_pauses_grow_respect_retry_after_and_end_before_the_deadline():
    retries = retries_of()
    retries.record("a", failure_of("a", REFUSED), took_s=0)
    assert retries.pause_before("b", now=0) == 0
    pauses = [retries.pause_before("a", now=0) for _ in range(10)]
    assert pauses[0] <= 0.05 and 1 <= pauses[-1] <= 2
    retries.record("a", failure_of("a", problem(503, "overloaded", retry_after_s=3)), took_s=0)
    assert retries.pause_before("a", now=0) > 3
    assert retries.pause_before("a", now=6) is None


def test_a_call_that_is_not_idempotent_is_not_sent_twice():
    retries = retries_of(idempotent=False)
    retries.record("a", failure_of("a", REFUSED), took_s=0)
    assert retries.pause_before("a", now=0) is not None
    retries.record("a", failure_of("a", CUT), took_s=0)
    assert retries.pause_before("a", now=0) is None


def test_a_wait_is_added_to_the_deadline_and_shared_by_the_attempts():
    retries = retries_of(has_other_instances=True, wait_s=60)
    assert [retries.wait_left_s(now) for now in (0, 45, 61)] == [60, 15, 0]
    assert [retries.attempt_deadline(now) for now in (0, 62, 68)] == [65, 67, 70]


def test_a_failed_instance_is_tried_last_for_a_while():
    router = Router(urls := ("http://a", "http://b"))
    best, next_best = ranked(urls, "stock/a")
    router.failed(best, now=100)
    assert router.choose("stock/a", now=101) == next_best
    router.failed(next_best, now=102)
    assert router.choose("stock/a", now=103) == best
    router.succeeded(next_best)
    assert [router.choose("stock/a", now) for now in (104, 101 + AVOID_FOR_S)] == [next_best, best]
