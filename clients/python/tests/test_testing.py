"""hotrow.testing and the pytest plugin."""

from datetime import timedelta

import pytest

from hotrow import ConfigurationError, Hotrow, NotFound
from hotrow.testing import serve


def test_time_moves_on_and_a_reset_forgets(hotrow, hotrow_server):
    products = hotrow.pool("products")
    products.reserve("a", {5: 4}, hold=timedelta(minutes=10))
    hotrow_server.advance(timedelta(minutes=11))
    assert (products.reservation("a").state, products.levels(5)) == ("expired", {5: 10})
    hotrow_server.reset()
    with pytest.raises(NotFound):
        products.reservation("a")


def test_the_fixture_can_use_a_running_instance_which_it_resets_and_leaves_running(pytester, hotrow, hotrow_server):
    pytester.makepyfile("""
        import pytest

        @pytest.mark.parametrize("turn", range(2))
        def test_it(hotrow, turn):
            assert not hotrow.pool("products").reserve("a", {6: 1}).replayed
    """)
    pytester.runpytest_subprocess(f"--hotrow-url={hotrow_server.url}").assert_outcomes(passed=2)
    assert hotrow.pool("products").reservation("a").state == "confirmed"


def test_it_stops_what_it_started_and_says_why_a_start_fails(tmp_path):
    config = tmp_path / "hotrow.toml"
    config.write_text(f'database.url = "sqlite:{tmp_path}/shop.db"\n')
    (tmp_path / "shop.db").touch()
    with serve(config) as server:
        assert server.client.alive() == {server.url: True}
    with Hotrow(server.url) as late:
        assert late.alive() == {server.url: False}

    config.write_text("[nonsense]\n")
    with pytest.raises(ConfigurationError, match="nonsense"), serve(config):
        pass
    with pytest.raises(ConfigurationError, match="HOTROW_PROGRAM"), serve(config, program=tmp_path / "missing"):
        pass
