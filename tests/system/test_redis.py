"""The Redis client, seen through a counter: whatever happens to Redis, the totals are exact."""

import contextlib
import itertools
import os
import re
import secrets
import signal
import threading
from pathlib import Path

import pytest

from harness import Certificate, concurrently, eventually, in_background
from harness.deployments import AclUser, Cluster, Replicated, Sentinel, Standalone

pytestmark = pytest.mark.databases("sqlite")

COUNTERS = ["views", "likes", "shares"]  # each on another primary of a Cluster
EMBEDDED = '[redis]\nurl = "embedded"\n'


@pytest.fixture
def posts(db):
    """The config of a board with two posts, but for Redis. Only a request flushes it."""
    db.execute("CREATE TABLE post (id BIGINT PRIMARY KEY, views BIGINT, likes BIGINT, shares BIGINT)")
    db.insert("post", [(1, 0, 0, 0), (2, 0, 0, 0)])
    counter = '[counters.{0}]\ntable = "post"\nkey = "id"\ncolumn = "{0}"\nflush_every = "1h"\n'
    return db.config + "".join(map(counter.format, COUNTERS))


def deadline(duration):
    return f'[server]\ndeadline = "{duration}"\n'


def at(url):
    return f'[redis]\nurl = "{url}"\n'


def add(instance, counter="views", **fields):
    return instance.post(f"/v1/counters/{counter}/add", {"key": 1, **fields})


def value(instance, key=1):
    return instance.get("/v1/counters/views/values", key=key).ok()["values"][0]["value"]


def flushed(instance, db, counter="views"):
    eventually(lambda: instance.post(f"/v1/counters/{counter}/flush").ok())
    return db.value(f"SELECT {counter} FROM post WHERE id = 1")


def hash_of(redis, counter="views"):
    """A name in the slot of the counter's keys."""
    return f"{redis.prefix}counter:{{{counter}}}"


def refusal(hotrow, config):
    """What `serve` says as it refuses to start."""
    done = hotrow.run("serve", "--listen", "127.0.0.1:0", config=config)
    assert done.returncode == 1
    assert "hunter2" not in done.stdout + done.stderr
    return done.stderr


class Load:
    """Callers that keep adding 1. With ids they repeat an add until it succeeds; without, none may be unknown."""

    def __init__(self, instances, ids=True):
        self.acknowledged = []
        self._ids = ids
        self._stopping = threading.Event()
        self._callers = [in_background(lambda i=instance: self._call(i)) for instance in instances * 2]

    def wait_for_progress(self):
        """Until adds that began after this call have succeeded."""
        target = len(self.acknowledged) + 20
        eventually(lambda: len(self.acknowledged) >= target or any(caller.done() for caller in self._callers), 60)

    def __enter__(self):
        self.wait_for_progress()
        return self

    def __exit__(self, *exception):
        try:
            self.wait_for_progress()
        finally:
            self._stopping.set()
        for caller in self._callers:
            caller.result()

    def _call(self, instance):
        while not self._stopping.is_set():
            if self._ids:
                name = secrets.token_hex(8)
                eventually(lambda: add(instance, id=name).ok(), 60)
            elif (answer := add(instance)).status != 200:
                answer.problem(503, "unavailable")
                continue
            self.acknowledged.append(1)


def test_two_instances_count_exactly(hotrow, db, posts, deployment):
    instances = [hotrow.serve(posts + deployment.config) for _ in range(2)]
    adds = list(itertools.product(instances, COUNTERS, range(20)))
    concurrently(lambda each: add(each[0], each[1], id=each[2]).ok(), adds, workers=8)
    assert value(instances[0]) == 20
    assert [flushed(instances[1], db, counter) for counter in COUNTERS] == [20, 20, 20]

    report = hotrow.run("check", config=posts + deployment.config)
    assert report.returncode == 0
    assert report.stdout.count("answers") >= (3 if isinstance(deployment, Cluster) else 1)
    assert not re.search("denies|evict|confirmed|hunter2", report.stdout + report.stderr)


