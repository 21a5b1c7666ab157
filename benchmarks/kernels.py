"""Sets the hottest kernels, on one thread, beside the machine's memory bandwidth.

A kernel's bytes are those of its arrays, once for each call. Its share of vector
instructions is counted in the compiled code, and so needs an x86-64 processor.
"""

import argparse
import os
import re
import tempfile
import time
import timeit
from collections import Counter
from pathlib import Path

import numpy as np

ARITHMETIC = re.compile(r"\bv?(?:add|sub|mul|div|sqrt|fn?m(?:add|sub)\d+)([ps])[sd]\b")


def copy_rate():
    """The GB that a plain copy reads and writes in a second."""
    source, target = np.ones((2, 2**26), np.float32)
    times = timeit.repeat(lambda: np.copyto(target, source), number=1)
    return 2 * source.nbytes / min(times) / 1e9


def vector_share(kernel):
    (code,) = kernel.compile().inspect_asm().values()
    kinds = ARITHMETIC.findall(code)
    return kinds.count("p") / max(len(kinds), 1)


def main(data):
    import morphoflux
    from morphoflux.fields.jit import Kernel

    seconds, touched = Counter(), Counter()

    def timed(kernel, *arguments):
        compiled, start = kernel._compiled or kernel.compile(), time.perf_counter()
        compiled(*arguments)
        seconds[kernel] += time.perf_counter() - start
        touched[kernel] += sum(getattr(x, "nbytes", 0) for x in arguments)

    Kernel.__call__ = timed
    scans = [data / f"change/oasis-rescan/OAS1_0395_scan{n}_t1.nii.gz" for n in "12"]
    morphoflux.measure_change(*scans, threads=1)
    morphoflux.register(
        *(data / f"brains/{n}_t1.nii.gz" for n in (1001, 1119)), threads=1
    )
    print(f"a plain copy: {copy_rate():.1f} GB/s")
    for kernel, spent in seconds.most_common(10):
        print(
            f"{kernel.name.removeprefix('morphoflux.fields.'):32}"
            f"{spent / seconds.total():4.0%} of the kernels' time,"
            f"{touched[kernel] / spent / 1e9:5.1f} GB/s,"
            f"{vector_share(kernel):4.0%} vector instructions"
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    default = Path(__file__).resolve().parents[2] / "shared/data"
    parser.add_argument("--data", type=Path, default=default)
    with tempfile.TemporaryDirectory() as folder:
        os.environ["NUMBA_CACHE_DIR"] = folder  # cached code cannot be inspected
        main(parser.parse_args().data)
