"""Apply our transforms with ANTsPy, and print the gaps: FIXED MOVING FOLDER."""

import sys

import ants
import numpy as np
import pandas as pd

fixed, moving = (ants.image_read(path) for path in sys.argv[1:3])
warp, linear, inverse, warped = (
    f"{sys.argv[3]}/{name}"
    for name in ("warp.nii.gz", "linear.mat", "inverse_warp.nii.gz", "warped.nii.gz")
)
theirs = ants.apply_transforms(fixed, moving, [warp, linear]).numpy()
gap = np.abs(theirs - ants.image_read(warped).numpy()).max() / theirs.max()

rng = np.random.default_rng(0)
indices = rng.choice(np.argwhere(fixed.numpy() > 0), 5000) + rng.random((5000, 3)) - 0.5
places = indices * fixed.spacing @ fixed.direction.T + fixed.origin
points = pd.DataFrame(places, columns=list("xyz"))
there = ants.apply_transforms_to_points(3, points, [warp, linear], [False, False])
back = ants.apply_transforms_to_points(3, there, [linear, inverse], [True, False])
errors = np.linalg.norm(back.to_numpy() - places, axis=1)
print(
    f"ANTsPy's image is ours within {gap:.0e} of the brightest value; its points go "
    f"there and back within {errors.mean():.4f} mm on average, "
    f"{np.percentile(errors, 99):.3f} for 99 %, {errors.max():.3f} at most"
)
