"""A task that the caller inserts in its own transaction."""

import time
from datetime import datetime, timedelta
from typing import Any

from ._session import Session
from ._wire import as_text, encode, milliseconds, present, timestamp
from .models import Id

LONGEST_ID_BYTES = 255
LARGEST_PAYLOAD_BYTES = 64 * 1024


def due_fields(at: datetime | None, delay: timedelta | None) -> dict[str, object]:
    """Validates when a task is due, and gives that as a request has it."""
    if at is not None and delay is not None:
        raise ValueError("give either at or delay")
    return {"at": timestamp("at", at), "delay_ms": milliseconds("delay", delay)}


class TaskRow:
    """It is validated here, since hotrow would find a fault only when the task fell due."""

    def __init__(
        self, job: str, id: Id, payload: Any, at: datetime | None, delay: timedelta | None, traceparent: str | None
    ):
        due_fields(at, delay)
        if not 0 < len(as_text(id).encode()) <= LONGEST_ID_BYTES:
            raise ValueError(f"a task's id must have 1 to {LONGEST_ID_BYTES} bytes")
        if len(json := encode(payload)) > LARGEST_PAYLOAD_BYTES:
            raise ValueError(f"a task's payload must have at most {LARGEST_PAYLOAD_BYTES} bytes as JSON")
        due_s = at.timestamp() if at else time.time() + (delay or timedelta(0)).total_seconds()
        self._columns = present(
            {
                "job": job,
                "id": as_text(id),
                "due_ms": round(due_s * 1000),
                "payload": None if payload is None else json.decode(),
                "traceparent": traceparent,
            }
        )

    async def insert(self, session: Session, table_prefix: str) -> None:
        await session.require_transaction("enqueue_in")
        names, marks = ", ".join(self._columns), ", ".join("?" * len(self._columns))
        await session.execute(f"INSERT INTO {table_prefix}task ({names}) VALUES ({marks})", *self._columns.values())
