from pathlib import Path

import pytest
from command import ask, run

HEADLINE = "poisson7:2500x2000x20 --tol 1e-9"


def total(plan, place):
    return sum(item["bytes"] for item in plan["memory"]["items"] if item["place"] == place)


@pytest.mark.usefixtures("no_gpu")
@pytest.mark.parametrize(("method", "most"), [("cg", 4.1e9), ("bicgstab", 5.7e9)])
def test_a_job_is_sized_for_a_card_that_is_not_there(method, most):
    choices = f"--method {method} --preconditioner none"
    plan = ask("plan", HEADLINE, choices, "--device gpu --gpu-memory 12GB")

    assert plan["fits"] is True
    assert (plan["method"], plan["preconditioner"], plan["device"]) == (method, "none", "gpu")
    assert 3.2e9 <= plan["memory"]["gpu_bytes"] <= most
    assert plan["memory"]["gpu_bytes"] == total(plan, "gpu")
    assert plan["memory"]["host_bytes"] == total(plan, "host") < 1e8
    assert plan["gpu_budget"] == 12e9
    assert all(item["name"] for item in plan["memory"]["items"])


@pytest.mark.usefixtures("no_gpu")
def test_the_readable_plan_names_every_buffer_and_the_cuda_context():
    request = f"plan {HEADLINE} --device gpu --gpu-memory 12GB"
    text = run(request).stdout
    assert [item for item in ask(request)["memory"]["items"] if item["name"] not in text] == []
    assert "CUDA context" in text


def test_counts_past_32_bits_are_right():
    plan = ask("plan poisson7:1500 --device cpu --host-memory 1TB")
    sizes = [item["bytes"] for item in plan["memory"]["items"]]
    assert min(sizes) >= 0
    assert sum(size == pytest.approx(8 * 1500**3, rel=1e-2) for size in sizes) >= 4
    assert plan["memory"]["host_bytes"] == sum(sizes)


@pytest.mark.parametrize("verb", ["plan", "solve"])
@pytest.mark.parametrize("system", ["poisson7:1500", "scrambled7:1500"])
def test_a_job_over_both_budgets_is_refused_with_the_numbers(verb, system):
    answer = ask(verb, system, "--gpu-memory 12GB --host-memory 16GB", expect=3)
    assert answer["fits"] is False
    assert answer["memory"]["gpu_bytes"] + answer["memory"]["host_bytes"] > 4 * 8 * 1500**3
    assert "16.0 GB" in answer["message"]


@pytest.mark.parametrize("verb", ["plan", "solve"])
def test_a_file_over_its_budget_is_refused(verb):
    assert ask(verb, "T.mtx --device cpu --host-memory 100", expect=3)["fits"] is False
    assert "100 B" in run(verb, "T.mtx --device cpu --host-memory 100", expect=3).stderr


def test_a_job_over_the_gpu_budget_goes_to_the_cpu():
    assert ask("plan poisson7:300 --gpu-memory 1MB --host-memory 1TB")["device"] == "cpu"


@pytest.mark.gpu
def test_a_large_job_goes_to_the_gpu():
    assert ask("solve poisson7:256")["device"] == "gpu"


def test_the_environment_sets_defaults_that_flags_override(monkeypatch):
    monkeypatch.setenv("SPILLWAY_DEVICE", "gpu")
    monkeypatch.setenv("SPILLWAY_GPU_MEMORY", "1.5GiB")
    plan = ask("plan poisson7:100")
    assert (plan["device"], plan["gpu_budget"]) == ("gpu", 1.5 * 2**30)
    assert ask("plan poisson7:100 --gpu-memory 800MB")["gpu_budget"] == 800e6


@pytest.mark.parametrize("system", ["poisson7:20", "jump7:24", "scrambled7:20", "A.mtx"])
@pytest.mark.parametrize("choices", ["", "--method gmres --precision float --tol 1e-2"])
def test_plan_and_solve_agree(system, choices, device):
    run("generate convection7:9 --out A.mtx")
    plan, report = (ask(verb, system, choices, "--device", device) for verb in ("plan", "solve"))
    for key in ("method", "preconditioner", "device"):
        assert plan[key] == report[key]
    for key in ("gpu_bytes", "host_bytes"):
        assert plan["memory"][key] == report["memory"][key]


def test_plan_takes_the_options_of_solve_and_writes_nothing():
    assert ask("plan T.mtx --rhs b.txt --guess b.txt --out x.txt --max-iterations 1e3")["fits"]
    assert not Path("x.txt").exists()
