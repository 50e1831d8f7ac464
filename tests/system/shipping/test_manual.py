"""The manual shows only what is compiled or run, and leaves out no setting or flag."""

import itertools
import json
import re
import subprocess
import tomllib

import pytest

from harness import eventually
from harness.examples import API_KEY, EXAMPLES, serve_shop
from harness.program import ROOT
from harness.shop import PRODUCTS

PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *EXAMPLES.glob("**/*.md")])
SOURCES = {
    "cpp": "*.[ch]pp",
    "cmake": "CMakeLists.txt",
    "java": "*.java",
    "python": "*.py",
    "js": "*.mjs",
}


def blocks(language):
    """Each with the name of its page."""
    fenced = re.compile(rf"^ *```{language}\n(.*?)^ *```", re.DOTALL | re.MULTILINE)
    found = [(page.name, block) for page in PAGES for block in fenced.findall(page.read_text())]
    assert found or language == "js"
    return found


def words(text):
    return " ".join(text.split())


@pytest.mark.parametrize("language", SOURCES)
def test_code_is_cut_from_an_example(language):
    sources = [words(file.read_text()) for file in EXAMPLES.rglob(SOURCES[language])]
    strays = [(page, block) for page, block in blocks(language) if not any(words(block) in code for code in sources)]
    assert not strays


def test_every_link_leads_somewhere():
    def prose(page):
        return re.sub(r"^ *```.*?^ *```", "", page.read_text(), flags=re.DOTALL | re.MULTILINE)

    def anchors(page):
        headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
        return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}

    def is_dead(page, path, anchor):
        target = page.parent / path if path else page
        return not target.exists() or (anchor and anchor not in anchors(target))

    links = [(page, *link) for page in PAGES for link in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose(page))]
    assert links and [link for link in links if is_dead(*link)] == []


def has_setting(fragment, name):
    table = tomllib.loads(fragment)
    for part in name.split("."):
        table = table.get(part, {})
    return bool(table)


def completed(fragment):
    """With the sections that a fragment of a config may take for granted."""
    needs = {
        "database.url": '[database]\nurl = "sqlite:shop.db"\n',
        "redis.url": '[redis]\nurl = "embedded"\n',
        "stock.products.table": PRODUCTS,
        "kafka.brokers": '[kafka]\nbrokers = "broker.invalid:9092"\n',
    }
    return fragment + "".join(text for name, text in needs.items() if not has_setting(fragment, name))


def test_every_config_loads(hotrow):
    for page, fragment in blocks("toml"):
        env = dict.fromkeys(re.findall(r"\$\{(\w+)\}", fragment), "x") | {"DATABASE_URL": "sqlite:shop.db"}
        done = hotrow.run("migrate", "--print", config=completed(fragment), env=env)
        assert done.returncode == 0, f"{page}:\n{fragment}{done.stderr}"


@pytest.mark.databases("sqlite")
def test_every_curl_line_succeeds(hotrow, db):
    shop = serve_shop(hotrow, db)
    for number in range(42):  # the page on events reads on from 41
        shop.post("/v1/stock/products/reserve", {"id": number, "items": [{"key": 8}]}).ok()
    lines = [(page, line) for page, block in blocks("sh") for line in block.replace("\\\n", "").splitlines()]
    lines = [(page, line) for page, line in lines if page not in ("checkout.md", "schemas.md")]  # with their own shops
    calls = [(page, line) for page, line in lines if line.startswith("curl") and ":7411/v1/" in line]
    assert len(calls) >= 6
    for page, line in calls:
        key = "" if "Authorization" in line else f"--oauth2-bearer {API_KEY}"
        command = re.sub(r"(http://)?[\w.]+:7411", shop.url, line).replace("curl", f"curl --noproxy '*' {key}", 1)
        answer = subprocess.check_output(f"HOTROW_API_KEY={API_KEY}; {command}", shell=True)
        answers = [json.loads(text) for text in answer.splitlines()]
        assert answers and not any("code" in one.get("body", one) for one in answers), f"{page}: {line}"


def excerpt(answer, shown):
    """`answer` without the members that `shown` leaves out."""
    if isinstance(answer, dict) and isinstance(shown, dict):
        return {name: excerpt(value, shown[name]) for name, value in answer.items() if name in shown}
    if isinstance(answer, list) and isinstance(shown, list) and len(answer) == len(shown):
        return list(map(excerpt, answer, shown))
    return answer