class TestOneServer:
    def test_a_late_reply_reaches_no_other_request(self, hotrow, posts, redis, proxy):
        network = proxy(redis)
        instance = hotrow.serve(posts + network.config + deadline("1s"))
        add(instance, key=1, by=11).ok()
        add(instance, key=2, by=22).ok()
        assert value(instance, 1) == 11
        network.delay_reply(rb"EVALSHA", 1.2)
        instance.get("/v1/counters/views/values", key=1).problem(503, "unavailable")
        assert [value(instance, key) for key in (2, 1, 2)] == [22, 11, 22]

    def test_is_unavailable_while_down_and_back_with_the_first_request(self, hotrow, db, posts, start_redis):
        redis = start_redis("--appendonly", "yes")
        instance = hotrow.serve(posts + redis.config)
        add(instance).ok()
        redis.server.stop()
        eventually(lambda: instance.get("/readyz").ok()["redis"] == "down")
        assert "Connection refused" in add(instance).problem(503, "unavailable")["detail"]
        redis.server.start()
        add(instance).ok()
        assert flushed(instance, db) == 2

    def test_waits_while_redis_loads_its_data(self, hotrow, db, posts, private_redis):
        instance = hotrow.serve(posts + private_redis.config)
        add(instance).ok()
        private_redis.client.mset({str(key): secrets.token_hex(600) for key in range(100)})
        private_redis.client.save()
        server = private_redis.server
        server.options += ["--key-load-delay", "10000", "--loading-process-events-interval-bytes", "1024"]
        server.ready_text = "Loading RDB"
        server.restart()
        add(instance).ok()
        assert "errorstat_LOADING" in private_redis.client.info("errorstats")
        assert flushed(instance, db) == 2

    def test_a_full_redis_refuses_adds_for_certain(self, hotrow, db, posts, private_redis):
        instance = hotrow.serve(posts + private_redis.config)
        add(instance).ok()
        private_redis.client.config_set("maxmemory", 1)
        assert "OOM" in add(instance).problem(503, "unavailable")["detail"]
        private_redis.client.config_set("maxmemory", 0)
        assert flushed(instance, db) == 1

    def test_recovers_from_a_demotion_under_open_connections(self, hotrow, db, posts, deploy):
        redis = deploy(Replicated())
        primary, replica, _ = redis.nodes
        instance = hotrow.serve(posts + at(redis.url))
        add(instance).ok()
        primary.call("REPLICAOF", "127.0.0.1", replica.port)
        assert "is a replica" in add(instance).problem(503, "unavailable")["detail"]
        primary.call("REPLICAOF", "NO", "ONE")
        add(instance).ok()
        assert flushed(instance, db) == 2

    def test_an_add_is_unknown_until_a_replica_confirms_it(self, hotrow, db, posts, deploy):
        redis = deploy(Replicated())
        instance = hotrow.serve(posts + redis.config + deadline("2s"))
        redis.nodes[1].freeze()
        add(instance, id="a").ok()
        redis.nodes[2].freeze()
        add(instance, id="b").problem(504, "outcome_unknown")
        redis.nodes[1].thaw()
        eventually(lambda: add(instance, id="b").ok())
        assert flushed(instance, db) == 2


class TestStartUp:
    def test_names_a_wrong_login(self, hotrow, posts, start_redis):
        place = start_redis("--requirepass", "right").url.removeprefix("redis://")
        assert "needs a password" in refusal(hotrow, posts + at(f"redis://{place}"))
        assert "refused the user or the password" in refusal(hotrow, posts + at(f"redis://:hunter2@{place}"))
        assert "DB index is out of range" in refusal(hotrow, posts + at(f"redis://:right@{place}/99"))
        assert "percent-encode" in refusal(hotrow, posts + at(f"redis://:x/hunter2@{place}"))

    def test_names_a_wrong_scheme(self, hotrow, posts, private_redis):
        for scheme, path in [("redis+cluster", ""), ("redis+sentinel", "/shop")]:
            url = private_redis.url.replace("redis", scheme) + path
            assert "runs in standalone mode" in refusal(hotrow, posts + at(url))

    def test_tls_trusts_only_the_right_certificate(self, hotrow, posts, deploy, tmp_path):
        elsewhere = Certificate(tmp_path / "elsewhere.pem", "DNS:redis.test")
        assert "IP address mismatch" in refusal(hotrow, posts + deploy(Standalone(elsewhere)).config)

        redis = deploy(Standalone(Certificate(tmp_path / "redis.pem")))
        bare = redis.url.partition("?")[0]
        assert "hostname mismatch" in refusal(hotrow, posts + at(redis.url.replace("127.0.0.1", "localhost")))
        assert "not trusted" in refusal(hotrow, posts + at(bare))
        assert "not trusted" in refusal(hotrow, posts + at(bare + "?ca=elsewhere.pem"))
        assert "cannot load" in refusal(hotrow, posts + at(bare + "?ca=missing.pem"))

    def test_tls_never_falls_back(self, hotrow, posts, private_redis, proxy):
        network = proxy(private_redis)
        assert "cannot use Redis" in refusal(hotrow, posts + at(network.url.replace("redis://", "rediss://:hunter2@")))
        assert network.sent.startswith(b"\x16\x03") and b"hunter2" not in network.sent


