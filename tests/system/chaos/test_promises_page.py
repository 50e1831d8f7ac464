import re

from harness.chaos.checker import RULES
from harness.program import ROOT


def test_every_promise_names_tests_that_exist():
    rows = re.findall(r"^\| [A-Z]\d \|.*\| (.*) \|$", (ROOT / "docs/promises.md").read_text(), re.MULTILINE)
    code = "".join(file.read_text() for kind in ("py", "cpp") for file in ROOT.glob(f"tests/**/*.{kind}"))
    tests = set(re.findall(r"(?:def test_|^TEST\w*\(\w+, )(\w+)", code, re.MULTILINE))
    assert len(rows) == 19
    assert {name.strip("`") for row in rows for name in row.split(", ")} - tests == set()


def test_every_rule_of_the_checker_is_about_a_promise_on_the_page():
    promises = re.findall(r"^\| \*\*([A-Z]\d)\*\* \|", (ROOT / "docs/promises.md").read_text(), re.MULTILINE)
    assert {name for name, _ in RULES} - set(promises) == {"Answers"}
