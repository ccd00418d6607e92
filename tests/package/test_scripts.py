"""scripts/run, on a checkout whose command is a tiny program that builds at once."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
PROJECT = """
cmake_minimum_required(VERSION 3.22)
project(tiny CXX)
option(SPILLWAY_CUDA "" OFF)
add_executable(spillway_cli cli/main.cpp)
set_target_properties(spillway_cli PROPERTIES OUTPUT_NAME spillway RUNTIME_OUTPUT_DIRECTORY bin)
"""
PROGRAM = r"""
#include <stdio.h>
#include <unistd.h>
int main(int, char** words) { printf("%s|%s|%c|first", getcwd(0, 0), words[1], getchar()); }
"""


@pytest.fixture
def checkout(tmp_path):
    top = tmp_path / "a checkout"
    shutil.copytree(ROOT / "scripts", top / "scripts")
    shutil.copy(ROOT / "CMakePresets.json", top)
    for folder in ("cli", "cmake", "include", "src"):
        (top / folder).mkdir()
    (top / "scripts/packages.txt").write_text("")
    (top / "CMakeLists.txt").write_text(PROJECT)
    (top / "cli/main.cpp").write_text(PROGRAM)
    return top


def start(checkout):
    typed = checkout.parent / "typed"
    if not typed.exists():
        typed.write_text("k")
    with typed.open() as stdin:
        return subprocess.Popen(
            [checkout / "scripts/run", "two words"],
            cwd=checkout.parent,
            env=os.environ | {"SPILLWAY_CUDA": "OFF"},
            stdin=stdin,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )


def test_two_runs_at_once_build_once_and_keep_folder_arguments_and_input(checkout):
    results = [run.communicate() for run in [start(checkout), start(checkout)]]
    assert [output for output, _ in results] == [f"{checkout.parent}|two words|k|first"] * 2
    assert sum("Linking" in chatter for _, chatter in results) == 1


def test_it_builds_again_only_after_a_change(checkout):
    start(checkout).communicate()
    assert start(checkout).communicate()[1] == ""

    (checkout / "cli/main.cpp").write_text(PROGRAM.replace("first", "second"))
    assert start(checkout).communicate()[0].endswith("second")


def test_a_failed_build_never_runs_the_old_command(checkout):
    start(checkout).communicate()
    (checkout / "cli/main.cpp").write_text("not C++")
    for _ in range(2):
        run = start(checkout)
        assert run.communicate()[0] == ""
        assert run.returncode == 125


def test_a_moved_checkout_still_builds(checkout):
    start(checkout).communicate()
    moved = checkout.rename(checkout.parent / "moved")
    (moved / "cli/main.cpp").write_text(PROGRAM.replace("first", "second"))
    assert start(moved).communicate()[0].endswith("second")
