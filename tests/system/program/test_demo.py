import json
import re
import subprocess

from harness import Connection, eventually


def start_demo(hotrow):
    demo = hotrow.start("demo", "--listen", "127.0.0.1:0").wait_until_listening()
    demo.wait_for_log("/flush")
    return demo


def try_every_line(demo):
    """The refusals, by the number of their line."""
    lines = [line for line in demo.log.splitlines() if line.startswith("curl ")]
    assert len(lines) >= 26
    answers = [json.loads(subprocess.check_output(f"{line} --noproxy '*'", shell=True)) for line in lines]
    return {number: answer for number, answer in enumerate(answers, 1) if "code" in answer}


def wait_until_dans_order_cancels_itself(demo):
    order = re.search(r"dan-\w+", demo.log)[0]
    eventually(lambda: demo.get("/v1/workflows/orders/history", key=order).ok()["state"] == "cancelled")


def gist(refusal):
    return refusal["code"], refusal.get("state"), refusal.get("last", {}).get("actor")


def test_the_printed_lines_tell_their_story_change_nothing_twice_and_work_after_a_restart(hotrow, tmp_path):
    for starts in (1, 2):
        demo = start_demo(hotrow)
        assert {line: gist(refusal) for line, refusal in try_every_line(demo).items()} == {
            8: ("limit_reached", None, None),
            11: ("wrong_state", "cancelled", "ann"),
            14: ("wrong_state", "confirmed", "store"),
        }
        wait_until_dans_order_cancels_itself(demo)
        again = {line: refusal["code"] for line, refusal in try_every_line(demo).items()}
        assert again == {8: "limit_reached"} | dict.fromkeys([*range(9, 16), 22], "wrong_state")
        assert demo.stop() == 0
        with Connection(f"sqlite:{tmp_path}/hotrow-demo/shop.db") as shop:
            products = shop.query("SELECT stock_quantity, view_count FROM product WHERE id < 3 ORDER BY id")
            assert products == [(100 + 6 * starts, 2 * starts), (500 + 4 * starts, 0)]
            assert shop.value("SELECT issued FROM coupon") == 2 * starts
            assert shop.value("SELECT COUNT(*) FROM coupon_issue") == 2 * starts
            assert shop.query("SELECT points FROM wallet ORDER BY rowid") == [(300,), (500,)] * starts
            orders = shop.query("SELECT status, cancelled_by, fee FROM orders ORDER BY rowid")
            checkouts = [("placed", None, 0), ("cancelled", None, 0)]
            assert orders == [("cancelled", "ann", 0), ("cancelled", "bob", 10), *checkouts] * starts
            assert shop.value("PRAGMA journal_mode") == "wal"


def test_an_edited_config_is_kept_and_a_deleted_shop_comes_back(hotrow, tmp_path):
    demo = start_demo(hotrow)
    try_every_line(demo)
    demo.kill()
    config = tmp_path / "hotrow-demo/hotrow.toml"
    config.write_text(config.read_text().replace("products", "goods"))
    (tmp_path / "hotrow-demo/shop.db").unlink()
    assert start_demo(hotrow).get("/v1/stock/goods/levels", key=1).ok()["levels"][0]["available"] == 100


def test_a_shop_without_wallets_gets_them(hotrow, tmp_path):
    assert start_demo(hotrow).stop() == 0
    with Connection(f"sqlite:{tmp_path}/hotrow-demo/shop.db") as shop:
        shop.execute("DROP TABLE wallet")
    assert try_every_line(start_demo(hotrow)).keys() == {8, 11, 14}


def test_a_folder_that_cannot_be_written_says_what_to_do(hotrow, tmp_path):
    (tmp_path / "file").touch()
    done = hotrow.run("demo", "--dir", "file/shop")
    assert done.returncode == 1
    assert "cannot write to" in done.stderr and "choose another folder with --dir" in done.stderr