def check_curl(shop, command, shown):
    """A read may have to wait for hotrow's background work. A write is sent once."""

    def check():
        line = command.replace("localhost:7411", shop.url).replace("curl", "curl -s --noproxy '*'", 1)
        answer = json.loads(subprocess.check_output(line, shell=True))
        assert (answer.get("code"), excerpt(answer, shown)) == (shown.get("code"), shown), command
        return True

    if " -d " in command:
        check()
    else:
        eventually(check)


def test_the_checkout_runs_as_its_page_shows(hotrow, db):
    steps = re.findall(r"^```(\w+)\n(.*?)^```", (ROOT / "docs/checkout.md").read_text(), re.DOTALL | re.MULTILINE)
    for (language, text), (next_language, next_text) in itertools.pairwise([*steps, ("", "")]):
        if language == "sql":
            for statement in text.split(";\n")[:-1]:
                db.execute(statement)
        elif language == "toml":
            shop = hotrow.serve(text.replace("sqlite:shop.db", db.url))
        elif language == "sh":
            check_curl(shop, text, json.loads(next_text) if next_language == "json" else {})
    assert db.query("SELECT stock FROM product ORDER BY id") == [(9,), (10,)]
    assert db.value("SELECT issued FROM coupon") == 0
    assert db.value("SELECT points FROM wallet") == 800
    assert db.query("SELECT status FROM orders ORDER BY id") == [("refunded",), ("paid",), ("cancelled",)]


def test_the_pools_on_other_schemas_run_as_their_page_shows(hotrow, db):
    page = (ROOT / "docs/schemas.md").read_text()
    # The page reads dates as SQLite does, and has a table for the other databases.
    engine = db.pick(sqlite="SQLite", mysql="MySQL, MariaDB", postgres="PostgreSQL")
    read_date = re.search(rf"^\| {engine} \| `(.*)` \|$", page, re.MULTILINE)[1]
    page = re.sub(
        r"json_extract\((:?data), '\$\.(\w+)'\)",
        lambda found: read_date.replace(":data", found[1]).replace("arrives", found[2]),
        page,
    )
    steps = re.findall(r"^```(\w+)\n(.*?)^```", page, re.DOTALL | re.MULTILINE)
    script, config = ("".join(text for language, text in steps if language == kind) for kind in ("sql", "toml"))
    for statement in script.split(";\n")[:-1]:
        db.execute(statement)
    shop = hotrow.serve(config.replace("sqlite:shop.db", db.url))
    for (language, text), (next_language, next_text) in itertools.pairwise([*steps, ("", "")]):
        if language == "sh":
            check_curl(shop, text, json.loads(next_text) if next_language == "json" else {})
    assert db.query("SELECT sku, quantity, order_id FROM movement ORDER BY 2") == [
        ("mug", -3, None),
        ("mug", -2, "order-1"),
    ]
    assert db.column("SELECT state FROM seat ORDER BY id") == ["FREE", "SOLD", "HELD", "HELD", "FREE"]
    assert db.column("SELECT owner FROM gift_code ORDER BY code") == ["u5", None]
    assert db.column("SELECT booking_id FROM stay ORDER BY arrives") == ["stay-1", "stay-2"]


def test_the_reference_has_every_setting():
    code = "".join(file.read_text() for file in ROOT.glob("src/config/*.cpp"))
    settings = set(re.findall(r'section\.(?:field|find|require)\("(\w+)"', code))
    assert {"listen", "on_release", "retain_events"} <= settings
    entries = re.findall(r"^(?:## \[.*|\| `[^|]*)", (ROOT / "docs/configuration.md").read_text(), re.MULTILINE)
    assert settings - set(re.findall(r"\w+", "".join(entries))) == set()


def test_the_reference_has_every_command_with_its_flags(hotrow):
    page = (ROOT / "docs/commands.md").read_text()
    commands = re.findall(r"^  (\w+) ", hotrow.run("--help").stdout.partition("Commands:")[2], re.MULTILINE)
    assert "serve" in commands
    for command in commands:
        flags = re.findall(r"^  (?:-\w,)?(--[\w-]+)", hotrow.run(command, "--help").stdout, re.MULTILINE)
        synopsis = re.search(rf"^\| `hotrow {command} .*?`", page, re.MULTILINE)
        assert synopsis, command
        assert {"--help", "--version", *re.findall(r"--[\w-]+", synopsis[0])} == set(flags)
