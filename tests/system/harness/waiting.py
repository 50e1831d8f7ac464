import time
from collections.abc import Callable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")


def eventually(condition: Callable[[], T], timeout: float = 30) -> T:
    """Returns the first true result of `condition`. An assertion that fails in it counts as "not yet"."""
    deadline = time.monotonic() + timeout
    while True:
        late = time.monotonic() > deadline
        try:
            result = condition()
            assert result, f"still {result!r} after {timeout} s"
            return result
        except AssertionError:
            if late:
                raise
        time.sleep(0.05)


def concurrently(work: Callable[[T], R], items: Iterable[T], workers: int = 64) -> list[R]:
    """[work(item) for item in items], with `workers` of them under way at once."""
    with ThreadPoolExecutor(workers) as threads:
        return list(threads.map(work, items))


def in_background(work: Callable[[], R]) -> Future[R]:
    thread = ThreadPoolExecutor(1)
    future = thread.submit(work)
    thread.shutdown(wait=False)
    return future
