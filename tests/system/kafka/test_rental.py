"""examples/rental, as a user runs it."""

import os
import runpy
import subprocess

from devkit.kafka import MockKafka
from harness.program import PROGRAM, ROOT

EXAMPLE = ROOT / "examples/rental"


def test_of_two_renters_one_gets_the_last_copy_and_the_other_hears(kafka):
    for topic in ("orders", "rentals", "refusals"):
        kafka.create_topic(topic, 4)
    brokers = [] if isinstance(kafka, MockKafka) else [kafka.url]  # by default it has a mock of its own
    env = os.environ | {"HOTROW_PROGRAM": str(PROGRAM), "HOTROW_NO_INSTALL": "1"}
    output = subprocess.run([EXAMPLE / "run", *brokers], env=env, stdout=subprocess.PIPE, text=True, check=True).stdout
    rentals, (refusal,), books = (
        [line.split() for line in table.splitlines()[2:]] for table in output.split("\n\n")[1:]
    )
    winner, loser = "12" if refusal[0] == "order-2" else "21"
    terms = ["2030-03-01", "2030-03-15", "CARD", "RENTED"]
    assert sorted(rentals) == [
        [f"order-{winner}", "Moby-Dick", "owner-1", "3000", "1", f"renter-{winner}", *terms],
        ["order-3", "Frankenstein", "owner-2", "2000", "1", "renter-3", *terms],
        ["order-3", "Middlemarch", "owner-2", "2500", "1", "renter-3", *terms],
    ]
    assert refusal == [f"order-{loser}", f"renter-{loser}", "sold_out"]
    assert [book[-2:] for book in books] == [["0", "UNAVAILABLE"], ["4", "AVAILABLE"], ["4", "AVAILABLE"]]


def test_the_ledger_drops_repeats(tmp_path):
    with MockKafka() as broker:
        ledger = runpy.run_path(str(EXAMPLE / "ledger.py"))["Ledger"](broker.url, tmp_path / "ledger.db")
        for event, line in [(b"9", b"0"), (b"9", b"1"), (b"9", b"0"), (b"9", b"1"), (b"10", b"0")]:
            value = b'{"data": {"id": "a", "user": "u", "code": "%s.%s"}}' % (event, line)
            ledger.record("refusals", b"a", {"hotrow-id": event, "hotrow-line": line}, value)
        assert ledger.database.execute("SELECT reason FROM refusal").fetchall() == [("9.0",), ("9.1",), ("10.0",)]
        ledger.close()
