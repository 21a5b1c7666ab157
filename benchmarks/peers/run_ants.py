"""Register two scans with ANTsPy's SyN, files to files: FIXED MOVING FOLDER THREADS.

Leaves ``warped.nii.gz``, ``warp.nii.gz`` and ``linear.mat`` in FOLDER. One more
argument, ``cc``, asks for cross-correlation.
"""

import os
import sys
from pathlib import Path

fixed, moving, folder, threads, *mode = sys.argv[1:]
os.environ["ITK_GLOBAL_DEFAULT_NUMBER_OF_THREADS"] = threads

import ants  # noqa: E402 - it reads the thread count on import

slow = {"syn_metric": "CC", "syn_sampling": 2, "reg_iterations": (100, 70, 20)}
found = ants.registration(
    ants.image_read(fixed),
    ants.image_read(moving),
    "SyN",
    outprefix=f"{folder}/",
    **(slow if "cc" in mode else {}),
)
ants.image_write(found["warpedmovout"], f"{folder}/warped.nii.gz")
Path(folder, "1Warp.nii.gz").rename(Path(folder, "warp.nii.gz"))
Path(folder, "0GenericAffine.mat").rename(Path(folder, "linear.mat"))
