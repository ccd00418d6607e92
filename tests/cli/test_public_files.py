"""The files of other projects, in the folder that SPILLWAY_TEST_DATA names."""

import csv
import os
from pathlib import Path

import numpy as np
import pytest
from command import ask, read_matrix, refusal, residuals

pytestmark = pytest.mark.data
DATA = Path(os.environ["SPILLWAY_TEST_DATA"]).resolve() if os.getenv("SPILLWAY_TEST_DATA") else None


def every_row(table, key):
    if DATA is None:
        rows = [pytest.param(None, marks=pytest.mark.skip(reason="SPILLWAY_TEST_DATA is not set"))]
    else:
        lines = (DATA / table).read_text(encoding="utf-8").splitlines()
        reader = csv.DictReader(lines, delimiter="\t", quoting=csv.QUOTE_NONE)
        rows = [pytest.param(row, id=row[key]) for row in reader]
    return pytest.mark.parametrize("row", rows)


@every_row("formats/formats.tsv", "file")
def test_a_file_gives_its_figures_or_is_refused_by_name(row):
    file = DATA / "formats" / row["file"]
    if row["valid"] == "no":
        assert row["file"] in refusal("inspect", file)
        return
    facts = ask("inspect", file)
    norm = float(row["frobenius"])
    assert (facts["rows"], facts["columns"]) == (int(row["rows"]), int(row["cols"]))
    assert facts["frobenius_norm"] == pytest.approx(norm, rel=1e-13)
    assert facts["sum"] == pytest.approx(float(row["sum"]), abs=1e-13 * norm)


@every_row("systems/systems.tsv", "name")
def test_a_system_is_solved_unless_no_direct_solver_can(row, device):
    file = DATA / "systems" / f"{row['name']}.mtx.gz"
    A = read_matrix(file)
    b, rhs = np.ones(A.shape[0]), "ones"
    if row["rhs_source"] != "-":
        rhs = file.with_name(f"{row['name']}_b.mtx.gz")
        b = read_matrix(rhs).toarray().ravel()

    report = ask("solve", file, "--rhs", rhs, "--out x.npy --device", device, expect=None)

    if report["status"] in ("not_converged", "singular"):
        assert report["status"] == "singular"
        assert row["class"] != "singular_consistent"
        assert row["direct_residual"] == "singular" or float(row["direct_residual"]) > 0.01
        assert not Path("x.npy").exists()
        return
    x = np.load("x.npy")
    if report["status"] == "converged":
        assert max(residuals(A, x, b)) <= 1.01e-8  # The command's own check is rounded too.
    else:
        assert report["status"] == "at_precision_limit"
        assert float(row["direct_residual"]) > 1e-8
        scale = abs(A).sum(axis=1).max() * abs(x).max() + abs(b).max()
        assert abs(b - A @ x).max() <= 1e-14 * scale


@every_row("systems/systems.tsv", "name")
def test_iterating_is_kept_only_where_it_is_far_quicker(row):
    report = ask("solve", DATA / "systems" / f"{row['name']}.mtx.gz", "--device cpu", expect=None)
    if row["name"] == "bratu3d":
        assert report["method"] != "direct"
    else:
        assert report["iterations"] < 200