@pytest.mark.parametrize("kind", [Sentinel, Cluster])
class TestFailover:
    def test_a_killed_primary_loses_and_doubles_nothing(self, hotrow, db, posts, deploy, kind):
        redis = deploy(kind())
        config = posts.replace('"1h"', '"100ms"') + redis.config
        instances = [hotrow.serve(config) for _ in range(2)]
        old = redis.primary(hash_of(redis))
        with Load(instances) as load:
            old.kill()
            eventually(lambda: redis.primary(hash_of(redis)) is not old)
            if kind is Cluster:
                old.start()  # as the replica that adds wait for
        assert flushed(instances[0], db) == len(load.acknowledged)

    def test_a_frozen_primary_is_left_without_waiting_for_a_deadline(self, hotrow, db, posts, deploy, kind, tmp_path):
        redis = deploy(kind(Certificate(tmp_path / "redis.pem")))
        redis.replicas = 0
        short_deadline = hotrow.serve(posts + redis.config + deadline("1s"))
        long_deadline = hotrow.serve(posts + redis.config + deadline("10m"))
        for instance in (short_deadline, long_deadline):
            add(instance).ok()
        assert flushed(long_deadline, db) == 2

        old = redis.primary(hash_of(redis))
        old.freeze()
        stuck = in_background(lambda: add(long_deadline, id="long_deadline"))
        add(short_deadline, id="short_deadline").problem(504, "outcome_unknown")
        stuck.result().problem(504, "outcome_unknown")
        eventually(lambda: add(short_deadline, id="short_deadline").ok())
        eventually(lambda: add(long_deadline, id="long_deadline").ok())
        old.thaw()
        assert flushed(long_deadline, db) == 4


class TestSentinel:
    def test_one_sentinel_that_answers_is_enough(self, hotrow, db, posts, deploy):
        redis = deploy(Sentinel())
        assert 'names no primary "other"' in refusal(hotrow, posts + at(redis.url.replace("/shop", "/other")))
        redis.sentinels[0].kill()
        redis.sentinels[1].freeze()
        instance = hotrow.serve(posts + redis.config)
        with Load([instance]) as load:
            redis.nodes[0].call("CLIENT", "KILL", "TYPE", "normal")
        assert flushed(instance, db) == len(load.acknowledged)

    def test_a_sentinel_that_missed_a_failover_is_not_believed_alone(self, hotrow, posts, deploy, proxy):
        redis, left_behind = deploy(Sentinel()), deploy(Sentinel())
        eventually(lambda: redis.sentinels[0].call("SENTINEL", "FAILOVER", "shop"))
        eventually(lambda: any(redis.is_primary_to_all(node, "") for node in redis.nodes[1:]))
        left_behind.url = left_behind.sentinels[0].url
        stale, informed = proxy(left_behind), redis.sentinels[:2]
        places = ",".join(f"127.0.0.1:{sentinel.port}" for sentinel in [stale, *informed])
        instance = hotrow.serve(posts + at(f"redis+sentinel://{places}/shop"))
        for sentinel in informed:
            sentinel.kill()
        discoveries = stale.sent.count(b"GET-MASTER-ADDR-BY-NAME")
        eventually(lambda: stale.sent.count(b"GET-MASTER-ADDR-BY-NAME") > discoveries + 2)
        add(instance).ok()
        assert left_behind.nodes[0].call("DBSIZE") == 0

    def test_a_forced_failover_loses_nothing_if_every_replica_confirms(self, hotrow, db, posts, deploy):
        redis = deploy(Sentinel())
        redis.replicas = 2
        for node in redis.nodes:
            node.call("ACL", "SETUSER", "shop", "on", ">one", *redis.rights)
        asking = ["+sentinel|master", "+sentinel|get-master-addr-by-name"]
        for sentinel in redis.sentinels:
            sentinel.call("ACL", "SETUSER", "asker", "on", ">two", *asking)
        url = redis.url.replace("//", "//shop:one@") + "/3?sentinel_user=asker&sentinel_password="
        assert "refused the user or the password" in refusal(hotrow, posts + at(url + "hunter2"))
        instance = hotrow.serve(posts + redis.config_for(url + "two"))
        with Load([instance]) as load:
            redis.sentinels[-1].call("SENTINEL", "FAILOVER", "shop")
            instance.wait_for_log("is now a primary")
            new = redis.primary(hash_of(redis))
            redis.nodes[0].call("REPLICAOF", "127.0.0.1", new.port)  # sooner than the sentinels would
        assert flushed(instance, db) == len(load.acknowledged)


