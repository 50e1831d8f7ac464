"""examples/rental, as a user runs it."""

import json
import os
import random
import re
import runpy
import subprocess
from collections import Counter

import pytest
from devkit.kafka import MockKafka
from harness.program import PROGRAM, ROOT
from harness.shop import Pool

EXAMPLE = ROOT / "examples/rental"


def test_the_only_copy_goes_to_one_renter_at_a_time_and_the_other_hears(kafka):
    for topic in ("orders", "rentals", "refusals"):
        kafka.create_topic(topic, 4)
    brokers = [] if isinstance(kafka, MockKafka) else [kafka.url]  # by default it has a mock of its own
    env = os.environ | {"HOTROW_PROGRAM": str(PROGRAM), "HOTROW_NO_INSTALL": "1"}
    output = subprocess.run([EXAMPLE / "run", *brokers], env=env, stdout=subprocess.PIPE, text=True, check=True).stdout
    rentals, (refusal,), loans = (
        [line.split() for line in table.splitlines()[2:]] for table in output.split("\n\n")[1:]
    )
    winner, loser = "12" if refusal[0] == "order-2" else "21"
    moby_dick, march = ["Moby-Dick", "owner-1", "3000", "1"], ["2030-03-01", "2030-03-15"]
    assert sorted(rentals) == [
        [f"order-{winner}", *moby_dick, f"renter-{winner}", *march, "CARD", "RETURNED"],
        ["order-3", "Frankenstein", "owner-2", "2000", "1", "renter-3", *march, "CARD", "RENTED"],
        ["order-3", "Middlemarch", "owner-2", "2500", "1", "renter-3", *march, "CARD", "RENTED"],
        ["order-4", *moby_dick, "renter-4", "2030-06-01", "2030-06-15", "CARD", "RENTED"],
        ["order-5", *moby_dick, "renter-5", "2030-03-10", "2030-03-20", "CARD", "RENTED"],
    ]
    assert refusal == [f"order-{loser}", f"renter-{loser}", "sold_out"]
    assert [loan[0] for loan in loans] == ["order-3", "order-3", "order-4", "order-5"]


def march(first, last):
    return {"startDate": [2030, 3, first], "endDate": [2030, 3, last]}


@pytest.mark.databases("sqlite")
def test_an_order_is_taken_exactly_if_each_of_its_days_has_the_copies(hotrow, db):
    for statement in (EXAMPLE / "books.sql").read_text().split(";\n")[:-1]:
        db.execute(statement)
    pool = re.search(r"\[stock\.books].*(?=\[stock\.books\.intake])", (EXAMPLE / "hotrow.toml").read_text(), re.DOTALL)
    shop = hotrow.serve(db.config + pool[0])
    books = Pool(shop, "books")
    for dates in ({}, march(9, 8), march(1, 32), {"startDate": [2030, 2, 30], "endDate": [2030, 3, 5]}):
        assert books.reserve({2: 1}, data=dates).code == "rejected"

    chance, out, codes = random.Random(1), {}, Counter()
    for number in range(120):
        first, quantity = chance.randint(1, 24), chance.randint(1, 3)
        days = range(first, first + chance.randint(1, 8))
        dates = march(days[0], days[-1])
        free = 5 - max(sum(copies for taken, copies in out.values() if day in taken) for day in days)
        assert shop.get("/v1/stock/books/levels", key=2, data=json.dumps(dates)).ok()["levels"][0]["available"] == free
        code = books.reserve({2: quantity}, id=str(number), data=dates).code
        assert code == ("ok" if quantity <= free else "sold_out")
        codes[code] += 1
        if code == "ok":
            out[str(number)] = days, quantity
        if chance.random() < 0.3 and out:
            id = chance.choice(list(out))
            books.release(id).ok()
            del out[id]
    assert min(codes["ok"], codes["sold_out"]) > 20


def test_the_ledger_drops_repeats(tmp_path):
    with MockKafka() as broker:
        ledger = runpy.run_path(str(EXAMPLE / "ledger.py"))["Ledger"](broker.url, tmp_path / "ledger.db")
        for event, line in [(b"9", b"0"), (b"9", b"1"), (b"9", b"0"), (b"9", b"1"), (b"10", b"0")]:
            value = b'{"data": {"id": "a", "user": "u", "code": "%s.%s"}}' % (event, line)
            ledger.record("refusals", b"a", {"hotrow-id": event, "hotrow-line": line}, value)
        assert ledger.database.execute("SELECT reason FROM refusal").fetchall() == [("9.0",), ("9.1",), ("10.0",)]
        ledger.close()
