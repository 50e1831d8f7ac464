"""The rules for what a failed attempt means, whether to retry, and what to raise. They do no I/O."""

import random
from dataclasses import dataclass
from http import HTTPStatus
from typing import Any

from ._call import Call
from ._wire import NoReply, Reply, try_decode
from .errors import (
    ConfigurationError,
    HotrowError,
    IdReused,
    InvalidRequest,
    OutcomeUnknown,
    Overloaded,
    Refusal,
    TooLarge,
    Unauthorized,
    Unavailable,
    refusal_for,
)
from .models import Problem

FIRST_BACKOFF_S = 0.05
LONGEST_BACKOFF_S = 2.0

# These refuse the request itself, so they also rule out an earlier attempt that is still on its way. SoldOut, for
# one, does not: the stock may be back by the time that attempt arrives.
_LASTING = (InvalidRequest, TooLarge, IdReused)


@dataclass(frozen=True)
class Failure:
    """Of one attempt."""

    error: HotrowError
    retry: bool = False
    may_have_happened: bool = False
    instance_failed: bool = False
    unreachable: bool = False  # nothing suggests that a hotrow is at this URL
    retry_after_s: float = 0

    @property
    def row_locked(self) -> bool:
        return isinstance(self.error, Unavailable) and self.error.row_locked


def unavailable(detail: str) -> Unavailable:
    return Unavailable(Problem("unavailable", detail))


def failure_of(url: str, outcome: Reply | NoReply) -> Failure:
    """`outcome` is anything but a success that could be decoded."""
    if isinstance(outcome, NoReply):
        return Failure(
            unavailable(f"{url}: {outcome.reason}"),
            retry=True,
            may_have_happened=outcome.was_sent,
            instance_failed=True,
            unreachable=not outcome.timed_out,
        )
    status, after_s = outcome.status, outcome.retry_after_s
    problem = try_decode(outcome.body, Problem)
    refusal = refusal_for(problem) if problem else None
    if isinstance(refusal, Overloaded) or status == HTTPStatus.TOO_MANY_REQUESTS:
        overloaded = refusal or Overloaded(Problem("overloaded", f"{url}: status {status}"))
        return Failure(overloaded, retry=True, retry_after_s=after_s)
    if isinstance(refusal, Unavailable):
        return Failure(refusal, retry=True, instance_failed=not refusal.row_locked, retry_after_s=after_s)
    if status == HTTPStatus.REQUEST_TIMEOUT:
        return Failure(unavailable(f"{url}: a proxy did not get the whole request in time"), retry=True)
    if status == HTTPStatus.REQUEST_ENTITY_TOO_LARGE:
        return Failure(refusal or TooLarge(Problem("too_large", f"{url}: the request is too large for a proxy")))
    if status >= 500 or status < 300:
        return Failure(
            unavailable(f"{url}: {refusal or f'status {status}, with a body that is not from hotrow'}"),
            retry=True,
            may_have_happened=True,
            instance_failed=True,
            unreachable=refusal is None,
            retry_after_s=after_s,
        )
    if status == HTTPStatus.UNAUTHORIZED:
        return Failure(Unauthorized(Problem("unauthorized", f"{url} did not accept the API key")))
    return Failure(refusal or wrong_url(url, status))


def wrong_url(url: str, status: int) -> ConfigurationError:
    return ConfigurationError(f"{url} is the wrong URL: its response, with status {status}, is not from hotrow")


class Retries:
    """What one call's attempts have shown so far. Times are by time.monotonic."""

    def __init__(self, call: Call[Any], budget_s: float, has_other_instances: bool, in_transaction: bool, now: float):
        self._call = call
        self._budget_s = budget_s
        self._has_other_instances = has_other_instances
        self._in_transaction = in_transaction
        self._wait_ends = now + call.wait_s
        self._deadline = self._wait_ends + budget_s
        self._backoff_s = FIRST_BACKOFF_S
        self._may_retry = True
        self._needed_s = 0.0  # the least time that is worth giving to the next attempt
        self.failures: dict[str, Failure] = {}  # the latest of each instance
        self.in_doubt = False

    def wait_left_s(self, now: float) -> float:
        return max(self._wait_ends - now, 0)

    def attempt_deadline(self, now: float) -> float:
        """A frozen instance gets half of the time, so that another can have the rest."""
        if not self._has_other_instances:
            return self._deadline
        return min(max(self._wait_ends, now) + self._budget_s / 2, self._deadline)

    def record(self, url: str, failure: Failure, took_s: float) -> None:
        self.failures[url] = failure
        self.in_doubt |= failure.may_have_happened and self._call.writes
        may_wait_for_itself = failure.row_locked and self._in_transaction
        self._may_retry = failure.retry and not may_wait_for_itself and (self._call.idempotent or not self.in_doubt)
        # An attempt with too little time would turn a clean refusal into an unknown outcome. The server is likely to
        # wait as long again for a locked row.
        self._needed_s = max(self._budget_s / 10, took_s if failure.row_locked else 0)

    def pause_before(self, url: str, now: float) -> float | None:
        """The pause before the next attempt, which goes to `url`, or None if there should be no more attempts."""
        if not self._may_retry:
            return None
        pause_s = 0.0
        if earlier := self.failures.get(url):
            pause_s = earlier.retry_after_s + random.uniform(self._backoff_s / 2, self._backoff_s)
            self._backoff_s = min(self._backoff_s * 2, LONGEST_BACKOFF_S)
        return pause_s if now + pause_s + self._needed_s < self._deadline else None

    def final_error(self, last: HotrowError) -> HotrowError:
        if not self.in_doubt or self._is_lasting(last):
            return last
        id = self._call.id
        advice = "" if id is None else f", so retry it with the id {id!r}"
        error = OutcomeUnknown(f"{self._call.path} may have happened{advice}. The last attempt gave {last}", id)
        error.__cause__ = last
        return error

    def _is_lasting(self, error: HotrowError) -> bool:
        if isinstance(error, _LASTING):
            return True
        return isinstance(error, Refusal) and self._call.is_lasting is not None and self._call.is_lasting(error)
