"""The number kernels alone, beside the first release's."""

import os
import subprocess
from pathlib import Path
from statistics import median

from measure import Effort, Table, print_table
from processes import ROOT

FIRST_RELEASE = "194a307ab4d697a31d988eba283e4d335b1f8aeb"
VALUES = ("floats", "doubles", "prices")


def released_program() -> Path:
    for name in ("text_writer.hpp", "text_writer.cpp"):
        source = f"{FIRST_RELEASE}:native/codec/{name}"
        Path(name).write_bytes(subprocess.check_output(["git", "show", source], cwd=ROOT))
    flags = ["-O2", "-std=c++20", "-DNDEBUG", "-DFMT_HEADER_ONLY", "-I.", f"-I{os.environ['CONDA_PREFIX']}/include"]
    sources = [str(ROOT / "benchmarks/write_numbers.cpp"), "text_writer.cpp"]
    subprocess.run([os.environ["CXX"], *flags, *sources, "-o", "released"], check=True)
    return Path("released").resolve()


def kernels(effort: Effort) -> Table:
    """Writing numbers as text, beside the first release"""
    programs = (ROOT / "build/release/write_numbers", released_program())
    turns = [[subprocess.check_output([program]).split() for program in programs] for _ in range(effort.runs)]
    rows = []
    for i, name in enumerate(VALUES):
        ours, theirs = (median(float(turn[side][i]) for turn in turns) for side in (0, 1))
        rows.append([name, f"{ours:.1f}", f"{theirs:.1f}", f"{theirs / ours:.2f}x"])
    return print_table(["Values", "ns each", "The first release's", "Ratio"], rows)
