import shutil
import subprocess

import pytest

from harness.examples import EXAMPLES, create_shop, stock_of
from harness.program import PROGRAM


@pytest.mark.databases("sqlite")
def test_the_tour_prints_what_it_says_it_does(db, tmp_path):
    create_shop(db)
    shutil.copy(EXAMPLES / "cpp/hotrow.toml", tmp_path)
    printed = subprocess.check_output([PROGRAM.parent / "examples/cpp/tour"], cwd=tmp_path, text=True, timeout=120)
    assert printed == (EXAMPLES / "cpp/expected.txt").read_text()
    assert (stock_of(db, 7), stock_of(db, 8)) == (0, 497)
    assert db.value("SELECT view_count FROM product WHERE id = 7") == 3
