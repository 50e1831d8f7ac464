import os
import pty
import signal
import subprocess
from pathlib import Path

import pytest

from harness import concurrently, eventually
from harness.program import PROGRAM


@pytest.fixture
def run_locked(hotrow, tmp_path):
    """run_locked(config, *flags) runs a shell under the lock "a", and gives the run and the pid of its own child."""

    def start(config, *flags, trap=""):
        file = tmp_path / f"pid-{len(list(tmp_path.glob('pid-*')))}"
        script = f"{trap}\nsleep 600 &\necho $! > {file}\nwait"
        run = hotrow.start("lock", "a", *flags, "--", "sh", "-c", script, config=config)
        return run, int(eventually(lambda: file.exists() and file.read_text()))

    return start


def state_of(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().split()[2]
    except (FileNotFoundError, ProcessLookupError):
        return "Z"


def is_running(pid):
    return state_of(pid) != "Z"


def test_it_passes_the_token_and_the_status_with_no_config(hotrow, private_redis):
    script = 'echo "$HOTROW_FENCE_TOKEN"; exit 7'
    runs = [hotrow.run("lock", "주문 {1}", "--redis", private_redis.url, "--", "sh", "-c", script) for _ in range(2)]
    assert [run.returncode for run in runs] == [7, 7]
    assert int(runs[0].stdout) < int(runs[1].stdout)


def test_busy_is_75_and_the_command_does_not_run(hotrow, locks, redis):
    reader = locks.acquire(mode="shared").ok()
    for flags in [], ["--wait", "200ms"]:
        done = hotrow.run("lock", "a", *flags, "--", "echo", "ran", config=redis.config)
        assert (done.returncode, done.stdout) == (75, "")
    assert hotrow.run("lock", "a", "--shared", "--", "true", config=redis.config).returncode == 0
    locks.release(reader).ok()


def test_the_command_gets_its_words_as_they_are(hotrow, redis):
    for words in ["check", "--wait", "[a, b]", "", "--", "++", "a b"], ["-h"], ["[ a ]"], [""]:
        done = hotrow.run("lock", "serve", "--", "echo", *words, config=redis.config)
        assert done.stdout == " ".join(words) + "\n"


def test_mistakes_are_named(hotrow, locks, redis):
    for arguments, status, cause in [
        (["a"], 2, "COMMAND"),
        (["a", "--wait", "soon", "--", "true"], 2, "--wait"),
        (["a", "--wiat", "--", "true"], 2, 'did you mean "--wait"'),
        (["a", "--lease", "0s", "--", "true"], 1, "lease"),
        (["", "--", "true"], 1, "name"),
        (["a", "--redis", "embedded", "--", "true"], 1, "embedded"),
        (["a", "--", "./missing"], 127, "./missing"),
    ]:
        done = hotrow.run("lock", *arguments, config=redis.config)
        assert done.returncode == status and cause in done.stderr
    assert locks.status()["holders"] == 0


def test_commands_take_turns(hotrow, redis, tmp_path):
    (tmp_path / "count").write_text("0")
    script = "n=$(cat count); sleep 0.05; echo $((n + 1)) > count"
    arguments = ["lock", "a", "--wait", "60s", "--", "sh", "-c", script]
    concurrently(lambda _: hotrow.run(*arguments, config=redis.config), range(8))
    assert (tmp_path / "count").read_text() == "8\n"


def test_it_renews_and_passes_a_signal_to_the_group(run_locked, locks, redis):
    run, grandchild = run_locked(redis.config, "--lease", "1500ms")
    locks.acquire(wait_ms=3500).problem(409, "busy")
    run.send_signal(signal.SIGTERM)
    assert run.wait() == 128 + signal.SIGTERM
    eventually(lambda: not is_running(grandchild))
    assert locks.status()["holders"] == 0


def test_the_lock_is_kept_while_the_group_cleans_up_after_a_signal(hotrow, locks, redis, tmp_path):
    clean_up = "touch cleaning; until [ -e cleaned ]; do sleep 0.02; done; exit"
    (tmp_path / "worker").write_text(f"trap '{clean_up}' TERM; touch ready; while :; do sleep 0.02; done")
    run = hotrow.start("lock", "a", "--", "sh", "-c", f"cd {tmp_path}; sh worker; true", config=redis.config)
    eventually((tmp_path / "ready").exists)
    run.send_signal(signal.SIGTERM)
    eventually((tmp_path / "cleaning").exists)
    locks.acquire(wait_ms=300).problem(409, "busy")
    (tmp_path / "cleaned").touch()
    assert run.wait() == 128 + signal.SIGTERM
    locks.acquire().ok()


@pytest.mark.parametrize("lease", ["1s", "1h"])
def test_ctrl_z_stops_the_command_which_goes_on_only_with_the_lock(locks, redis, tmp_path, lease):
    (tmp_path / "hotrow.toml").write_text(redis.config)
    command = [PROGRAM, "lock", "a", "--lease", lease, "--", "sh", "-c", "echo $$; read status; exit $status"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, cwd=tmp_path, process_group=0, **pipes) as run:
        shell = int(run.stdout.readline())
        run.send_signal(signal.SIGTSTP)
        try:
            eventually(lambda: state_of(shell) == state_of(run.pid) == "T")
            os.write(run.stdin.fileno(), b"9\n")
            if lease == "1s":
                locks.acquire(wait_ms=20_000).ok()
        finally:
            run.send_signal(signal.SIGCONT)
        assert run.wait(30) == (76 if lease == "1s" else 9)


def test_a_signal_ends_the_wait(hotrow, locks, redis):
    locks.acquire().ok()
    run = hotrow.start("lock", "a", "--wait", "1h", "--", "true", config=redis.config)
    locks.wait_for(waiters=1)
    run.send_signal(signal.SIGTERM)
    assert run.wait() == 128 + signal.SIGTERM
    assert locks.status()["waiters"] == 0


def test_in_a_silent_partition_the_group_is_gone_before_anyone_else_acquires(run_locked, locks, redis, proxy):
    network = proxy(redis)
    run, grandchild = run_locked(network.config + '[server]\ndeadline = "1s"\n', "--lease", "3s", trap="trap '' TERM")
    network.black_hole()
    locks.acquire(wait_ms=20_000).ok()
    assert not is_running(grandchild)
    assert run.wait() == 76


def test_a_holder_stopped_past_its_lease_is_told_and_frees_nobody_else(run_locked, locks, redis):
    run, grandchild = run_locked(redis.config, "--lease", "1s")
    run.freeze()
    successor = locks.acquire(wait_ms=20_000).ok()
    run.thaw()
    assert run.wait() == 76
    eventually(lambda: not is_running(grandchild))
    locks.release(successor).ok()


@pytest.mark.parametrize("source", ["", "</dev/null"])
def test_the_command_has_the_terminal(private_redis, source):
    ours, theirs = pty.openpty()
    command = f"{PROGRAM} lock a --redis {private_redis.url} {source} -- sh -c 'read status </dev/tty; exit $status'"
    with subprocess.Popen(["setsid", "--wait", "--ctty", "sh", "-c", command], stdin=theirs) as run:
        os.write(ours, b"9\n")
        assert run.wait(30) == 9
    os.close(ours)
    os.close(theirs)
