"""The client's exceptions. Each can be pickled, so it can cross a process pool or a task queue."""

from .models import Key, LastTransition, PoolKey, Problem, Shortage


class HotrowError(Exception):
    """The base of all of them."""


class ConfigurationError(HotrowError):
    """A URL does not lead to a hotrow that this client can use."""


class OutcomeUnknown(HotrowError):
    """The write may have happened, or may yet happen. Send the same call again with `id`."""

    def __init__(self, reason: str, id: str | None):
        super().__init__(reason, id)
        self.id = id

    def __str__(self) -> str:
        return str(self.args[0])


class LeaseLost(HotrowError):
    """The lease has ended, so another caller may hold the lock or the run."""


class Fenced(LeaseLost):
    """The transaction must roll back, because its lease has ended or a later holder has committed."""


class NotClaimed(HotrowError):
    """The transaction must roll back, because the reservation is not an open hold."""


class Refusal(HotrowError):
    """The call changed nothing. A code that this client does not know raises Refusal itself."""

    def __init__(self, problem: Problem):
        super().__init__(problem)
        self.problem = problem
        self.code = problem.code
        self.detail = problem.detail

    def __str__(self) -> str:
        return f"{self.code}: {self.detail}"


class _RowRefusal(Refusal):
    @property
    def keys(self) -> list[Key | PoolKey]:
        """The rows at fault. Each is a PoolKey if the call was on `stock`."""
        return self.problem.keys


class InvalidRequest(Refusal):
    """The request is malformed. `detail` names the field."""


class Unauthorized(Refusal):
    """The API key is missing or wrong."""


class Forbidden(Refusal):
    """This caller may not make this call."""


class NotAdmitted(Refusal):
    """The pool needs a valid ticket of this user from its waiting room."""


class NotFound(Refusal):
    """There is no such pool, counter, workflow, action, room, job or reservation."""


class UnknownKey(_RowRefusal):
    """No row has these keys."""


class SoldOut(Refusal):
    """There is too little stock."""

    @property
    def items(self) -> list[Shortage]:
        """Every line that is short."""
        return self.problem.items


class LimitReached(_RowRefusal):
    """The order would exceed the user's limit."""


class NotOpen(_RowRefusal):
    """The sale has not begun."""


class Closed(_RowRefusal):
    """The sale has ended."""


class WrongState(Refusal):
    """The current state does not allow the call."""

    @property
    def state(self) -> str | None:
        return self.problem.state

    @property
    def last(self) -> LastTransition | None:
        """The workflow's transition that set the state."""
        return self.problem.last


class Busy(Refusal):
    """Another caller holds the lock."""


class NotHeld(Refusal):
    """The server knows no such lease."""


class Gone(Refusal):
    """The cursor is older than the stored events, or beyond the last event."""


class TooLarge(Refusal):
    """The request exceeds a limit."""


class IdReused(Refusal):
    """The id belongs to a different request."""


class Rejected(Refusal):
    """One of your constraints or triggers rejected the change."""


class Unavailable(Refusal):
    """No instance could do the call in time."""

    @property
    def row_locked(self) -> bool:
        """Whether another transaction, perhaps the caller's own, kept one of the call's rows locked."""
        return self.problem.row_locked


class Overloaded(Refusal):
    """The instance had too much work to accept the call."""


_REFUSALS: dict[str, type[Refusal]] = {
    "invalid_request": InvalidRequest,
    "unauthorized": Unauthorized,
    "forbidden": Forbidden,
    "not_admitted": NotAdmitted,
    "not_found": NotFound,
    "unknown_key": UnknownKey,
    "sold_out": SoldOut,
    "limit_reached": LimitReached,
    "not_open": NotOpen,
    "closed": Closed,
    "wrong_state": WrongState,
    "busy": Busy,
    "not_held": NotHeld,
    "gone": Gone,
    "too_large": TooLarge,
    "id_reused": IdReused,
    "rejected": Rejected,
    "unavailable": Unavailable,
    "overloaded": Overloaded,
}


def refusal_for(problem: Problem) -> Refusal:
    return _REFUSALS.get(problem.code, Refusal)(problem)