class TestCluster:
    def test_slots_move_under_load(self, hotrow, db, posts, deploy):
        redis = deploy(Cluster())
        assert len({redis.primary(hash_of(redis, counter)) for counter in COUNTERS}) == 3
        instances = [hotrow.serve(posts.replace('"1h"', '"100ms"') + redis.config) for _ in range(2)]
        with Load(instances, ids=False) as plain, Load(instances) as with_ids:
            for _ in range(3):
                with redis.moving_slot(hash_of(redis)):
                    pass
                with_ids.wait_for_progress()
        assert flushed(instances[0], db) == len(plain.acknowledged) + len(with_ids.acknowledged)

    def test_a_slot_that_is_halfway_over_still_works(self, hotrow, db, posts, deploy):
        redis = deploy(Cluster())
        for node in redis.nodes:
            node.call("ACL", "SETUSER", "shop", "on", ">one", *redis.rights, "+cluster|info", "+cluster|slots")
        instance = hotrow.serve(posts + redis.config.replace("//", "//shop:one@"))
        add(instance).ok()
        with redis.moving_slot(hash_of(redis)):
            add(instance).ok()
            assert value(instance) == 2
            delayed = in_background(lambda: add(instance, id="has a key of its own"))
            eventually(lambda: any("TRYAGAIN" in node.call("INFO", "errorstats") for node in redis.nodes))
        delayed.result().ok()
        assert flushed(instance, db) == 3


def embedded_server(instance):
    """Its process id, or None."""
    tasks = Path(f"/proc/{instance.pid}/task").iterdir()
    return next((int(pid) for task in tasks for pid in (task / "children").read_text().split()), None)


def has_ended(pid):
    with contextlib.suppress(FileNotFoundError, ProcessLookupError):
        return ") Z " in Path(f"/proc/{pid}/stat").read_text()
    return True


class TestEmbedded:
    def test_dies_with_us_and_keeps_what_it_acknowledged(self, hotrow, db, posts):
        servers = []
        for total in (1, 2, 3):
            instance = hotrow.serve(posts + EMBEDDED)
            add(instance).ok()
            assert value(instance) == total
            servers.append(embedded_server(instance))
            instance.send_signal(signal.SIGKILL)
            instance.wait()
        eventually(lambda: all(map(has_ended, servers)))
        assert db.value("SELECT views FROM post WHERE id = 1") == 0

    def test_outlasts_ctrl_c_until_we_have_drained(self, hotrow, db, posts):
        instance = hotrow.serve(posts + EMBEDDED)
        add(instance, by=5).ok()
        server = embedded_server(instance)
        assert os.getpgid(server) != os.getpgid(instance.pid)
        os.killpg(instance.pid, signal.SIGINT)  # as a terminal does
        assert instance.wait() == 0
        assert has_ended(server)
        assert flushed(hotrow.serve(posts + EMBEDDED), db) == 5

    def test_is_started_again_if_it_dies(self, hotrow, db, posts):
        instance = hotrow.serve(posts + EMBEDDED)
        with Load([instance]) as load:
            os.kill(embedded_server(instance), signal.SIGKILL)
        assert flushed(instance, db) == len(load.acknowledged)

    def test_is_for_one_instance_but_can_be_checked(self, hotrow, posts):
        assert hotrow.run("check", config=posts + EMBEDDED).returncode == 0
        assert not (hotrow.folder / "hotrow-redis").exists()
        instance = hotrow.serve(posts + EMBEDDED)
        assert "another instance is using the embedded Redis" in refusal(hotrow, posts + EMBEDDED)
        assert hotrow.run("check", config=posts + EMBEDDED).returncode == 0
        add(instance).ok()

    def test_works_in_a_folder_with_a_long_and_odd_path(self, hotrow, posts):
        hotrow.folder /= "가게 'a' \"b\" " + "x" * 200
        hotrow.folder.mkdir()
        add(hotrow.serve(posts + EMBEDDED)).ok()

    def test_says_what_to_install(self, hotrow, posts, tmp_path):
        for command in (["check"], ["serve", "--listen", "127.0.0.1:0"]):
            done = hotrow.run(*command, config=posts + EMBEDDED, env={"PATH": str(tmp_path)})
            assert done.returncode == 1
            assert "apt install redis-server" in done.stdout + done.stderr

    def test_points_to_its_log_if_its_data_is_broken(self, hotrow, posts):
        data = hotrow.folder / "hotrow-redis"
        data.mkdir()
        (data / "appendonly.aof").write_text("not a log of commands")
        assert str(data / "redis.log") in refusal(hotrow, posts + EMBEDDED)
        assert "Bad file format" in (data / "redis.log").read_text()

    def test_has_no_replicas(self, hotrow, posts):
        assert "has no replicas" in refusal(hotrow, posts + EMBEDDED + "replicas = 1\n")


