"""Runs the command that SPILLWAY_BINARY names (build/bin/spillway by default), and checks x."""

import json
import os
import subprocess
from pathlib import Path

import numpy as np
import scipy.io
import scipy.sparse

DEFAULT_BINARY = Path(__file__).resolve().parents[2] / "build/bin/spillway"
BINARY = Path(os.environ.get("SPILLWAY_BINARY", DEFAULT_BINARY)).resolve()
EXIT_OF_STATUS = {
    "converged": 0,
    "at_precision_limit": 0,
    "not_converged": 1,
    "singular": 1,
    "breakdown": 1,
    "bad_input": 2,
    "does_not_fit": 3,
    "device_fault": 4,
    "cancelled": 130,
}


def words(*arguments):
    """A string is split at its blanks; a path or a number is one word."""
    parts = [word.split() if isinstance(word, str) else [str(word)] for word in arguments]
    return [str(BINARY), *(word for part in parts for word in part)]


def run(*arguments, expect=0, **settings):
    settings = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "timeout": 600} | settings
    result = subprocess.run(words(*arguments), encoding="utf-8", errors="replace", **settings)
    assert expect in (None, result.returncode), (result.returncode, result.stdout, result.stderr)
    return result


def parse(text):
    """Exactly one object, in JSON proper, which has no NaN or Infinity."""

    def refuse(constant):
        raise AssertionError(f"{constant} in {text}")

    value = json.loads(text, parse_constant=refuse)
    assert isinstance(value, dict)
    return value


def ask(*arguments, expect=0, **settings):
    """The answer to --json. Its status, if it has one, must go with the exit code."""
    result = run(*arguments, "--json", expect=expect, **settings)
    answer = parse(result.stdout)
    assert result.returncode == EXIT_OF_STATUS[answer.get("status", "converged")]
    assert (result.stderr == "") == (result.returncode == 0), result.stderr
    return answer


def refusal(*arguments, expect=2, **settings):
    result = run(*arguments, expect=expect, **settings)
    assert result.stdout == ""
    assert result.stderr.startswith("spillway: ")
    return result.stderr


def write_matrix(name, rows):
    scipy.io.mmwrite(name, scipy.sparse.coo_matrix(np.array(rows) * 1.0), symmetry="general")


def read_matrix(name):
    return scipy.sparse.csr_matrix(scipy.io.mmread(str(name)))


def residuals(A, x, b):
    """‖b − Ax‖/‖b‖, plain and with each row divided by its largest entry, in extended precision."""
    r = b - A.astype(np.result_type(A.dtype, np.longdouble)) @ x
    largest = abs(A).max(axis=1).toarray().ravel()
    largest[largest == 0] = 1
    norm = np.linalg.norm
    return float(norm(r) / norm(b)), float(norm(r / largest) / norm(b / largest))
