"""Clients that openapi-generator makes from openapi.json, with its default options, against the real program.

Each language's program makes the same calls, and prints what its client has decoded.
"""

import os
import shutil
import subprocess
from pathlib import Path

import pytest
from devkit.kafka import SMALL_JVM
from devkit.peers import conda_programs, maven_classpath
from harness.examples import API_KEY
from harness.program import ROOT
from harness.shop import PRODUCTS, create_products

pytestmark = [pytest.mark.peers, pytest.mark.databases("sqlite")]

HERE = Path(__file__).parent
GENERATOR = "org.openapitools:openapi-generator-cli:7.27.0"
JVM_OPTIONS = [*SMALL_JVM, "-XX:TieredStopAtLevel=1"]

LARGE_KEY = 2**63 - 1  # A double cannot hold it.
LARGE_STOCK = 2**24 + 1  # A float cannot hold it.

CONFIG = f"""
[server]
api_key = "{API_KEY}"

{PRODUCTS}
[stock.variants]
table = "variant"
key = ["product", "size"]
remaining = "stock"

[stock.coupons]
table = "coupon"
key = "code"
remaining = "stock"

[jobs.tidy]
every = "36500d"
sql = "DELETE FROM coupon WHERE stock < 0"
"""

EXPECTED = f"""\
level {LARGE_STOCK}
order integer: confirmed 2 of 7
order large: confirmed 2 of {LARGE_KEY}
order string: confirmed 2 of "WELCOME"
order composite: confirmed 2 of [7,"M"]
409 sold_out: 3 of {LARGE_KEY} left
404 unknown_key: 8
order integer: released 2 of 7
event 1: reservation.confirmed 7
event 2: reservation.confirmed {LARGE_KEY}
event 3: reservation.released 7
job tidy: has run false
a later release's field: counted true
"""


def generate(language, folder):
    generator = ["java", *JVM_OPTIONS, "-cp", maven_classpath(GENERATOR), "org.openapitools.codegen.OpenAPIGenerator"]
    document = ROOT / "app/http/assets/openapi.json"
    subprocess.run([*generator, "generate", "-g", language, "-i", document, "-o", folder], check=True)


def build_java(folder):
    """Compiles the client with its own pom.xml, and gives the command of Shop.java."""
    shutil.copy(HERE / "Shop.java", folder / "src/main/java")
    maven = ["mvn", "--batch-mode", "--quiet", "compile", "dependency:copy-dependencies", "-DincludeScope=runtime"]
    subprocess.run(maven, cwd=folder, env=os.environ | {"MAVEN_OPTS": " ".join(JVM_OPTIONS)}, check=True)
    return ["java", *JVM_OPTIONS, "-cp", f"{folder}/target/classes:{folder}/target/dependency/*", "Shop"]


def build_go(folder):
    """Compiles the client with its own go.mod, and gives the command of shop.go."""
    go = shutil.which("go") or conda_programs("go-nocgo=1.24").joinpath("go")
    program = folder / "shop"
    program.mkdir()
    shutil.copy(HERE / "shop.go", program)
    subprocess.run([go, "build", "-trimpath", "-o", "shop", "shop.go"], cwd=program, check=True)
    return [program / "shop"]


@pytest.mark.parametrize(("language", "build"), [("java", build_java), ("go", build_go)], ids=["java", "go"])
def test_a_generated_client_places_orders_and_reads_refusals(language, build, hotrow, db, tmp_path):
    generate(language, tmp_path / language)
    command = build(tmp_path / language)

    create_products(db, {7: LARGE_STOCK, LARGE_KEY: 5})
    db.execute("CREATE TABLE coupon (code VARCHAR(20) PRIMARY KEY, stock INT)")
    db.execute("CREATE TABLE variant (product INT, size VARCHAR(5), stock INT, PRIMARY KEY (product, size))")
    db.insert("coupon", [("WELCOME", 5)])
    db.insert("variant", [(7, "M", 5)])
    shop = hotrow.serve(db.config + CONFIG)

    assert subprocess.check_output([*command, shop.url, API_KEY], text=True, timeout=60) == EXPECTED
    assert db.value("SELECT stock FROM product WHERE id = 7") == LARGE_STOCK
    assert db.value("SELECT stock FROM product WHERE id = ?", LARGE_KEY) == 3
    assert db.value("SELECT stock FROM coupon") == db.value("SELECT stock FROM variant") == 3
