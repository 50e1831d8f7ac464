"""The ways to install, each from the build that is under test and outside the checkout."""

import contextlib
import os
import re
import shutil
import subprocess
from pathlib import Path

from devkit.process import Process
from harness import Connection
from harness.examples import EXAMPLES
from harness.program import PROGRAM, ROOT

BUILD = PROGRAM.parent


def run(*command, **options):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, **options).stdout


@contextlib.contextmanager
def running_demo(program, folder):
    """Gives the process once it has printed its tour."""
    demo = Process([program, "demo", "--listen", "127.0.0.1:0"], folder / "demo.log")
    try:
        demo.wait_for_log("/flush")
        yield demo
    finally:
        status = demo.stop()
    assert status == 0


def write_demo(program, folder):
    """Gives the folder of the demo's shop."""
    with running_demo(program, folder):
        return folder / "hotrow-demo"


def library_folders(pid):
    maps = Path(f"/proc/{pid}/maps").read_text()
    return {Path(file).parent for file in re.findall(r" (/.*\.so[.\d]*)$", maps, re.MULTILINE)}


def configure_minimal(folder, *options):
    """With the flags of the build under test, since a sanitized library needs a sanitized user."""
    flags = re.search(r"^CMAKE_CXX_FLAGS:\w+=(.*)", (BUILD / "CMakeCache.txt").read_text(), re.MULTILINE)[1]
    project = shutil.copytree(EXAMPLES / "minimal", folder / "minimal")
    run("cmake", "-G", "Ninja", "-S", project, "-B", project / "build", f"-DCMAKE_CXX_FLAGS={flags}", *options)
    return project / "build"


def test_an_installed_hotrow_may_be_moved_and_is_all_that_a_project_needs(tmp_path):
    run("cmake", "--install", BUILD, "--prefix", tmp_path / "first")
    prefix = (tmp_path / "first").rename(tmp_path / "moved here")
    assert not [file for file in prefix.glob("lib*/**/*.cmake") if str(ROOT) in file.read_text()]
    build = configure_minimal(tmp_path, f"-DCMAKE_PREFIX_PATH={prefix}")
    run("cmake", "--build", build)
    shop = write_demo(prefix / "bin/hotrow", tmp_path)
    assert run(build / "shop", cwd=shop) == "confirmed\n"
    with Connection(f"sqlite:{shop}/shop.db") as db:
        assert db.value("SELECT stock_quantity FROM product WHERE id = 1") == 98


def test_fetch_content_adds_the_library_alone(tmp_path):
    """It only configures, since the build would take minutes. So the sources of the rest need not be there."""
    repository = tmp_path / "repository"
    for folder in ["cmake", "include", "src"]:
        shutil.copytree(ROOT / folder, repository / folder)
    shutil.copy(ROOT / "CMakeLists.txt", repository)
    for step in ["init --initial-branch=main", "add .", "-c user.name=test -c user.email= commit --message=test"]:
        run("git", *step.split(), cwd=repository, env={"PATH": os.environ["PATH"]})
    build = configure_minimal(tmp_path, f"-DHOTROW_REPOSITORY={repository.as_uri()}", "-DHOTROW_KAFKA=OFF")
    steps = run("ninja", "-C", build, "-t", "commands")
    assert "libhotrow.a" in steps and "hotrow_src_kafka_absent" in steps
    assert not re.search("rdkafka|gtest|-Werror", steps)
    assert "CMAKE_BUILD_TYPE:STRING=\n" in (build / "CMakeCache.txt").read_text()  # the choice stays the user's


def test_a_build_without_librdkafka_works_and_refuses_kafka(tmp_path):
    shop = write_demo(PROGRAM, tmp_path)
    program = BUILD / "examples/minimal_without_kafka"
    assert run(program, cwd=shop) == "confirmed\n"
    with (shop / "hotrow.toml").open("a") as config:
        config.write('\n[kafka]\nbrokers = "broker.invalid:9092"\n')
    refused = subprocess.run([program], cwd=shop, capture_output=True, text=True)
    assert refused.returncode == 1
    assert re.search(r"hotrow.toml:\d+: kafka: this hotrow was built without librdkafka; install", refused.stderr)


def test_the_deb_names_its_libraries_and_runs_the_demo(tmp_path):
    run("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", tmp_path, "-D", "CPACK_COMPONENTS_ALL=program")
    (package,) = tmp_path.glob("hotrow_*.deb")
    assert f"hotrow {run('dpkg-deb', '--field', package, 'Version')}" == run(PROGRAM, "--version")
    depends = {entry.split()[0] for entry in run("dpkg-deb", "--field", package, "Depends").split(",")}
    assert {"libmariadb3", "libpq5", "libsqlite3-0", "tzdata"} <= depends
    run("dpkg-deb", "--extract", package, tmp_path / "root")
    assert (tmp_path / "root/usr/lib/systemd/system/hotrow.service").is_file()
    write_demo(tmp_path / "root/usr/bin/hotrow", tmp_path)


def test_the_archive_loads_only_its_own_libraries_and_its_children_load_none(tmp_path, redis):
    run(ROOT / "packaging/archive/assemble", BUILD, tmp_path / "first")
    archive = (tmp_path / "first").rename(tmp_path / "moved here")
    program = tmp_path / "link"
    program.symlink_to(archive / "bin/hotrow")

    with running_demo(program, tmp_path) as demo:
        assert library_folders(demo.pid) == {archive / "lib"}
        (redis_server,) = run("pgrep", "--parent", str(demo.pid)).split()
        assert archive / "lib" not in library_folders(redis_server)
        assert Path(f"/proc/{demo.pid}/comm").read_text() == "hotrow\n"
        plugins = re.search("MARIADB_PLUGIN_DIR=([^\0]+)", Path(f"/proc/{demo.pid}/environ").read_text())[1]
        assert Path(plugins, "caching_sha2_password.so") in archive.rglob("*.so")  # MySQL's default login needs it
    assert str(archive / "lib") not in run(program, "lock", redis.prefix, "--redis", redis.url, "--", "env")
