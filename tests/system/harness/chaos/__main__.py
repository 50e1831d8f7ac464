"""Runs one seed after another, for as long as asked or until one breaks a promise."""

import argparse
import contextlib
import dataclasses
import itertools
import json
import random
import shutil
import sys
import tempfile
import time
import traceback
from collections import Counter
from pathlib import Path

from harness.chaos.checker import judged, violations
from harness.chaos.history import UNKNOWN, History
from harness.chaos.run import database_of, loses_redis_data, run


def _tally(history: History) -> Counter[str]:
    codes = [attempt.code for operation in history.operations for attempt in operation.attempts]
    totals = {"faults": len(history.faults), "operations": len(history.operations)}
    return Counter({**totals, "unknown outcomes": sum(code in UNKNOWN for code in codes), **judged(history)})


def _listed(counts: Counter[str]) -> str:
    return ", ".join(f"{count} {name}" for name, count in counts.items())


def _try_seed(seed: int, seconds: float) -> History:
    """Exits if the seed fails, and then leaves its logs and its history."""
    folder = Path(tempfile.mkdtemp(prefix=f"hotrow-chaos-{seed}-"))
    try:
        with contextlib.redirect_stdout(None):  # the harness prints every log
            history = run(seed, seconds, folder)
        (folder / "history.json").write_text(json.dumps(dataclasses.asdict(history), default=list))
        problems = violations(history)
    except Exception:
        problems = [traceback.format_exc()]
    if problems:
        again = f"scripts/chaos --seed {seed} --seconds {seconds:g} --minutes 0"
        sys.exit("\n".join([*problems[:10], f"Seed {seed} failed. See {folder}, or run it again: {again}"]))
    shutil.rmtree(folder)
    return history


def main() -> None:
    parser = argparse.ArgumentParser("scripts/chaos", description=__doc__)
    parser.add_argument("--minutes", type=float, default=5, help="after which no further seed starts (5)")
    parser.add_argument("--seed", type=int, default=random.randrange(10**6), help="the first (by default, any)")
    parser.add_argument("--seconds", type=float, default=60, help="of faults for each seed (60)")
    options = parser.parse_args()

    until = time.monotonic() + 60 * options.minutes
    totals, faults = Counter[str](), Counter[str]()
    for seed in itertools.count(options.seed):
        redis = "loses" if loses_redis_data(seed) else "keeps"
        print(f"seed {seed}, on {database_of(seed)}, Redis {redis} its data: ", end="", flush=True)
        history = _try_seed(seed, options.seconds)
        print(_listed(_tally(history)))
        totals += _tally(history)
        faults.update(fault.name for fault in history.faults)
        if time.monotonic() > until:
            break
    print(f"No violation in {_listed(totals)}.\nFaults: {_listed(faults)}.")


main()
