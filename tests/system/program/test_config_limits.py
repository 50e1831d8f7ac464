"""Configs that are small as files, but would exhaust the stack or memory."""

import subprocess
import sys

import pytest
from harness.program import PROGRAM

DEEP = ".".join("a" * 100_000)
SQL = "SELECT 'a" + ".,=[" * 200_000 + "'"


@pytest.mark.parametrize(
    "config, said",
    [
        (f"\n[{DEEP}]", ".toml:2: a name has more than 64 dotted parts"),
        (f'x = """a\\""""" # "\ny = {{ {DEEP} = 1 }}', ".toml:2: a name has more than 64 dotted parts"),
        (f"[{'a' * 100_000}]\n" + "".join(f"k{n} = 1\n" for n in range(5000)), "longer than 1024 bytes"),
        ("".join(f"[k{n}.{DEEP[:99]}]\n" for n in range(3000)), "more than about 100000 tables and values"),
        ("x = " + "[" * 10_000, "this is not TOML"),
        ('[server]\napi_key = "' + "${PATH}" * 10_000 + '"', "more than 1000 variables"),
    ],
    ids=["header", "key", "long name", "tables", "brackets", "variables"],
)
def test_too_much_gets_a_short_message(hotrow, config, said):
    done = hotrow.run("check", config=config)
    assert done.returncode == 1 and said in done.stderr and len(done.stderr) < 1000


@pytest.mark.databases("sqlite")
def test_strings_and_comments_do_not_count(hotrow, db):
    jobs = f'# {DEEP}\n[jobs.a]\nevery = "1h"\nsql = "{SQL}"\n[jobs.b]\nevery = "1h"\nsql = """\n{SQL}\n"""\n'
    assert hotrow.run("check", config=db.config + jobs).returncode == 0


def test_a_deep_payload_is_not_copied_at_each_level(tmp_path):
    payload = "[" * 250 + f'"{"x" * 2_900_000}"' + "]" * 250
    (file := tmp_path / "hotrow.toml").write_text(f'[jobs.a]\nevery = "1h"\npayload = {payload}\n')
    # A small parent, since a child starts with its parent's peak.
    measure = "import os, sys; print(os.wait4(os.spawnv(os.P_NOWAIT, sys.argv[1], sys.argv[1:]), 0)[2].ru_maxrss)"
    command = [sys.executable, "-c", measure, PROGRAM, "check", "--config", file]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "it needs a database" in done.stderr and int(done.stdout) < 500_000  # KiB
