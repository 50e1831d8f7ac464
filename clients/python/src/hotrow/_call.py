"""A call as a feature describes it. The transport makes one or more attempts at it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Generic, Literal, TypeVar

from ._wire import Request, as_text, encode, present, query
from .errors import Refusal

T = TypeVar("T")


@dataclass(slots=True)
class Call(Generic[T]):
    route: str  # the name that chooses the instance, such as "stock/products"
    method: Literal["GET", "POST"]
    path: str
    fields: Mapping[str, object]  # the body or the query, in which None is absent
    returns: type[T]
    wait_s: float = 0  # how long the server may wait, over all attempts
    within_s: float = float("inf")  # shortens the client's deadline
    joinable: bool = True
    idempotent: bool = True
    is_lasting: Callable[[Refusal], bool] | None = None  # whether a refusal of this route can never stop applying

    @property
    def writes(self) -> bool:
        return self.method == "POST"

    @property
    def id(self) -> str | None:
        id = self.fields.get("id")
        return None if id is None else as_text(id)

    def request(self, wait_left_s: float, traceparent: str | None) -> Request:
        fields = {**self.fields, "wait_ms": round(wait_left_s * 1000)} if self.wait_s else self.fields
        if self.writes:
            return Request(self.method, self.path, encode(present(fields)), traceparent)
        return Request(self.method, self.path + query(fields), None, traceparent)


@dataclass(slots=True)
class Answer(Generic[T]):
    value: T
    sent_at: float  # of the attempt that succeeded, by time.monotonic
    may_be_repeat: bool  # whether an earlier attempt may have done the work
