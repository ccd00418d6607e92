import gzip
import os
from pathlib import Path

import numpy as np
import pytest
import scipy.io
from command import ask, read_matrix, refusal, residuals, run, write_matrix
from numpy.testing import assert_allclose, assert_array_equal
from references import gallery


def solution(*arguments, **settings):
    ask("solve", *arguments, "--out x.npy", **settings)
    return np.load("x.npy")


def test_the_report_has_every_key(device):
    report = ask("solve poisson7:12 --out x.npy --device", device)
    plain, scaled = residuals(gallery("poisson7", 12, 12, 12), np.load("x.npy"), np.ones(12**3))

    assert report["status"] == "converged"
    assert 0 < report["iterations"] < 100
    assert report["relative_residual"] == pytest.approx(plain, rel=1e-3)
    assert report["scaled_residual"] == pytest.approx(scaled, rel=1e-3)
    assert plain <= 1e-8
    assert report["unique"] is True
    assert report["method"] == "cg"
    assert report["preconditioner"] == "multigrid"
    assert report["device"] == device
    assert report["ranks"] == 1
    assert report["setup_seconds"] > 0
    assert report["solve_seconds"] > 0
    assert report["memory"]["gpu_bytes" if device == "gpu" else "host_bytes"] > 4 * 8 * 12**3
    assert (report["memory"]["gpu_bytes"] == 0) == (device == "cpu")


def test_the_readable_report_gives_the_status_and_leaves_standard_error_empty():
    result = run("solve T.mtx")
    assert "converged" in result.stdout
    assert result.stderr == ""


@pytest.mark.parametrize("system", ["T.mtx", "poisson7:10"])
def test_a_small_solve_never_loads_the_gpu_driver(system, monkeypatch):
    monkeypatch.setenv("LD_DEBUG", "libs")
    trace = run("solve", system).stderr
    assert "libc.so" in trace
    assert "libcuda" not in trace


@pytest.mark.parametrize("method", ["cg", "bicgstab", "gmres", "minres"])
@pytest.mark.parametrize("preconditioner", ["none", "jacobi"])
def test_a_forced_method_and_preconditioner_are_used(method, preconditioner, device):
    choices = f"--method {method} --preconditioner {preconditioner} --device {device}"
    report = ask("solve T.mtx --rhs b.txt --out x.npy", choices)
    assert (report["method"], report["preconditioner"]) == (method, preconditioner)
    assert_allclose(np.load("x.npy"), [1, 2, 3])


def test_tolerances_decide_when_to_stop():
    loose, usual = ask("solve poisson5:40 --tol 1e-2"), ask("solve poisson5:40")
    assert 1e-4 < loose["relative_residual"] <= 1e-2
    assert 1e-10 < usual["relative_residual"] <= 1e-8
    assert ask("solve poisson5:40 --atol 0.4")["iterations"] == loose["iterations"]  # ‖b‖ = 40


def test_a_shorter_restart_takes_less_memory_and_more_iterations():
    command = "solve poisson5:20 --method gmres --preconditioner none --restart"
    short, long = (ask(command, n) for n in (5, 50))
    assert short["memory"]["host_bytes"] < long["memory"]["host_bytes"]
    assert short["iterations"] > long["iterations"]


def test_the_number_of_threads_changes_no_bit():
    one, three = (solution("jump7:40 --device cpu --threads", n) for n in (1, 3))
    assert_array_equal(one, three)


def test_the_last_of_a_repeated_flag_counts():
    assert ask("solve T.mtx --method cg --method gmres")["method"] == "gmres"


def test_float_solves_in_single_precision(device):
    x = solution("T.mtx --rhs b.txt --precision float --device", device)
    assert x.dtype == np.float32
    assert_allclose(x, [1, 2, 3], rtol=1e-5)


def test_the_precision_limit_counts_as_success(device):
    report = ask("solve poisson5:16 --precision float --tol 1e-12 --device", device)
    assert report["status"] == "at_precision_limit"


@pytest.mark.parametrize(("precision", "dtype"), [("double", "c16"), ("float", "c8")])
def test_a_complex_matrix_is_solved_in_complex(precision, dtype, device):
    write_matrix("H.mtx", [[2, 1j], [-1j, 3]])
    np.save("b.npy", [1, 2j])
    x = solution("H.mtx --rhs b.npy --precision", precision, "--device", device)
    assert x.dtype == dtype
    assert_allclose(x, [1, 1j], atol=1e-5)


