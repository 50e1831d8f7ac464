"""The shop that the examples, compose.yaml and the manual's curl lines share."""

from harness.database import Database
from harness.program import ROOT, Hotrow, Instance

EXAMPLES = ROOT / "examples"
API_KEY = "a-long-secret"


def create_shop(db: Database) -> None:
    for statement in (EXAMPLES / "shop/shop.sql").read_text().split(";\n")[:-1]:
        db.execute(statement)


def serve_shop(hotrow: Hotrow, db: Database, redis_url: str = "embedded") -> Instance:
    create_shop(db)
    env = {"HOTROW_API_KEY": API_KEY, "DATABASE_URL": db.url, "REDIS_URL": redis_url}
    instance = hotrow.serve((EXAMPLES / "shop/hotrow.toml").read_text(), env=env)
    instance.headers["Authorization"] = f"Bearer {API_KEY}"
    return instance


def stock_of(db: Database, product: int) -> int:
    return int(db.value("SELECT stock_quantity FROM product WHERE id = ?", product))
