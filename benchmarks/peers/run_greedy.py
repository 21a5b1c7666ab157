"""Register two scans with greedy, files to files: FIXED MOVING FOLDER THREADS [MODE].

Leaves ``warped.nii.gz``, ``warp.nii.gz`` and ``affine.txt`` (a RAS matrix) in FOLDER.
MODE is ``rigid`` for no affine step, or ``tuned`` for a longer and suppler fit.
"""

import sys

from picsl_greedy import Greedy3D

fixed, moving, folder, threads, *mode = sys.argv[1:]
dof = 6 if "rigid" in mode else 12
effort = "-n 100x100x50 -s 1.2vox 0.5vox" if "tuned" in mode else "-n 100x50x10"
# GreedyFloat3D is no faster, and on the benchmark's brains it barely deforms.
common = f"-float -threads {threads} -V 0"
pair = f'-i "{fixed}" "{moving}" -m NCC 2x2x2'
affine, warp = f'"{folder}/affine.txt"', f'"{folder}/warp.nii.gz"'
for step in (
    f"-a -dof {dof} {pair} -ia-image-centers -n 100x50x0 -o {affine}",
    f"{pair} -it {affine} {effort} -wp 0 -o {warp}",
    f'-rf "{fixed}" -rm "{moving}" "{folder}/warped.nii.gz" -r {warp} {affine}',
):
    Greedy3D().execute(f"{common} {step}")
