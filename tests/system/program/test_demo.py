import json
import subprocess

from harness import Connection


def start_demo(hotrow):
    demo = hotrow.start("demo", "--listen", "127.0.0.1:0").wait_until_listening()
    demo.wait_for_log("/flush")
    return demo


def try_every_line(demo):
    lines = [line for line in demo.log.splitlines() if line.startswith("curl ")]
    assert len(lines) >= 9
    for line in lines:
        done = subprocess.run(f"{line} --noproxy '*' --fail-with-body", shell=True, capture_output=True, text=True)
        assert done.returncode == 0, f"{line}\n{done.stdout}"
        assert isinstance(json.loads(done.stdout), dict)


def test_every_printed_line_works_twice_and_after_a_restart(hotrow, tmp_path):
    for stock, views in [(108, 2), (116, 4)]:
        demo = start_demo(hotrow)
        try_every_line(demo)
        try_every_line(demo)
        assert demo.stop() == 0
        with Connection(f"sqlite:{tmp_path}/hotrow-demo/shop.db") as shop:
            assert shop.query("SELECT stock_quantity, view_count FROM product WHERE id = 1") == [(stock, views)]
            assert shop.value("PRAGMA journal_mode") == "wal"


def test_an_edited_config_is_kept_and_a_deleted_shop_comes_back(hotrow, tmp_path):
    demo = start_demo(hotrow)
    try_every_line(demo)
    demo.kill()
    config = tmp_path / "hotrow-demo/hotrow.toml"
    config.write_text(config.read_text().replace("[stock.products]", "[stock.goods]"))
    (tmp_path / "hotrow-demo/shop.db").unlink()
    assert start_demo(hotrow).get("/v1/stock/goods/levels", key=1).ok()["levels"][0]["available"] == 100


def test_a_folder_that_cannot_be_written_says_what_to_do(hotrow, tmp_path):
    (tmp_path / "file").touch()
    done = hotrow.run("demo", "--dir", "file/shop")
    assert done.returncode == 1
    assert "cannot write to" in done.stderr and "choose another folder with --dir" in done.stderr
