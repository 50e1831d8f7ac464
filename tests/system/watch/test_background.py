"""Work that no caller waits for: each failure is logged once, and is a metric."""

import pytest
from harness import eventually
from harness.metrics import Metrics
from harness.shop import PRODUCTS, Pool, create_products

pytestmark = pytest.mark.databases("sqlite")


def forbid(db, change, table):
    db.execute(f"CREATE TRIGGER no_{table} BEFORE {change} ON {table} BEGIN SELECT RAISE(ABORT, 'audited'); END")


def assert_fails_and_recovers(shop, source, task, fix):
    def figure(name):
        return Metrics(shop).value(f"hotrow_background_{name}", source=source, task=task)

    eventually(lambda: figure("failures_total") >= 2, timeout=15)
    assert (figure("failing"), shop.log.count(f"{source}: {task} fails: ")) == (1, 1)
    fix()
    eventually(lambda: figure("failing") == 0)
    shop.wait_for_log(f"{source}: {task} works again")


@pytest.mark.parametrize("table, task", [("hotrow_reservation", "retention"), ("hotrow_event", "event retention")])
def test_a_trigger_that_makes_retention_fail(hotrow, db, table, task):
    create_products(db, {1: 5})
    shop = hotrow.serve(f'{db.config}{PRODUCTS}retain = "100ms"\nretain_events = "100ms"')
    forbid(db, "DELETE", table)
    Pool(shop).reserve({1: 1}).ok()
    assert_fails_and_recovers(shop, "stock/products", task, lambda: db.execute(f"DROP TRIGGER no_{table}"))
    assert "audited" in shop.log
    eventually(lambda: db.value(f"SELECT COUNT(*) FROM {table}") == 0)


def test_a_trigger_that_makes_the_claim_of_a_job_fail(hotrow, db):
    shop = hotrow.serve(db.config + '[jobs.tidy]\nevery = "100ms"\nsql = "SELECT 1"')
    forbid(db, "INSERT", "hotrow_job_run")
    assert_fails_and_recovers(shop, "jobs/tidy", "scheduling", lambda: db.execute("DROP TRIGGER no_hotrow_job_run"))


def test_a_missing_table_that_makes_the_poll_for_jobs_fail(hotrow, db):
    shop = hotrow.serve(db.config + '[jobs.tidy]\ncron = "@yearly"\nsql = "SELECT 1"')
    db.execute("ALTER TABLE hotrow_job RENAME TO away")
    assert_fails_and_recovers(shop, "jobs", "poll", lambda: db.execute("ALTER TABLE away RENAME TO hotrow_job"))
