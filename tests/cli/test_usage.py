"""Help, bad arguments, and failures that are not numerical."""

import os
import re
import resource
from pathlib import Path

import pytest
from command import ask, refusal, run, write_matrix

SOLVE_FLAGS = """--rhs --guess --out --tol --atol --max-iterations --precision --method --restart
                 --preconditioner --device --gpu-memory --host-memory --threads --json"""


def test_version():
    assert re.fullmatch(r"spillway \d+\.\d+\.\d+ \(with(out)? CUDA\)\n", run("--version").stdout)


@pytest.mark.parametrize(
    ("verb", "mentions"),
    [
        ("", "solve plan inspect generate --version 130"),
        ("solve", SOLVE_FLAGS + " scrambled7"),
        ("plan", SOLVE_FLAGS),
        ("inspect", "--json"),
        ("generate", "--out"),
    ],
)
def test_help_lists_the_options_and_gives_an_example(verb, mentions):
    text = run(verb, "--help").stdout
    assert [word for word in mentions.split() if word not in text] == []
    assert re.search(f"Example.*\n  spillway {verb}", text)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("", "a verb is needed"),
        ("integrate x --over x=0:1", '"integrate" is not a verb; use solve, plan, inspect'),
        ("doctor", "solve, plan, inspect, generate"),
        ("solve", "SYSTEM is required"),
        ("solve T.mtx b.txt", "b.txt"),
        ("solve T.mtx --fast", "--fast"),
        ("solve T.mtx --tol", "--tol"),
        ("solve T.mtx --json=no", "--json"),
        ("solve T.mtx --method qmr", "auto, cg, bicgstab, gmres, minres, direct"),
        ("solve scrambled7:17 --preconditioner multigrid", "needs a matrix on a grid"),
        ("solve T.mtx --preconditioner sor", "auto, none, jacobi, multigrid"),
        ("solve T.mtx --preconditioner ssor", "auto, none, jacobi"),
        ("solve T.mtx --precision half", "double, float"),
        ("solve T.mtx --tol -1", '--tol: "-1"'),
        ("solve T.mtx --tol nan", '--tol: "nan"'),
        ("solve T.mtx --tol 1,5", '--tol: "1,5"'),
        ("solve T.mtx --atol inf", '--atol: "inf"'),
        ("solve T.mtx --max-iterations 2.5", '--max-iterations: "2.5"'),
        ("solve T.mtx --max-iterations 1e30", '--max-iterations: "1e30"'),
        ("solve T.mtx --restart 0", "from 1 to 1000"),
        ("solve T.mtx --threads -2", '--threads: "-2"'),
        ("solve T.mtx --device tpu", "auto, cpu, gpu or gpu:N"),
        ("solve T.mtx --gpu-memory lots", '--gpu-memory: "lots"'),
        ("plan T.mtx --host-memory {}", '--host-memory: "{}"'),
        ("inspect T.mtx --tol 1", "--tol"),
        ("generate poisson5:3", "--out is required"),
        ("solve absent.mtx", "absent.mtx"),
        ("solve T.mtx --rhs absent.txt", "absent.txt"),
        ("solve T.mtx --guess absent.txt", "absent.txt"),
        ("solve poisson8:10", "the gallery has poisson5"),
        ("solve poisson7:10x", "10x"),
        ("solve poisson5:2 --rhs b.txt", "b.txt: it holds 3 numbers, but the matrix has 4 rows"),
        ("solve poisson5:2 --guess b.txt", "b.txt: it holds 3 numbers"),
    ],
)
def test_bad_usage_is_refused_with_its_cause(arguments, cause):
    assert cause in refusal(arguments)


def test_a_refusal_comes_as_json_too():
    assert '"qmr"' in ask("solve T.mtx --method qmr", expect=2)["message"]


def test_a_name_that_is_not_utf8_does_not_break_the_json():
    assert "caf" in ask("inspect", Path(os.fsdecode(b"caf\xe9.mtx")), expect=2)["message"]


def test_a_bad_file_is_named_with_its_line():
    Path("bad.mtx").write_text("%%MatrixMarket matrix coordinate real general\n2 2 1\n1 3 1.0\n")
    assert "bad.mtx, line 3" in refusal("solve bad.mtx")


@pytest.mark.parametrize("verb", ["solve", "plan"])
def test_a_system_must_be_square(verb):
    write_matrix("wide.mtx", [[1, 2, 3], [4, 5, 6]])
    assert re.search("wide.mtx.* 2 rows and 3 columns", refusal(verb, "wide.mtx"))


@pytest.mark.parametrize("variable", ["SPILLWAY_DEVICE", "SPILLWAY_GPU_MEMORY"])
def test_a_malformed_variable_is_named(variable, monkeypatch):
    monkeypatch.setenv(variable, "nonsense")
    assert variable in refusal("solve T.mtx")


@pytest.mark.usefixtures("no_gpu")
@pytest.mark.parametrize("system", ["T.mtx", "poisson5:8"])
def test_asking_for_a_gpu_that_is_not_there_is_a_device_fault(system, monkeypatch):
    assert "GPU" in ask("solve", system, "--device gpu", expect=4)["message"]
    monkeypatch.setenv("SPILLWAY_DEVICE", "gpu")
    ask("solve", system, expect=4)
    assert ask("solve", system, "--device cpu")["device"] == "cpu"


@pytest.mark.gpu
def test_the_gpu_is_chosen_by_its_number(monkeypatch):
    assert ask("solve poisson5:8 --device gpu:0")["device"] == "gpu"
    assert "99" in ask("solve poisson5:8 --device gpu:99", expect=4)["message"]
    monkeypatch.setenv("SPILLWAY_DEVICE", "gpu:99")
    assert "99" in ask("solve poisson5:8 --threads 2", expect=4)["message"]


@pytest.mark.parametrize("arguments", ["solve T.mtx", "inspect T.mtx --json", "--help"])
def test_a_failed_write_to_standard_output_is_an_error(arguments):
    with Path("/dev/full").open("w") as full:
        assert "cannot write to standard output" in run(arguments, expect=2, stdout=full).stderr


def test_running_out_of_host_memory_is_does_not_fit():
    def limit():
        resource.setrlimit(resource.RLIMIT_AS, (400_000_000, 400_000_000))

    if run("--version", expect=None, preexec_fn=limit).returncode != 0:
        pytest.skip("AddressSanitizer cannot start under a limit on the address space")
    ask("solve poisson7:300 --device cpu --threads 1", expect=3, preexec_fn=limit)
