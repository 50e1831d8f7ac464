"""The ways to install, each from the build that is under test and outside the checkout."""

import os
import re
import shutil
import subprocess

from devkit.process import Process
from harness import Connection
from harness.examples import EXAMPLES
from harness.program import PROGRAM, ROOT

BUILD = PROGRAM.parent


def run(*command, **options):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, **options).stdout


def write_demo(program, folder):
    """Has `program` serve the demo until it has printed its tour. Gives the shop's folder."""
    demo = Process([program, "demo", "--listen", "127.0.0.1:0"], folder / "demo.log")
    try:
        demo.wait_for_log("/flush")
    finally:
        status = demo.stop()
    assert status == 0
    return folder / "hotrow-demo"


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
