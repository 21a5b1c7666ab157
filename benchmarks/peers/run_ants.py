"""Register two scans with ANTsPy's SyN, files to files: FIXED MOVING FOLDER THREADS.

Leaves ``warped.nii.gz``, ``warp.nii.gz`` and ``linear.mat`` in FOLDER.
"""

import os
import sys
from pathlib import Path

fixed, moving, folder, threads = sys.argv[1:]
os.environ["ITK_GLOBAL_DEFAULT_NUMBER_OF_THREADS"] = threads

import ants  # noqa: E402 - it reads the thread count on import

found = ants.registration(
    ants.image_read(fixed), ants.image_read(moving), "SyN", outprefix=f"{folder}/"
)
ants.image_write(found["warpedmovout"], f"{folder}/warped.nii.gz")
Path(folder, "1Warp.nii.gz").rename(Path(folder, "warp.nii.gz"))
Path(folder, "0GenericAffine.mat").rename(Path(folder, "linear.mat"))