class TestCheck:
    @staticmethod
    def report(hotrow, config):
        done = hotrow.run("check", config=config)
        assert done.returncode == 0
        return done.stdout + done.stderr

    @pytest.mark.parametrize("policy", ["volatile-lru", "allkeys-lfu"])
    def test_a_redis_that_evicts_is_refused(self, hotrow, posts, start_redis, policy):
        config = posts + start_redis("--maxmemory", "100mb", "--maxmemory-policy", policy).config
        for command in ["check", "serve"]:
            done = hotrow.run(command, config=config + '[server]\nlisten = "127.0.0.1:0"')
            assert done.returncode == 1
            assert re.search(f"{policy}.*noeviction", done.stdout + done.stderr, re.DOTALL)

    def test_warns_of_settings_and_changes_nothing(self, hotrow, posts, start_redis):
        redis = start_redis("--maxmemory-policy", "volatile-lru")
        report = self.report(hotrow, posts + redis.config + "replicas = 2\n")
        for warning in ("volatile-lru", "noeviction", "appendonly yes", "0 of 2 replicas"):
            assert warning in report
        assert redis.client.info("persistence")["rdb_changes_since_last_save"] == 0
        assert "volatile-lru" in hotrow.serve(posts + redis.config).log

        redis.client.config_set("maxmemory-policy", "noeviction")
        redis.client.config_set("appendonly", "yes")
        assert not re.search("evict|appendonly|replicas", self.report(hotrow, posts + redis.config))

    @pytest.mark.parametrize(
        "rule, warning",
        [
            ("-info", "denies INFO"),
            ("-@scripting", "does not run our scripts"),
            ("-time", "denies our scripts TIME"),
            ("resetkeys", "denies our scripts EVAL"),
            ("resetchannels", "denies pub/sub"),
            ("-publish", "denies pub/sub"),
            ("-wait", "denies WAIT"),
        ],
    )
    def test_warns_of_a_missing_right(self, hotrow, posts, deploy, rule, warning):
        redis = deploy(AclUser())
        redis.nodes[0].call("ACL", "SETUSER", "shop", rule)
        redis.replicas = 1
        assert warning in self.report(hotrow, posts + redis.config)

    def test_warns_that_redisson_needs_keys_outside_the_prefix(self, hotrow, posts, deploy):
        redis = deploy(AclUser())
        config = posts + redis.config + "[locks]\nredisson = true\n"
        assert "denies the keys that locks share with Redisson" in self.report(hotrow, config)
        rights = ["~redisson_lock_token:*", "&redisson_*", "~report", "~{report}:*"]
        redis.nodes[0].call("ACL", "SETUSER", "shop", *rights)
        assert "Redisson" not in self.report(hotrow, config)
        instance = hotrow.serve(config)
        for mode in ("shared", "exclusive"):
            grant = instance.post("/v1/locks/acquire", {"name": "report", "mode": mode}).ok()
            instance.post("/v1/locks/release", {"handle": grant["handle"]}).ok()

    def test_an_unreachable_redis_is_an_error(self, hotrow, posts, private_redis):
        private_redis.server.stop()
        done = hotrow.run("check", config=posts + private_redis.config)
        assert done.returncode == 1
        assert "Connection refused" in done.stdout + done.stderr


def test_counts_exactly_without_info(hotrow, db, posts, deploy):
    redis = deploy(AclUser())
    redis.nodes[0].call("ACL", "SETUSER", "shop", "-info")
    instances = [hotrow.serve(posts.replace('"1h"', '"100ms"') + redis.config) for _ in range(2)]
    with Load(instances) as load:
        for _ in range(3):
            redis.nodes[0].call("CLIENT", "KILL", "USER", "shop")
            load.wait_for_progress()
    assert flushed(instances[0], db) == len(load.acknowledged)
