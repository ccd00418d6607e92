"""Every ```cpp block in README.md and docs/ compiles.

A block with `int main(` is a whole program. Any other is the body of a function, which may use
`sw::`, the usual standard headers, and a Csr<double> A and Vector<double> b and x without declaring
them. Blocks do not see each other's names. Fence a sketch that is not meant to compile as ```text.
"""

import os
import re
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BLOCK = re.compile(r"^ *```(?:cpp|c\+\+)\n(.*?)^ *```$", re.MULTILINE | re.DOTALL)
INCLUDE = re.compile(r"^ *#include .*$", re.MULTILINE)
PRELUDE = """
#include <algorithm>
#include <cmath>
#include <iostream>
#include <spillway/spillway.hpp>
#include <vector>
namespace sw = spillway;
extern sw::Csr<double> A;
extern sw::Vector<double> b, x;
"""


def compile_blocks(pages):
    """Checks all the blocks of all pages in one run of the compiler."""
    includes, bodies = [], []
    for page in pages:
        text = page.read_text(encoding="utf-8")
        for block in BLOCK.finditer(text):
            line = text.count("\n", 0, block.start(1)) + 1
            place = f'\n#line {line} "{page}"\n'
            includes += INCLUDE.findall(block[1])
            code = place + INCLUDE.sub("", block[1])
            if "int main(" not in code:
                code = f"void fragment() {{{code}}}"
            bodies.append(f"namespace block{len(bodies)} {{{code}}}")
    flags = ["-std=c++20", "-fsyntax-only", "-w", f"-I{ROOT}/include", f"-I{ROOT}/src"]
    return subprocess.run(
        [os.environ.get("CXX", "c++"), *flags, "-x", "c++", "-"],
        input="\n".join([*includes, PRELUDE, *bodies]),
        capture_output=True,
        encoding="utf-8",
    )


def test_every_block_in_the_manual_compiles():
    result = compile_blocks([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
    assert result.returncode == 0, result.stderr


def test_a_broken_block_is_named_by_its_page_and_line(tmp_path):
    page = tmp_path / "page.md"
    page.write_text("```cpp\nauto y = A * x;\n```\n\n```cpp\nint main() { sw::absent(); }\n```\n")
    errors = [line for line in compile_blocks([page]).stderr.splitlines() if "error" in line]
    assert len(errors) == 1
    assert errors[0].startswith(f"{page}:6:")
