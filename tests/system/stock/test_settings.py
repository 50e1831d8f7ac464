"""Settings that cannot work are refused, by `check` and at start-up, with the line and the fix."""

import pytest
from harness.shop import PRODUCTS

WORKFLOW = '[workflows.w]\ntable = "product"\nkey = "id"\ncolumn = "name"\n'
RECORD = 'record = {{ table = "sale", values = {{ {} }} }}'

MISTAKES = [
    (PRODUCTS.replace('"product"', '"prodcut"'), "table", 'write "product"'),
    (PRODUCTS.replace('"stock"', '"stok"'), "remaining", 'write "stock"'),
    (PRODUCTS.replace('"id"', '"name"'), "key", "add a unique index"),
    (PRODUCTS.replace('"id"', '"price"'), "key", "use a key that is an integer"),
    (PRODUCTS.replace('"stock"', '"name"'), "remaining", "name an integer or DECIMAL column"),
    (PRODUCTS.replace('"stock"', '"twice"'), "remaining", "is generated"),
    (PRODUCTS + 'sold = "stock"', "sold", "name another column"),
    (PRODUCTS + 'touch = "price"', "touch", "name a DATETIME or TIMESTAMP column"),
    (PRODUCTS + 'where = "stock >"', "where", "write what would follow WHERE"),
    (PRODUCTS + 'where = "no_such_column = 1"', "where", "write what would follow WHERE"),
    (PRODUCTS + 'status = { column = "price", available = "Y", sold_out = "N" }', "available", "of the column's type"),
    (PRODUCTS + RECORD.format('ref = ":id"'), "values", '"amount" of "sale" is NOT NULL'),
    (PRODUCTS + RECORD.format('ref = ":order", amount = 1'), "ref", "use :id"),
    (PRODUCTS + RECORD.format('ref = ":key", amount = ":quantity"'), "values", 'on_release = "keep"'),
    (WORKFLOW + 'actions.a = { from = "x", to = "y", where = "(" }', "where", "write what would follow WHERE"),
    (WORKFLOW + 'actions.a = { from = "x", to = "y", set = { name = "z" } }', "set", "name another column"),
    (WORKFLOW.replace('"name"', '"stock"') + 'actions.a = { from = "x", to = "y" }', "states", "of the column's type"),
]


def test_check_reports_each_mistake_and_changes_nothing(hotrow, db):
    db.execute(
        "CREATE TABLE product (id INT PRIMARY KEY, stock INT, name VARCHAR(20), price DECIMAL(9, 2),"
        " twice INT GENERATED ALWAYS AS (2 * stock) STORED)"
    )
    db.execute(f"CREATE TABLE sale (id {db.serial_key}, ref VARCHAR(20), amount INT NOT NULL)")
    sections = [
        text.replace("products]", f"m{n}]").replace(".w]", f".m{n}]") for n, (text, _, _) in enumerate(MISTAKES)
    ]
    checked = hotrow.run("check", config=db.config + "\n".join(sections))
    assert checked.returncode == 1
    report = checked.stdout + checked.stderr
    for n, (_, setting, fix) in enumerate(MISTAKES):
        about_it = report.split(f".m{n}.", 1)[1].split(".toml:")[0]
        assert about_it.split(":")[0].endswith(setting) and fix in about_it, about_it

    refused = hotrow.run("serve", config=db.config + MISTAKES[1][0])
    assert refused.returncode == 1 and ".toml:6: stock.products.remaining" in refused.stderr
    assert sorted(db.tables()) == ["product", "sale"]


@pytest.mark.databases("mysql")
def test_a_table_without_transactions_is_refused(hotrow, db):
    db.execute("CREATE TABLE product (id INT PRIMARY KEY, stock INT) ENGINE = MyISAM")
    assert "ENGINE = InnoDB" in hotrow.run("serve", config=db.config + PRODUCTS).stderr


@pytest.mark.databases("mysql")
def test_a_float_and_a_value_outside_an_enum_are_refused(hotrow, db):
    db.execute("CREATE TABLE product (id INT PRIMARY KEY, stock FLOAT, name ENUM('x', 'y'))")
    report = hotrow.run("check", config=db.config + PRODUCTS + WORKFLOW + 'actions.a = { from = "x", to = "z" }')
    assert "only six digits" in report.stdout + report.stderr and 'cannot hold "z"' in report.stdout + report.stderr


@pytest.mark.databases("postgres")
def test_a_table_in_another_schema_with_an_enum(hotrow, db):
    db.execute('CREATE SCHEMA "Shop"')
    db.execute("CREATE TYPE mood AS ENUM ('on', 'off')")
    db.execute('CREATE TABLE "Shop".product (id INT PRIMARY KEY, stock INT, mood mood)')
    db.execute("""INSERT INTO "Shop".product VALUES (1, 1, 'on')""")
    config = db.config + PRODUCTS.replace('"product"', '"Shop.product"') + 'where = "product.stock < 9"\n'
    status = 'status = {{ column = "mood", available = "on", sold_out = "{}" }}'
    assert "can hold" in hotrow.run("serve", config=config + status.format("of")).stderr
    hotrow.serve(config + status.format("off")).post(
        "/v1/stock/products/reserve", {"id": 1, "items": [{"key": 1}]}
    ).ok()
    assert db.value('SELECT mood FROM "Shop".product') == "off"
