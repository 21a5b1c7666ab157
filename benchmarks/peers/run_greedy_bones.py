"""Time greedy's deformable step on two aligned volumes: FIXED MOVING WARP THREADS."""

import sys
import time

from picsl_greedy import Greedy3D

fixed, moving, warp, threads = sys.argv[1:]
start = time.perf_counter()
Greedy3D().execute(
    f'-float -threads {threads} -V 0 -i "{fixed}" "{moving}" -m SSD '
    f'-n 100x100x50x20 -s 3vox 0.7vox -o "{warp}"'
)
print(time.perf_counter() - start)
