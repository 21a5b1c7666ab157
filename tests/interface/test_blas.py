"""A product's last bits depend on BLAS's threads, and a fit magnifies them."""

import subprocess
import sys

SCRIPT = """
import numpy
from threadpoolctl import threadpool_info, threadpool_limits
from morphoflux.runtime import Run

def show():
    print(max(pool["num_threads"] for pool in threadpool_info()))

threadpool_limits(2)
first, second = Run().__enter__(), Run().__enter__()
show()
first.__exit__(None)
show()
second.__exit__(None)
show()
"""


def test_blas_is_serial_until_the_last_of_overlapping_runs_ends():
    # In a process of its own, since this one may hold a run open.
    printed = subprocess.check_output([sys.executable, "-c", SCRIPT], text=True)
    assert printed.split() == ["1", "1", "2"]
