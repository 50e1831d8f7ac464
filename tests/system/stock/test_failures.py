"""Promise S2 through crashes and lost replies, and starting up."""

import pytest
from harness import NoAnswer, concurrently, eventually
from harness.shop import PRODUCTS, Pool, create_products, outbox, stock_levels


@pytest.mark.parametrize("point", ["stock.before_commit", "stock.after_commit"])
def test_a_crash_under_load_loses_and_doubles_nothing(hotrow, db, point):
    create_products(db, {1: 1000})
    doomed = hotrow.serve(db.config + PRODUCTS, crash_at=f"{point}:4")

    def first_try(n):
        try:
            return Pool(doomed).reserve({1: 1}, id=str(n)).ok()
        except NoAnswer:
            return None

    answered = concurrently(first_try, range(200), workers=20)
    doomed.wait_for_crash()
    assert any(answered) and not all(answered)
    pool = Pool(hotrow.serve(db.config + PRODUCTS))
    retried = concurrently(lambda n: pool.reserve({1: 1}, id=str(n)).ok(), range(200))
    assert all(again["replayed"] for first, again in zip(answered, retried) if first)
    assert stock_levels(db) == {1: 800}
    assert sorted(int(event["subject"]) for event in outbox(db)) == list(range(200))


@pytest.mark.parametrize("point, committed", [("stock.before_commit", False), ("stock.after_commit", True)])
def test_a_crash_while_releasing_gives_units_back_once(pool, hotrow, db, point, committed):
    pool.reserve({1: 4}, id="a").ok()
    doomed = hotrow.serve(db.config + PRODUCTS, crash_at=point)
    with pytest.raises(NoAnswer):
        Pool(doomed).release("a")
    doomed.wait_for_crash()
    assert pool.release("a").ok()["replayed"] == committed
    assert stock_levels(db)[1] == 10
    assert len(outbox(db)) == 2


@pytest.mark.databases("mysql", "postgres")
@pytest.mark.parametrize("lose, committed", [("drop_request", False), ("drop_reply", True)])
def test_a_lost_commit_is_unknown_until_the_id_is_sent_again(pool, hotrow, db, proxy, lose, committed):
    network = proxy(db)
    cut_off = Pool(hotrow.serve(network.config + PRODUCTS))
    cut_off.levels(1).ok()
    getattr(network, lose)(rb"(?s)hotrow_event.*COMMIT")
    cut_off.reserve({1: 1}, id="a").problem(504, "outcome_unknown")
    assert pool.reserve({1: 1}, id="a").ok()["replayed"] == committed
    assert stock_levels(db)[1] == 9


@pytest.mark.databases("postgres")
def test_a_retry_is_replayed_though_its_first_look_loses_the_connection(hotrow, db, proxy):
    create_products(db, {1: 10})
    network = proxy(db)
    pool = Pool(hotrow.serve(network.config + PRODUCTS))
    pool.reserve({1: 1}, id="a").ok()
    lost = network.drop_request(rb"ROLLBACK")
    assert pool.reserve({1: 1}, id="a").ok()["replayed"]
    lost.wait()


@pytest.mark.databases("mysql", "postgres")
def test_a_database_that_is_down_or_silent_is_unavailable_until_it_is_back(hotrow, db, proxy):
    create_products(db, {1: 10})
    network = proxy(db)
    pool = Pool(hotrow.serve('[server]\ndeadline = "2s"\n' + network.config + PRODUCTS))
    network.cut()
    pool.reserve({1: 1}).ok()
    for fault in network.go_down, network.black_hole:
        fault()
        pool.reserve({1: 1}).problem(503, "unavailable")
        pool.instance.get("/readyz").problem(503, "unavailable")
        network.heal()
        eventually(lambda: pool.reserve({1: 1}, id=fault.__name__).code == "ok")
    assert stock_levels(db) == {1: 7}


def test_a_constraint_rejects_only_the_request_that_breaks_it(hotrow, db):
    db.execute("CREATE TABLE product (id BIGINT PRIMARY KEY, stock BIGINT, CHECK (id <> 2 OR stock >= 10))")
    db.insert("product", [(1, 1000), (2, 10), (3, 2**63 - 2)])
    pool = Pool(hotrow.serve(db.config + PRODUCTS))
    answers = concurrently(lambda n: pool.reserve({1: 1, 2: 1} if n % 10 == 0 else {1: 1}).code, range(300))
    assert answers == ["ok" if n % 10 else "rejected" for n in range(300)]
    pool.restock({3: 2}).problem(422, "rejected")
    pool.reserve({3: 5}).ok()
    assert stock_levels(db) == {1: 730, 2: 10, 3: 2**63 - 7}


def test_instances_start_together_on_an_empty_database(hotrow, db):
    create_products(db, {1: 4})
    for instance in concurrently(lambda _: hotrow.serve(db.config + PRODUCTS), range(4)):
        Pool(instance).reserve({1: 1}).ok()
    assert db.column("SELECT version FROM hotrow_schema") == [2]


def test_a_program_older_than_the_tables_refuses_to_start(hotrow, db):
    create_products(db, {1: 4})
    assert hotrow.run("migrate", config=db.config).returncode == 0
    db.execute("INSERT INTO hotrow_schema VALUES (999)")
    for command in "serve", "migrate", "check":
        refusal = hotrow.run(command, config=db.config + PRODUCTS)
        assert refusal.returncode == 1 and "upgrade hotrow" in refusal.stdout + refusal.stderr


@pytest.mark.databases("sqlite", "postgres")
def test_an_update_that_a_trigger_skips_is_no_sale(pool, db):
    if db.kind == "postgres":
        db.execute("CREATE FUNCTION skip() RETURNS trigger AS 'BEGIN RETURN NULL; END' LANGUAGE plpgsql")
    action = "BEGIN SELECT RAISE(IGNORE); END" if db.kind == "sqlite" else "EXECUTE FUNCTION skip()"
    db.execute(f"CREATE TRIGGER skip BEFORE UPDATE ON product FOR EACH ROW WHEN (OLD.id = 1) {action}")
    assert "skipped the update" in pool.reserve({1: 1, 2: 1}).problem(422, "rejected")["detail"]
    pool.reserve({2: 1}).ok()
    assert stock_levels(db) == {1: 10, 2: 9, 3: 10}


def test_holds_that_cannot_expire_are_set_aside_and_large_ones_expire_in_turn(hotrow, db):
    db.execute("CREATE TABLE product (id BIGINT PRIMARY KEY, stock INT CHECK (stock <= 20))")
    db.insert("product", [(1, 20), (2, 20)])
    instance = hotrow.serve(db.config + PRODUCTS)
    pool = Pool(instance)
    concurrently(lambda n: pool.reserve({1 + n % 2: 1}, hold_ms=600_000, data="x" * 60_000).ok(), range(40))
    db.execute("UPDATE product SET stock = 20 WHERE id = 1")
    db.execute("UPDATE hotrow_reservation SET time_ms = 0")
    eventually(lambda: stock_levels(db)[2] == 20 and instance.log.count("cannot finish") >= 20)
    for id in "abc":  # three more rounds of expiry
        pool.reserve({2: 1}, id=id, hold_ms=1).ok()
        eventually(lambda: pool.state(id) == "expired")
    assert instance.log.count("cannot finish") < 40
    assert instance.log.count("stock/products: expiry fails") == 1 and "works again" not in instance.log
