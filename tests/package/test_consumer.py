"""Another CMake project can use the library."""

import os
import subprocess
from pathlib import Path

CONSUMER = Path(__file__).resolve().parent / "consumer"
ROOT = CONSUMER.parents[2]
BUILD = os.environ.get("SPILLWAY_BUILD_FOLDER", str(ROOT / "build"))


def cmake(*arguments):
    subprocess.run([os.environ.get("CMAKE_COMMAND", "cmake"), *arguments], check=True)


def test_an_installed_package_works_after_it_is_moved(tmp_path):
    cmake("--install", BUILD, "--prefix", tmp_path / "installed")
    prefix = (tmp_path / "installed").rename(tmp_path / "moved here")
    for file in prefix.rglob("*.cmake"):
        assert f"{ROOT}/" not in file.read_text()

    cmake("-S", CONSUMER, "-B", tmp_path / "build", f"-DCMAKE_PREFIX_PATH={prefix}")
    cmake("--build", tmp_path / "build")

    output = subprocess.check_output([tmp_path / "build/consumer"], cwd=tmp_path, text=True)
    assert output == "converged 0.5\n"


def test_add_subdirectory_brings_the_library_and_nothing_else(tmp_path):
    """It stops short of linking, which would take a second build of the whole library."""
    cmake("-S", CONSUMER, "-B", tmp_path, "-G", "Ninja", f"-DSPILLWAY_SOURCE={ROOT}")
    cmake("--build", tmp_path, "--target", "consumer_code")

    rules = (tmp_path / "build.ninja").read_text()
    assert "libspillway.a" in rules
    assert "spillway_tests" not in rules
    assert "spillway_cli" not in rules
    assert "CMAKE_BUILD_TYPE:STRING=\n" in (tmp_path / "CMakeCache.txt").read_text()
