"""The progress line and Ctrl-C. Tests wait for what the command shows, never for a set time."""

import os
import pty
import re
import select
import signal
import subprocess
from pathlib import Path

import pytest
from command import parse, words

# Each would run for many seconds.
LONG_SOLVE = {
    "cpu": "solve poisson5:600 --method gmres --restart 4 --preconditioner none --tol 1e-12",
    "gpu": "solve poisson5:6000 --method cg --preconditioner none",
}
ERASE = "\r\x1b[K"


class Terminal:
    """Runs the command with a terminal as its standard error."""

    def __init__(self, *arguments):
        self.screen, line = pty.openpty()
        self.shown = ""
        self.process = subprocess.Popen(
            words(*arguments), stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=line, text=True
        )
        os.close(line)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
        os.close(self.screen)

    def read(self):
        assert select.select([self.screen], [], [], 120)[0], self.shown
        try:
            self.shown += os.read(self.screen, 4096).decode()
        except OSError:  # The command has ended.
            return False
        return True

    def wait_for(self, pattern):
        while not re.search(pattern, self.shown):
            assert self.read(), self.shown

    def finish(self, typed=None):
        output = self.process.communicate(typed, timeout=120)[0]
        while self.read():
            pass
        return output

    def interrupt(self):
        self.process.send_signal(signal.SIGINT)
        assert self.process.wait(timeout=60) == 130
        return self.finish()


def test_the_line_waits_half_a_second_and_is_erased_at_the_end():
    with Terminal("solve /dev/stdin --json") as terminal:
        terminal.wait_for("reading")
        assert parse(terminal.finish(Path("T.mtx").read_text()))["status"] == "converged"
    assert float(re.match(r"\r([\d.]+) s: ", terminal.shown)[1]) >= 0.5
    assert terminal.shown.endswith(ERASE)
    assert "\n" not in terminal.shown


def test_ctrl_c_ends_a_solve_with_its_report_and_keeps_the_old_file(device):
    Path("x.txt").write_text("precious")
    with Terminal(LONG_SOLVE[device], "--out x.txt --json --device", device) as terminal:
        terminal.wait_for(r"solving, iteration [1-9]\d*, residual \d")
        report = parse(terminal.interrupt())
    assert report["status"] == "cancelled"
    assert report["iterations"] > 0
    assert f"{ERASE}spillway: " in terminal.shown
    assert Path("x.txt").read_text() == "precious"


def test_ctrl_c_ends_a_read_that_would_never_end():
    with Terminal("solve /dev/stdin --json") as terminal:
        terminal.wait_for("reading")
        assert parse(terminal.interrupt())["status"] == "cancelled"
    assert f"{ERASE}spillway: cancelled while reading" in terminal.shown


@pytest.mark.parametrize("existing", [[], ["A.mtx.gz"]])
def test_ctrl_c_while_writing_leaves_nothing_behind(existing):
    for name in existing:
        Path(name).write_text("precious")
    before = {file: file.read_bytes() for file in Path().iterdir()}
    with Terminal("generate poisson27:150 --out A.mtx.gz --threads 1") as terminal:
        terminal.wait_for("writing")
        assert terminal.interrupt() == ""
    assert {file: file.read_bytes() for file in Path().iterdir()} == before
