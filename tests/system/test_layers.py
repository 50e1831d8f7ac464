"""The check of includes that scripts/lint runs."""

import subprocess
import sys

import pytest
from devkit import layers


def check(folder, source, include):
    (folder / source).parent.mkdir(parents=True)
    (folder / source).write_text(f"#include <string>\n#include {include}\n")
    return subprocess.run([sys.executable, layers.__file__, source], cwd=folder, capture_output=True, text=True)


@pytest.mark.parametrize("source, include, header", [
    ("src/sql/table.cpp", '"stock/service.hpp"', "src/stock/service.hpp"),
    ("src/sql/driver/mysql.cpp", '"../../stock/service.hpp"', "src/stock/service.hpp"),
    ("src/stock/service.cpp", '"workflow/service.hpp"', "src/workflow/service.hpp"),
    ("src/stock/service.cpp", '"app/http/route.hpp"', "app/http/route.hpp"),
    ("src/redis/check.hpp", '"hotrow/client.hpp"', "include/hotrow/client.hpp"),
    ("src/redis/check.hpp", "<hotrow/hotrow.hpp>", "include/hotrow/hotrow.hpp"),
    ("src/new_feature/feature.cpp", '"client/engine.hpp"', "src/client/engine.hpp"),
    ("include/hotrow/stock.hpp", '"base/loop.hpp"', "src/base/loop.hpp"),
    ("app/http/stock_routes.cpp", '"stock/service.hpp"', "src/stock/service.hpp"),
    ("app/cli/serve.cpp", '"client/engine.hpp"', "src/client/engine.hpp"),
    ("app/new_part/part.cpp", '"sql/database.hpp"', "src/sql/database.hpp"),
])
def test_a_wrong_include_fails(tmp_path, source, include, header):
    ended = check(tmp_path, source, include)
    assert ended.returncode == 1
    assert ended.stdout.startswith(f"{source}:2: ") and f"may not include {header};" in ended.stdout


@pytest.mark.parametrize("source, include", [
    ("src/workflow/batch.cpp", '"stock/batch.hpp"'),
    ("src/new_feature/feature.cpp", '"feature/feature.hpp"'),
    ("src/client/features.cpp", '"new_feature/feature.hpp"'),
    ("app/http/stock_routes.cpp", '"stock/json.hpp"'),
    ("tests/cpp/base/bounds_test.cpp", '"client/engine.hpp"'),
])
def test_a_right_include_passes(tmp_path, source, include):
    ended = check(tmp_path, source, include)
    assert (ended.returncode, ended.stdout) == (0, "")
