"""Configs from the manual, so that what it shows is what the tests run."""

import re
from pathlib import Path

DOCS = Path(__file__).parents[3] / "docs"


def recipe(page: str, first_line: str) -> str:
    """The one TOML block of the page that starts with this line."""
    blocks: list[str] = re.findall(r"```toml\n(.*?)```", (DOCS / page).read_text(), re.DOTALL)
    (block,) = (block for block in blocks if block.startswith(first_line))
    return block
