"""A few short seeds. scripts/chaos runs more, and for longer."""

import pytest

from harness.chaos.checker import violations
from harness.chaos.run import database_of, run


@pytest.mark.parametrize("seed", [0, 1, 5], ids=database_of)
def test_every_promise_holds_through_faults(seed, tmp_path):
    history = run(seed, 15, tmp_path)
    assert history.faults and all(history.ok(name) for name in ("reserve", "confirm", "apply", "add", "acquire"))
    assert violations(history) == []
