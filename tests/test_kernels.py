"""The kernel cache, tried on a copy of the package with two small kernels of its own."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import decant
from decant.kernels import kernel

CALLEE = "from decant.kernels import helper\n@helper\ndef shifted(at):\n    return at + {}\n"
CALLER = """
from decant.callee import shifted
from decant.kernels import kernel
@kernel
def pick(values, at):
    return values[shifted(at)]
"""
PROGRAM = """
import numpy as np
from decant.caller import pick
print(pick(np.arange(9)[:3], 0), sum(pick.stats.cache_misses.values()))
"""


@pytest.fixture
def start(tmp_path):
    (tmp_path / "decant").mkdir()
    for name in ("__init__.py", "cache.py", "compiler.py", "errors.py", "kernels.py"):
        shutil.copy(Path(decant.__file__).with_name(name), tmp_path / "decant")
    (tmp_path / "decant" / "caller.py").write_text(CALLER)

    def start(shift, bounds="0"):
        (tmp_path / "decant" / "callee.py").write_text(CALLEE.format(shift))
        changes = {"DECANT_CACHE": str(tmp_path / "cache"), "NUMBA_BOUNDSCHECK": bounds}
        return lambda: subprocess.Popen(
            [sys.executable, "-B", "-c", PROGRAM],
            cwd=tmp_path,
            env=os.environ | changes,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )

    return start


def test_one_process_compiles_and_says_so_outside_the_install_folder(start, tmp_path):
    launch = start(1)
    printed = sorted(process.communicate()[0] for process in [launch(), launch()])
    assert printed[0] == "1 0\n"
    assert printed[1].startswith("Compiling") and printed[1].endswith("1 1\n")
    assert {path.suffix for path in (tmp_path / "decant").rglob("*")} == {".py"}


def test_a_changed_callee_or_bounds_flag_compiles_again(start):
    assert start(1)().communicate()[0].endswith("1 1\n")
    assert start(5)().communicate()[0].endswith("5 1\n")
    assert "IndexError" in start(5, bounds="1")().communicate()[0]


def test_only_a_constant_index_counts_from_the_end():
    @kernel
    def last_and_chosen(values, row, column):
        return values[-1][0], values[row, column]

    values = np.arange(6).reshape(3, 2)
    assert last_and_chosen(values, 1, 1) == (4, 3)
    with pytest.raises(IndexError):
        last_and_chosen(values, 1, -1)
