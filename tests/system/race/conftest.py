import json

import pytest


@pytest.fixture
def race(hotrow):
    """race("stock", workers=4) runs it with those flags, and gives the results by strategy."""

    def run(scenario, status=0, env=None, **flags):
        done = hotrow.run("race", scenario, "--json", *(f"--{name}={value}" for name, value in flags.items()), env=env)
        assert done.returncode == status
        return {result["strategy"]: result for result in json.loads(done.stdout)["results"]}

    return run