def test_a_complex_vector_makes_a_real_system_complex(device):
    np.save("z.npy", [2j, 4j, 10j])
    assert_allclose(solution("T.mtx --rhs z.npy --device", device), [1j, 2j, 3j])
    assert_allclose(solution("T.mtx --rhs b.txt --guess z.npy"), [1, 2, 3], atol=1e-7)
    assert_allclose(solution("poisson5:3x1 --rhs z.npy --device", device), [1j, 2j, 3j])


@pytest.mark.parametrize("system", ["T.mtx", "poisson5:3x1"])
def test_an_exact_guess_needs_no_iteration(system, device):
    Path("guess.txt").write_text("1\n2\n3\n")
    report = ask("solve", system, "--rhs b.txt --guess guess.txt --out x.npy --device", device)
    assert (report["status"], report["iterations"]) == ("converged", 0)
    assert_array_equal(np.load("x.npy"), [1, 2, 3])


def test_b_is_all_ones_by_default():
    assert_allclose(read_matrix("T.mtx") @ solution("T.mtx"), 1)


def test_a_random_b_is_the_same_each_time_and_on_each_device(device):
    A = gallery("poisson5", 30, 30)
    b = A @ solution("poisson5:30 --rhs random --tol 1e-12 --device", device)
    assert_allclose(b, A @ solution("poisson5:30 --rhs random --tol 1e-12"), atol=1e-9)
    assert -1 < b.min() < -0.9
    assert 0.9 < b.max() < 1


def test_neumann7_has_a_ramp_by_default_and_no_solution_for_ones(device):
    report = ask("solve neumann7:6x5x4 --out x.npy --device", device)
    assert report["unique"] is False
    ramp = np.tile(np.arange(6) - 2.5, 20)
    assert_allclose(gallery("neumann7", 6, 5, 4) @ np.load("x.npy"), ramp, atol=1e-6)
    report = ask("solve neumann7:6x5x4 --rhs ones --device", device, expect=1)
    assert report["status"] == "singular"


def test_every_vector_format_holds_the_same_bits():
    x = solution("poisson5:7 --rhs random")
    for name, read in [("x.txt", np.loadtxt), ("x.mtx", scipy.io.mmread)]:
        ask("solve poisson5:7 --rhs random --out", name)
        assert_array_equal(read(name).ravel(), x)
        assert ask("solve poisson5:7 --rhs random --guess", name)["iterations"] == 0


def test_inputs_may_be_pipes():
    np.save("z.npy", [2j, 4j, 10j])
    pipes = []
    for contents in (gzip.compress(Path("T.mtx").read_bytes()), Path("z.npy").read_bytes()):
        reader, writer = os.pipe()
        os.write(writer, contents)
        os.close(writer)
        pipes.append(reader)
    system = f"/dev/fd/{pipes[0]} --rhs /dev/fd/{pipes[1]} --guess /dev/stdin"
    assert_allclose(solution(system, pass_fds=pipes, input="0\n0\n0\n"), [1j, 2j, 3j])


def test_an_error_in_a_pipe_names_the_pipe():
    assert "/dev/stdin, line 2" in refusal("solve T.mtx --rhs /dev/stdin", input="1\ntwo\n3\n")


def test_a_failed_solve_reports_and_leaves_the_old_file(device):
    Path("x.txt").write_text("precious")
    before = set(Path().iterdir())
    report = ask("solve poisson5:30 --max-iterations 3 --out x.txt --device", device, expect=1)
    assert (report["status"], report["iterations"]) == ("not_converged", 3)
    assert report["relative_residual"] > 1e-8
    assert Path("x.txt").read_text() == "precious"
    assert set(Path().iterdir()) == before


def test_a_forced_method_that_cannot_go_on_says_breakdown(device):
    write_matrix("skew.mtx", [[0, 2], [-2, 0]])
    Path("b.txt").write_text("2\n4\n")
    forced = "--method bicgstab --preconditioner none --device"
    report = ask("solve skew.mtx --rhs b.txt", forced, device, expect=None)
    assert report["status"] in ("breakdown", "converged")
    assert_allclose(solution("skew.mtx --rhs b.txt --device", device), [-2, 1])


@pytest.mark.parametrize("out", ["absent/x.txt", ".", "T.mtx/x.txt"])
def test_a_bad_out_is_refused_before_the_solve(out):
    assert out in refusal(
        "solve poisson5:30 --max-iterations 1 --out", out
    )  # It would exit with 1.


def test_x_never_replaces_the_matrix():
    before = Path("T.mtx").read_bytes()
    assert "would replace the matrix" in refusal("solve T.mtx --out ./T.mtx")
    assert Path("T.mtx").read_bytes() == before
