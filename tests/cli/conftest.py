import shutil
import subprocess
from pathlib import Path

import pytest

pytest.register_assert_rewrite("command")
from command import run, write_matrix  # noqa: E402


@pytest.fixture(autouse=True)
def workspace(tmp_path, monkeypatch):
    """An empty folder but for T.mtx and b.txt, whose solution is (1, 2, 3)."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("SPILLWAY_DEVICE", raising=False)
    monkeypatch.delenv("SPILLWAY_GPU_MEMORY", raising=False)
    write_matrix("T.mtx", [[4, -1, 0], [-1, 4, -1], [0, -1, 4]])
    Path("b.txt").write_text("2\n4\n10\n")


@pytest.fixture(scope="session")
def gpu_present():
    """Asked of the driver, so that a command that fails to find the card fails its tests."""
    if "with CUDA" not in run("--version").stdout or not shutil.which("nvidia-smi"):
        return False
    return "GPU 0" in subprocess.run(["nvidia-smi", "-L"], capture_output=True, text=True).stdout


@pytest.fixture(autouse=True)
def skip_without_gpu(request, gpu_present):
    if request.node.get_closest_marker("gpu") and not gpu_present:
        pytest.skip("there is no GPU here")


@pytest.fixture(params=["cpu", pytest.param("gpu", marks=pytest.mark.gpu)])
def device(request):
    return request.param


@pytest.fixture
def no_gpu(monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
